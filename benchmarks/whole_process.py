"""`relations predict` as a whole process from a registry URI, against the papers' recipe.

Run it in a project whose registry has the model.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks import arms
from benchmarks.measuring import apart
from benchmarks.workloads import draw
from factloom.files import write_json_lines
from factloom.learning import saved
from factloom.registry.loading import model_folder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="such as models:/pare@champion")
    parser.add_argument("--bags", type=int, default=2000, help="short bags, from Re-DocRED")
    parser.add_argument("--recipe-size", type=int, default=2000, help="the recipe's bags")
    options = parser.parse_args()
    sample = draw("relations", "redocred", options.bags)
    with model_folder(options.model) as folder:
        encoder = saved.read_card(folder)["settings"]["encoder"]
    rows = (
        {
            "text": row.text,
            "h": {"id": row.head, "pos": [row.head_start, row.head_end]},
            "t": {"id": row.tail, "pos": [row.tail_start, row.tail_end]},
        }
        for row in sample.records
    )
    with tempfile.TemporaryDirectory() as scratch:
        write_json_lines(Path(scratch) / "in.jsonl", rows)
        command = [sys.executable, "-m", "factloom", "relations", "predict", options.model]
        started = time.perf_counter()
        subprocess.run([*command, f"{scratch}/in.jsonl", "-o", f"{scratch}/out.jsonl"], check=True)
        ours = time.perf_counter() - started
    recipe = apart(arms.recipe, sample, encoder, False, options.recipe_size)[0] * options.bags
    print(
        f"factloom {ours:.1f} s; the recipe {recipe:.0f} s with no start-up; {recipe / ours:.1f}×"
    )


if __name__ == "__main__":
    main()
