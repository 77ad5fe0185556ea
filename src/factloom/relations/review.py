"""The facts that a model is least sure of, as a sheet for a person to answer."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from factloom.datasets.records import RelationExample
from factloom.datasets.reviews import write_questions
from factloom.learning.uncertainty import least_certain
from factloom.relations.predictions import Scores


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
