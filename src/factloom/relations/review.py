"""The facts that a model is least sure of, as a sheet for a person to answer."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from factloom.console import note
from factloom.datasets.records import RelationExample
from factloom.datasets.reviews import LONGEST_CELL, packed
from factloom.io.sheets import write_csv
from factloom.learning.uncertainty import least_certain
from factloom.relations.predictions import Scores

_SENTENCES = 10  # of a pair, that the sheet carries


def write_review(
    path: Path, mentions: Iterable[RelationExample], scores: Scores, threshold: float, size: int
) -> None:
    chosen = least_certain(scores.values.ravel(), threshold, size)
    bags, columns = np.unravel_index(chosen, scores.values.shape)
    wanted = {tuple(map(str, scores.pairs[bag])) for bag in bags}
    evidence: dict[tuple[str, ...], dict[str, RelationExample]] = defaultdict(dict)
    for mention in mentions:
        if mention.pair in wanted:
            evidence[mention.pair].setdefault(mention.text, mention)
    questions = []
    for bag, column in zip(bags, columns, strict=True):
        sentences = list(evidence[tuple(map(str, scores.pairs[bag]))].values())
        questions.append((scores.relations[column], scores.values[bag, column], sentences))
    write_questions(path, questions)


def write_questions(
    path: Path, questions: Iterable[tuple[str, float, list[RelationExample]]]
) -> None:
    """A row for each relation, with its score and the sentences of its pair."""
    rows = []
    for relation, score, sentences in questions:
        shown = sentences[:_SENTENCES]
        while len(data := packed([_row(m) for m in shown])) > LONGEST_CELL and len(shown) > 1:
            shown.pop()
        first, texts = shown[0], "\n".join(mention.text for mention in shown)
        head = first.text[first.head_start : first.head_end]
        tail = first.text[first.tail_start : first.tail_end]
        rows.append((head, relation, tail, "", texts, f"{score:.4f}", data))
    write_csv(path, ("head", "relation", "tail", "correct", "evidence", "score", "data"), rows)
    note(f"{path} asks about {len(rows):,} facts. Write yes or no under `correct`.")


def _row(mention: RelationExample) -> dict[str, Any]:
    kept = {key: getattr(mention, key) for key in ("text", "language", "group", "article")}
    return {key: value for key, value in kept.items() if value} | {
        "h": {"id": mention.head, "pos": [mention.head_start, mention.head_end]},
        "t": {"id": mention.tail, "pos": [mention.tail_start, mention.tail_end]},
    }
