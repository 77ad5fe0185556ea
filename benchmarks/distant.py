"""Distant supervision on CoNLL04: a few known facts, and its training sentences as plain text."""

import argparse
import random
import time
from collections import defaultdict
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import factloom
from benchmarks.described import key, labels_of, marked, print_scores, read
from benchmarks.measuring import print_header
from factloom.datasets.readers.relations import read_examples
from factloom.datasets.splits import train_and_val
from factloom.extraction.labelling import labeller_for
from factloom.files import read_json, write_json_lines
from factloom.io.articles import documents_from
from factloom.io.knowledge import read_knowledge
from factloom.io.sheets import write_csv
from factloom.relations.training import train_on
from factloom.settings.params import load_params

PRESET = Path(str(files("factloom") / "presets/articles.yaml"))


def known_facts(rows: list[dict[str, Any]], count: int, seed: int) -> list[tuple[str, str, str]]:
    """A random sample of each relation's labelled facts, by their names alone."""
    facts = defaultdict(set)
    for relation, head, tail in (each for row in rows for each in labels_of(row)):
        facts[relation].add((head, relation, tail))
    rng = random.Random(seed)
    return [f for _, own in sorted(facts.items()) for f in rng.sample(sorted(own), count)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train", type=Path, help="conll04_train.json, whose labels give the sheet")
    parser.add_argument("test", type=Path, help="conll04_dev.json")
    parser.add_argument("--facts", type=int, default=50, help="known for each relation")
    parser.add_argument("--seed", type=int, default=0, help="of that sample")
    parser.add_argument("--epochs", type=int, help="default: those of the articles preset")
    ways = ["default", "sheets-only"]
    parser.add_argument("--labels", nargs="+", choices=ways, default=ways)
    options = parser.parse_args()
    rows, test = read_json(options.train), read_json(options.test)
    facts = known_facts(rows, options.facts, options.seed)
    listed = {key(relation, head, tail) for head, relation, tail in facts}
    repeats = [key(*each) in listed for row in test for each in labels_of(row)]
    print(f"The sheet has {sum(repeats)} of the {len(repeats)} test labels.\n")
    settings = load_params(PRESET).relations.models["facts"]
    train = settings.train.model_copy(update={"epochs": options.epochs or settings.train.epochs})
    settings = settings.model_copy(update={"train": train})
    print_header("Labels", "CPU seconds", "Relations", "Precision", "Recall", "F1")
    for way in options.labels:
        with TemporaryDirectory() as scratch:
            sheet, labelled, out = (Path(scratch, n) for n in ("facts.csv", "rows.jsonl", "model"))
            write_csv(sheet, ("head", "relation", "tail"), facts)
            started = time.process_time()
            knowledge = read_knowledge(sheet, None)
            labeller = labeller_for(knowledge, 1, None, None, sheets_only=way == "sheets-only")
            articles = documents_from([marked(row)[0] for row in rows], "en")
            write_json_lines(labelled, labeller.rows(articles))
            train_on(*train_and_val(read_examples, labelled, None), settings, out)
            seconds = f"{time.process_time() - started:.0f}"
            documents = read(factloom.load(out).variants[0].predictor, test)
            print_scores(way, seconds, documents=documents, rows=test)


if __name__ == "__main__":
    main()
