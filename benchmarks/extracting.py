"""What `relations extract` costs for an article, start-up included, on one thread."""

import argparse
import tempfile
from pathlib import Path
from typing import Any

from benchmarks.measuring import command_cost, matmul_rate, print_header, print_row
from factloom.files import read_json, write_json_lines
from factloom.io.articles import read_documents
from factloom.learning import hub, saved
from factloom.learning.restoring import restore_vocabulary
from factloom.learning.runtime import choose_runtime
from factloom.starters import folder_of


def cost(model: str, texts: list[str], *flags: str) -> tuple[float, float]:
    """The whole process's CPU seconds and peak GB."""
    with tempfile.TemporaryDirectory() as folder:
        write_json_lines(Path(folder, "in.jsonl"), ({"text": text} for text in texts))
        files = f"{folder}/in.jsonl", "-o", f"{folder}/out.jsonl", "--language", "en"
        return command_cost("relations", "extract", model, *files, *flags)


def encoder_operations(model: str, texts: list[str]) -> float:
    """The matmul operations of reading each token once, in windows of 512."""
    folder = folder_of(model, "relations")
    stock = saved.read_card(folder)["stock"]
    config = read_json(Path(hub.locate(stock["encoder"], stock["revision"]), hub.CONFIG))
    width, encoded = config["hidden_size"], restore_vocabulary(folder).encode(texts)
    linear = 8 * width**2 + 4 * width * config["intermediate_size"]
    a_layer = sum(n * (linear + 4 * min(n, 512) * width) for n in map(len, encoded))
    return a_layer * stock.get("layers", config["num_hidden_layers"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("articles", type=Path)
    parser.add_argument("--model", default="starter")
    parser.add_argument("--chain", help="a PARE model, to run after BERT-base NER on a tenth")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--only", default="", help="a word of the rows to measure")
    options = parser.parse_args()
    texts = [document.text for document in read_documents(options.articles)]
    long = ["\n\n".join(texts[n : n + 10]) for n in range(0, len(texts), 10)]
    rows: dict[str, Any] = {
        "as they are": (options.model, texts),
        "ten joined into one": (options.model, long),
        "three times as many": (options.model, texts * 3),
    }
    if options.device == "cpu":
        rows["in fp32"] = (options.model, texts, "--precision", "fp32")
    if options.chain:
        rows["NER, then PARE"] = (options.chain, texts[::10])
    start, _ = cost(options.model, ["Mira Osk founded Tellby."], "--device", options.device)
    peak = matmul_rate(choose_runtime("cpu"))
    print(f"Start-up: {start:.1f} CPU s. The fp32 matmul peak is {peak / 1e9:.0f} GFLOP/s.\n")
    print_header("Articles", "Count", "CPU s each", "Without start-up", "Of peak", "GB")
    for name, (model, own, *flags) in rows.items():
        if options.only not in name:
            continue
        seconds, memory = cost(model, own, "--device", options.device, *flags)
        each = (f"{total / len(own):.3f}" for total in (seconds, seconds - start))
        share = encoder_operations(options.model, own) / peak / (seconds - start)
        print_row(name, len(own), *each, f"{share:.0%}", f"{memory:.2f}")


if __name__ == "__main__":
    main()
