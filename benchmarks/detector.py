"""Finding the event sentences of GVC, whose labels, unlike ECB+'s, cover whole articles."""

import argparse
import csv
from collections import defaultdict
from pathlib import Path

import numpy as np
from sklearn.metrics import precision_recall_fscore_support

from benchmarks.measuring import print_header, print_row
from factloom.datasets.catalog.derived import join_tokens
from factloom.events.detector import detect
from factloom.registry.loading import load_predictor

_LEAD = 6  # sentences


def read(table: Path, split: str) -> tuple[list[list[str]], np.ndarray]:
    """Each article's sentences, and which mention an event. Odd incidents are for testing."""
    articles: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    labelled = set()
    with table.open(encoding="utf-8") as file:
        for _, name, sentence, _, token, chain in list(csv.reader(file))[1:]:
            is_test, is_date = int(name.split("/")[1]) % 2 == 1, sentence == "0"
            if is_test == (split == "test") and not is_date:
                articles[name][sentence].append(token.replace("//n", ""))
                labelled |= {(name, sentence)} if chain != "-" else set()
    texts = [list(map(join_tokens, own.values())) for own in articles.values()]
    return texts, np.array([(name, n) in labelled for name, own in articles.items() for n in own])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path, help="GVC's dev_conll.csv, by Zhukova et al. 2022")
    parser.add_argument("models", nargs="+", help="such as `starter`")
    parser.add_argument("--split", choices=["val", "test"], default="test")
    arguments = parser.parse_args()
    texts, gold = read(arguments.table, arguments.split)
    places = np.concatenate([np.arange(len(own)) for own in texts])
    systems = {"The first three sentences": places < 3, "All sentences": places >= 0}
    for name in arguments.models:
        model = load_predictor(name, task="events")
        systems[name] = np.concatenate(detect(texts, model.detector, model.embedder))
    print_header(f"{len(texts)} articles", "Precision", "Recall", "F1", "Recall past the lead")
    for name, found in systems.items():
        values = precision_recall_fscore_support(gold, found, average="binary")[:3]
        late = found[gold & (places >= _LEAD)].mean()
        print_row(name, *(f"{value:.3f}" for value in (*values, late)))


if __name__ == "__main__":
    main()
