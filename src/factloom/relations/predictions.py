"""A system's scores for every bag, the file that holds them, and the sheet that reviews them."""

import math
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from factloom.datasets.records import NA, Id, RelationExample
from factloom.datasets.reviews import write_questions
from factloom.errors import InputError, RunError
from factloom.files import write_json_lines
from factloom.io import fields
from factloom.io.json_records import json_records
from factloom.io.rows import BadRow, parse_rows
from factloom.learning.calibration import least_certain

# Below every threshold, and not NaN, so that a diverged model cannot pass for a silent one.
UNLISTED = -math.inf

_USUAL_THRESHOLD = 0.5
_FORM = 'A line looks like {"head": "Q1", "tail": "Q2", "scores": {"born_in": 0.9}}.'


@dataclass(frozen=True)
class Scores:
    """The probability of each relation, NA excepted, for each (head, tail) pair."""

    pairs: list[tuple[Id, Id]]
    relations: list[str]
    values: np.ndarray  # (bags, relations); UNLISTED where the system gave no score
    thresholds: tuple[Any, ...] = ()  # the different ones that a file's lines give

    def __post_init__(self) -> None:
        if np.isnan(self.values).any():
            raise RunError(
                "the model gave scores that are not numbers, which means that its training "
                "diverged. Train it again with a lower learning rate."
            )

    def of(self, pairs: Iterable[tuple[str, str]]) -> "Scores":
        """Those of some pairs, in their order."""
        row_of = {(str(head), str(tail)): row for row, (head, tail) in enumerate(self.pairs)}
        rows = [row_of[pair] for pair in pairs]
        return Scores([self.pairs[row] for row in rows], self.relations, self.values[rows])


def to_records(scores: Scores) -> Iterator[dict[str, Any]]:
    """The lines of a prediction file. Nothing is rounded, since rounding would create ties."""
    for (head, tail), row in zip(scores.pairs, scores.values, strict=True):
        listed = zip(scores.relations, row.tolist(), strict=True)
        yield {"head": head, "tail": tail, "scores": {r: p for r, p in listed if p != UNLISTED}}


def write_predictions(path: Path, records: Iterable[dict[str, Any]], threshold: float) -> None:
    """Each line carries the model's threshold, unless that is the usual one."""
    carried = {} if threshold == _USUAL_THRESHOLD else {"threshold": threshold}
    write_json_lines(path, (record | carried for record in records))


def threshold_of(scores: Scores, path: Path) -> float:
    first, *others = scores.thresholds or (_USUAL_THRESHOLD,)
    if others or type(first) not in (float, int) or not 0 <= first <= 1:
        found = " and ".join(map(fields.shown, scores.thresholds))
        raise InputError(
            f'{path} has {found} as its "threshold", and not one number from 0 to 1. '
            "Choose one with --threshold."
        )
    return first


def read_scores(path: Path) -> Scores:
    """Read a prediction file. A line may list only some relations; NA is left out."""
    first_line: dict[tuple[str, str], int] = {}
    thresholds: list[Any] = []

    def parse(record: Any, line: int) -> list[tuple[tuple[Id, Id], dict[str, float]]]:
        row = fields.mapping(record, "the row")
        head, tail = (_entity(row, role) for role in ("head", "tail"))
        listed = _probabilities(fields.required(row, "scores", _FORM))
        if (key := (str(head), str(tail))) in first_line:
            raise BadRow(
                f"the pair {key} was already scored on line {first_line[key]}. "
                "Give each pair one line that holds all its scores."
            )
        first_line[key] = line
        if (
            len(thresholds) < 2
            and (own := row.get("threshold", _USUAL_THRESHOLD)) not in thresholds
        ):
            thresholds.append(own)
        return [((head, tail), listed)]

    pairs = []
    column_of: dict[str, int] = {}
    lengths, columns, cells = array("i"), array("i"), array("d")
    for pair, listed in parse_rows(json_records(path), parse, path):
        pairs.append(pair)
        lengths.append(len(listed))
        columns.extend(column_of.setdefault(name, len(column_of)) for name in listed)
        cells.extend(listed.values())
    values = np.full((len(pairs), len(column_of)), UNLISTED)
    values[np.repeat(np.arange(len(pairs)), lengths), columns] = cells
    return Scores(pairs, list(column_of), values, tuple(thresholds))


def _entity(row: dict[str, Any], role: str) -> Id:
    return fields.identifier(fields.required(row, role, _FORM), f'"{role}"')


def _probabilities(scores: Any) -> dict[str, float]:
    listed = {}
    for key, value in fields.mapping(scores, '"scores"').items():
        if type(value) not in (float, int) or not 0 <= value <= 1:
            raise BadRow(f"the score of {key!r} is {fields.shown(value)}, {_fault(value)}")
        name = _relation(key)
        if name in listed:
            raise BadRow(f"the relation {name!r} is listed twice. Give it one score.")
        if name != NA:
            listed[name] = value
    return listed


@lru_cache(maxsize=4096)  # every line repeats the same names
def _relation(key: Any) -> str:
    return fields.label(key, 'a key of "scores"')


def _fault(value: Any) -> str:
    if type(value) is int or (type(value) is float and not math.isnan(value)):
        return "which is outside 0 to 1. Give probabilities, not logits or percentages."
    return "which is not a number. Give a probability from 0 to 1, or leave the relation out."


def write_review(
    path: Path, mentions: Iterable[RelationExample], scores: Scores, threshold: float, size: int
) -> None:
    """Write the facts that the model is least sure of, as a sheet for a person to answer."""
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
