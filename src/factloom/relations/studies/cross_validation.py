"""Cross-validation by group, or else by unordered entity pair."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from factloom.datasets.records import RelationExample
from factloom.datasets.splits import split_key
from factloom.datasets.tables import load_mentions
from factloom.learning.folds import Side, deal, run_folds
from factloom.learning.runtime import runtime_for
from factloom.learning.significance import spread
from factloom.relations import metrics, training
from factloom.relations.predictor import RelationPredictor
from factloom.settings.relations import CommonSettings


def cross_validate(
    tables: Sequence[Path], settings: CommonSettings, folds: int, cache: Path
) -> dict[str, Any]:
    def rows() -> Iterator[RelationExample]:
        return (mention for table in tables for mention in load_mentions(table))

    reviewed = {split_key(mention) for mention in rows() if mention.reviewed}

    def run(sides: dict[str, Side], out: Path) -> dict[str, Any]:
        def part(side: Side) -> Iterator[RelationExample]:
            return (row for row in rows() if sides.get(split_key(row), "train") == side)

        training.train_on(part("train"), part("val"), settings, out)
        model = RelationPredictor.load(out, runtime_for(settings.train))
        gold = metrics.gold_facts(part("test"))
        return metrics.score(gold, model.score(part("test")), model.settings.threshold)

    each = run_folds(deal(set(map(split_key, rows())) - reviewed, folds), run, cache)
    return {
        "folds": each,
        "over_folds": {key: spread(fold[key] for fold in each) for key in each[0]},
    }
