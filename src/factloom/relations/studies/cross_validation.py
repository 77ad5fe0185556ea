"""Cross-validation by group or article, or else by unordered entity pair."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from factloom.datasets.records import RelationExample
from factloom.datasets.splits import separated, split_key, to_fold
from factloom.datasets.tables import load_examples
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
        return (row for _, row in to_fold(load_examples, tables))

    reviewed = {split_key(mention) for mention in rows() if mention.reviewed}

    def run(sides: dict[str, Side], out: Path) -> dict[str, Any]:
        def part(wanted: Side) -> Iterator[RelationExample]:
            dealt = separated(rows, lambda row: sides.get(split_key(row), "train"))
            return (row for side, row in dealt if side == wanted)

        training.train_on(part("train"), part("val"), settings, out, unseen=part("test"))
        model = RelationPredictor.load(out, runtime_for(settings.train))
        gold = metrics.gold_facts(part("test"))
        return metrics.score(gold, model.score(part("test")), model.settings.threshold)

    each = run_folds(deal(set(map(split_key, rows())) - reviewed, folds), run, cache)
    return {
        "folds": each,
        "over_folds": {key: spread(fold[key] for fold in each) for key in each[0]},
    }
