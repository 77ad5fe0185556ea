"""Generated data from raw file to training batches, and scoring, at two sizes."""

import argparse
import random
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.measuring import apart, print_header, print_row
from factloom.environment import switch_off_telemetry
from factloom.files import write_json_lines
from factloom.settings.datasets import DatasetSettings, Task
from factloom.settings.training import SMALL_ENCODER

WORDS = ["the", "city", "was", "founded", "by", "a", "company", "which", "later", "moved", "north"]
RELATIONS = [f"r{number}" for number in range(58)]


def _sentence(rng: random.Random) -> str:
    return " ".join(rng.choices(WORDS, k=rng.randint(15, 45)))


def _rows(task: Task, count: int) -> Iterator[dict[str, Any]]:
    """`count` sentences: four to a bag on average, or five to an article."""
    rng = random.Random(0)
    for number in range(count // 5 if task == "events" else count):
        if task == "events":
            sentences = [_sentence(rng) for _ in range(5)]
            yield {"id": number, "sentences": sentences, "event_clusters": [[1, 2, 4], [3, 5]]}
            continue
        bag = rng.randrange(count // 4)
        head, tail = f"h{bag:07}", f"t{bag:07}"
        yield {
            "text": f"{head} {tail} {_sentence(rng)}",
            "h": {"id": head, "pos": [0, 8]},
            "t": {"id": tail, "pos": [9, 17]},
            "relation": RELATIONS[bag % 58] if bag % 3 == 0 else "NA",
        }


def validate(task: Task, folder: Path) -> None:
    from factloom.datasets.catalog.fetch import fetch
    from factloom.datasets.validation.corpus import validate

    fetch(task, "big", DatasetSettings(folder="data", train=["big.jsonl"]), folder, folder / "raw")
    validate(task, *(folder / name for name in ("raw", "corpus", "verdict.json", "docs")))


def to_batches(task: Task, folder: Path) -> None:
    """Tokenise and store both splits, read them back, and build every batch of an epoch."""
    from benchmarks.workloads import Sample
    from factloom.datasets import tables
    from factloom.events import pairs
    from factloom.learning.batching import by_token_budget
    from factloom.learning.runtime import choose_runtime
    from factloom.relations import bags

    model = Sample(task, [], [], ["NA", *RELATIONS]).model(SMALL_ENCODER, choose_runtime("cpu"))
    parts: dict[str, tuple[Any, ...]] = {
        "relations": (tables.load_examples, bags.gather, bags.Bags),
        "events": (tables.load_articles, pairs.gather, pairs.Pairs),
    }
    load, gather, stored = parts[task]
    for split in ("train", "val"):
        gather(load(folder / f"corpus/{split}.parquet"), model.vocabulary).save(folder / split)
    plan = model.plan(stored.load(folder / "train"), stored.load(folder / "val"))
    rng = np.random.default_rng(0)
    order = rng.permutation(plan.draw(rng))
    for start in range(0, len(order), 16):
        list(by_token_budget([plan.example(i, rng) for i in order[start : start + 16]], 2048))


def write_scores(folder: Path, bags: int) -> None:
    rng = np.random.default_rng(0)
    places = {"text": "a b", "h": {"pos": [0, 1]}, "t": {"id": "t", "pos": [2, 3]}}
    gold = (
        places | {"h": {"id": bag, "pos": [0, 1]}, "relation": RELATIONS[bag % 58]}
        for bag in range(bags)
    )
    scores = (dict(zip(RELATIONS, rng.random(58).tolist(), strict=True)) for _ in range(bags))
    lines = ({"head": bag, "tail": "t", "scores": row} for bag, row in enumerate(scores))
    write_json_lines(folder / "gold.jsonl", gold)
    write_json_lines(folder / "pred.jsonl", lines)


def score(folder: Path) -> None:
    from factloom.datasets.readers.relations import read_examples
    from factloom.relations import metrics
    from factloom.relations.predictions import read_scores

    gold = metrics.gold_facts(read_examples(folder / "gold.jsonl"))
    metrics.score(gold, read_scores(folder / "pred.jsonl"))


def _cell(work: Callable[..., None], *arguments: Any) -> str:
    started = time.perf_counter()
    _, memory = apart(work, *arguments)
    return f"{time.perf_counter() - started:.0f} s, {memory:.1f} GB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=2_000_000, help="the larger relations file")
    rows = parser.parse_args().rows
    switch_off_telemetry()
    print_header("Task", "Sentences", "Fetch and validate", "Tokenise and batch")
    sizes: list[tuple[Task, int]] = [("relations", rows // 10), ("relations", rows)]
    sizes += [("events", rows // 100), ("events", rows // 10)]
    for task, count in sizes:
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            write_json_lines(folder / "data/big.jsonl", _rows(task, count))
            cells = _cell(validate, task, folder), _cell(to_batches, task, folder)
            print_row(task, f"{count:,}", *cells)
    with tempfile.TemporaryDirectory() as scratch:
        write_scores(Path(scratch), rows // 20)
        print(f"\nScoring {rows // 20:,} bags × 58 relations: {_cell(score, Path(scratch))}")


if __name__ == "__main__":
    main()
