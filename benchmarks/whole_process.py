"""`relations predict` as a whole process from a registry URI, against the papers' recipe.

Run it in a project whose registry has the model. Both take one thread of the CPU, and the recipe's
start-up is not counted.
"""

import argparse
import os
import tempfile
from pathlib import Path

import torch

from benchmarks import arms
from benchmarks.measuring import apart, command_cost
from benchmarks.workloads import draw
from factloom.files import write_json_lines
from factloom.learning import saved
from factloom.registry.loading import model_folder
from factloom.starters import stock_encoder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="such as models:/pare@champion")
    parser.add_argument("--bags", type=int, default=2000, help="short bags, from Re-DocRED")
    parser.add_argument("--recipe-size", type=int, default=2000, help="the recipe's bags")
    parser.add_argument("--precisions", nargs="+", default=["fp32", "int8"])
    options = parser.parse_args()
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
    sample = draw("relations", "redocred", options.bags)
    with model_folder(options.model) as folder:
        encoder = stock_encoder(saved.read_card(folder)["settings"]["encoder"])
    rows = [
        {
            "text": row.text,
            "h": {"id": row.head, "pos": [row.head_start, row.head_end]},
            "t": {"id": row.tail, "pos": [row.tail_start, row.tail_end]},
        }
        for row in sample.records
    ]
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as scratch:

        def predict(rows: list[dict], precision: str = "fp32") -> float:
            write_json_lines(Path(scratch, "in.jsonl"), rows)
            files = f"{scratch}/in.jsonl", "-o", f"{scratch}/out.jsonl"
            return command_cost(
                "relations", "predict", options.model, *files, "--precision", precision
            )[0]

        print(f"Start-up: {predict(rows[:1]):.1f} CPU s")
        for precision in options.precisions:
            ours = predict(rows, precision)
            recipe = (
                apart(arms.recipe, sample, encoder, False, options.recipe_size)[0] * options.bags
            )
            print(f"{precision}: {ours:.1f} CPU s; the recipe {recipe:.0f}; {recipe / ours:.1f}×")


if __name__ == "__main__":
    main()
