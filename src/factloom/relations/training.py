"""Training a relation model of any architecture."""

import tempfile
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

from factloom.datasets.records import RelationExample
from factloom.datasets.splits import HELD_OUT_PAIRS, selection_half
from factloom.datasets.tables import load_examples
from factloom.files import write_json
from factloom.relations.predictor import model_class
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

    model_class(settings).prepare(train, noting(val), settings, folder)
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
        model_class(settings).train(Path(folder), settings, out)
