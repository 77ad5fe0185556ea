"""An encoder's speed on full windows of real text: plain transformers, factloom, and int8."""

import argparse
import statistics
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from transformers import AutoModel

from benchmarks.measuring import clock, matmul_rate, print_header, print_row
from factloom.learning import hub
from factloom.learning.bare_bert import load_bare
from factloom.learning.batching import Example
from factloom.learning.encoder import Encoder
from factloom.learning.runtime import choose_runtime
from factloom.learning.vocabulary import Vocabulary

LENGTH = 500


def windows_of(text: str, encoder: str, count: int) -> np.ndarray:
    """(count, LENGTH) token ids."""
    vocabulary = Vocabulary.of_encoder(encoder)
    ids = np.resize(vocabulary.encode([text])[0], (count, LENGTH))
    ids[:, 0], ids[:, -1] = vocabulary.special.start, vocabulary.special.separator
    return ids


def _timed(work: Callable[[], torch.Tensor]) -> tuple[float, torch.Tensor]:
    started = clock()
    outputs = work()
    return clock() - started, outputs


@torch.no_grad()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text", type=Path, help="a plain text file")
    parser.add_argument("--encoder", default="FacebookAI/roberta-base")
    parser.add_argument("--windows", type=int, default=2)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    runtime, folder = choose_runtime("cpu"), Path(hub.locate(options.encoder))
    ids = windows_of(options.text.read_text(encoding="utf-8"), options.encoder, options.windows)
    examples = [Example(row, np.arange(LENGTH), 0 * row, LENGTH) for row in ids]
    with hub.quietly():
        plain = AutoModel.from_pretrained(folder, attn_implementation="sdpa").eval()
    ours, int8 = (Encoder(load_bare(folder), runtime.device) for _ in range(2))
    started = time.process_time()
    int8.quantise()
    print(f"Quantising takes {time.process_time() - started:.1f} CPU s.")
    arms = {
        "Plain transformers": lambda: plain(torch.from_numpy(ids))[0],
        "factloom, fp32": lambda: ours(examples),
        "factloom, int8": lambda: int8(examples),
    }
    rounds = [[_timed(arm) for arm in arms.values()] for _ in range(options.repeats)]
    config, peak, exact = plain.config, matmul_rate(runtime), rounds[0][0][1]
    per_token = (
        4 * config.hidden_size * (2 * config.hidden_size + config.intermediate_size + LENGTH)
    )
    operations = per_token * ids.size * config.num_hidden_layers
    print(f"{torch.get_num_threads()} threads; fp32 matmul peak {peak / 1e9:.0f} GFLOP/s.\n")
    print_header("Encoder", "ms a window", "Of fp32 peak", "Error of a token's vector")
    for name, results in zip(arms, zip(*rounds, strict=True), strict=True):
        seconds = statistics.median(each for each, _ in results)
        error = (results[0][1] - exact).norm(dim=-1) / (exact - exact.mean((0, 1))).norm(dim=-1)
        speed = f"{1e3 * seconds / len(ids):.0f}", f"{operations / seconds / peak:.0%}"
        print_row(name, *speed, f"{error.mean():.1%}")


if __name__ == "__main__":
    main()
