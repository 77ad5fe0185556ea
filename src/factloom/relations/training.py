"""Training a relation model of any architecture, once or for each fold of a cross-validation."""

import tempfile
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from factloom.datasets.records import RelationExample
from factloom.datasets.splits import HELD_OUT_PAIRS, selection_half, separated, split_key, to_fold
from factloom.datasets.tables import load_examples
from factloom.files import write_json
from factloom.learning.folds import Side, deal, run_folds
from factloom.learning.runtime import runtime_for
from factloom.learning.significance import spread
from factloom.relations import metrics
from factloom.relations.predictor import RelationPredictor, trainer_of
from factloom.settings.relations import CommonSettings


def prepare(
    train: Iterable[RelationExample],
    val: Iterable[RelationExample],
    settings: CommonSettings,
    folder: Path,
    unseen: Iterable[RelationExample] = (),
) -> None:
    """Write what training reads. `unseen` has the other held-out rows, which it must not learn.

    A model that reads whole articles takes the pairs that no row judges for NA, so it is told
    which pairs are held out, though not their labels.
    """
    pairs: set[tuple[str, str]] = set()

    def noting(rows: Iterable[RelationExample]) -> Iterator[RelationExample]:
        for row in rows:
            if row.article:
                pairs.update((row.pair, row.pair[::-1]))
            yield row

    trainer_of(settings).prepare(train, noting(val), settings, folder)
    deque(noting(unseen), maxlen=0)
    write_json(folder / HELD_OUT_PAIRS, sorted(pairs))


def prepare_tables(corpus: Path, settings: CommonSettings, folder: Path) -> None:
    """The same for a dataset's tables, of whose validation data training sees only half."""
    train, val, test = (corpus / f"{split}.parquet" for split in ("train", "val", "test"))
    unseen = chain(load_examples(val), load_examples(test) if test.exists() else ())
    prepare(load_examples(train), selection_half(load_examples(val)), settings, folder, unseen)


def train_on(
    train: Iterable[RelationExample],
    val: Iterable[RelationExample],
    settings: CommonSettings,
    out: Path,
    unseen: Iterable[RelationExample] = (),
) -> None:
    """Prepare and train in one go."""
    with tempfile.TemporaryDirectory() as folder:
        prepare(train, val, settings, Path(folder), unseen)
        trainer_of(settings).train(Path(folder), settings, out)


def cross_validate(
    tables: Sequence[Path], settings: CommonSettings, folds: int, cache: Path
) -> dict[str, Any]:
    """Folds are by group or article, or else by unordered entity pair."""

    def rows() -> Iterator[RelationExample]:
        return (row for _, row in to_fold(load_examples, tables))

    reviewed = {split_key(mention) for mention in rows() if mention.reviewed}

    def run(sides: dict[str, Side], out: Path) -> dict[str, Any]:
        def part(wanted: Side) -> Iterator[RelationExample]:
            dealt = separated(rows, lambda row: sides.get(split_key(row), "train"))
            return (row for side, row in dealt if side == wanted)

        train_on(part("train"), part("val"), settings, out, unseen=part("test"))
        model = RelationPredictor.load(out, runtime_for(settings.train))
        gold = metrics.gold_facts(part("test"))
        return metrics.score(gold, model.score(part("test")), model.settings.threshold)

    each = run_folds(deal(set(map(split_key, rows())) - reviewed, folds), run, cache)
    return {
        "folds": each,
        "over_folds": {key: spread(fold[key] for fold in each) for key in each[0]},
    }
