"""What `relations extract` costs for an article, start-up included, on one thread."""

import argparse
import tempfile
from pathlib import Path
from typing import Any

from transformers import AutoConfig

from benchmarks.measuring import command_cost, matmul_rate, print_header, print_row
from factloom.files import write_json_lines
from factloom.io.articles import read_documents
from factloom.learning.runtime import choose_runtime
from factloom.learning.vocabulary import Vocabulary
from factloom.settings.training import SMALL_ENCODER


def cost(model: str, texts: list[str], *flags: str) -> tuple[float, float]:
    """The whole process's CPU seconds and peak GB."""
    with tempfile.TemporaryDirectory() as folder:
        write_json_lines(Path(folder, "in.jsonl"), ({"text": text} for text in texts))
        files = f"{folder}/in.jsonl", "-o", f"{folder}/out.jsonl", "--language", "en"
        return command_cost("relations", "extract", model, *files, *flags)


def least_seconds(texts: list[str]) -> float:
    """The small encoder's matmuls for each token once, at this core's peak rate."""
    config = AutoConfig.from_pretrained(SMALL_ENCODER)
    width, encoded = config.hidden_size, Vocabulary.of_encoder(SMALL_ENCODER).encode(texts)
    linear = 8 * width**2 + 4 * width * config.intermediate_size
    operations = sum(n * (linear + 4 * min(n, 512) * width) for n in map(len, encoded))
    return operations * config.num_hidden_layers / matmul_rate(choose_runtime("cpu"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("articles", type=Path)
    parser.add_argument("--model", default="starter")
    parser.add_argument("--chain", help="a PARE model, to run after BERT-base NER on a tenth")
    parser.add_argument("--device", default="cpu")
    options = parser.parse_args()
    texts = [document.text for document in read_documents(options.articles)]
    long = ["\n\n".join(texts[n : n + 10]) for n in range(0, len(texts), 10)]
    rows: dict[str, Any] = {
        "as they are": (options.model, texts),
        "ten joined into one": (options.model, long),
        "three times as many": (options.model, texts * 3),
    }
    if options.device == "cpu":
        rows["in int8"] = (options.model, texts, "--precision", "int8")
    if options.chain:
        rows["NER, then PARE"] = (options.chain, texts[::10])
    start, _ = cost(options.model, ["Mira Osk founded Tellby."], "--device", options.device)
    print(f"Start-up: {start:.1f} CPU s\n")
    print_header("Articles", "Count", "CPU s each", "Without start-up", "Of peak", "GB")
    for name, (model, own, *flags) in rows.items():
        seconds, memory = cost(model, own, "--device", options.device, *flags)
        each = (f"{total / len(own):.3f}" for total in (seconds, seconds - start))
        share = least_seconds(own) / (seconds - start)
        print_row(name, len(own), *each, f"{share:.0%}", f"{memory:.2f}")


if __name__ == "__main__":
    main()
