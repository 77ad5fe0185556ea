"""Writing relation data to Parquet, and keeping a few numbers about each row."""

from array import array
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from factloom.datasets.readers.relations import read_examples
from factloom.datasets.records import NA, RelationExample
from factloom.datasets.tables import ExampleWriter
from factloom.datasets.validation.intake import Intake
from factloom.io.rows import OnFault
from factloom.settings.datasets import Split


class RelationTables(NamedTuple):
    """`pair` and `sentence` are 64-bit hashes, comparable only within one process."""

    mentions: pd.DataFrame  # file, line, split, pair, sentence, overlapping, repeated
    labels: pd.DataFrame  # file, line, split, pair, label; a row for each label of a mention
    bags: pd.DataFrame  # file, line, split, pair, positive, mixed; at each bag's first row
    splits: pd.DataFrame  # split, rows, bags, facts, relations, na_share


def convert(intake: Intake, corpus: Path) -> RelationTables:
    def read(path: Path, role: Split, on_fault: OnFault) -> Iterator[RelationExample]:
        return read_examples(path, intake.manifest.format, labelled=True, on_fault=on_fault)

    pairs, sentences, wholes, overlapping = array("q"), array("q"), array("q"), array("b")
    owners, codes = array("q"), array("i")
    names: dict[str, int] = {}
    with intake.writers(ExampleWriter, corpus) as writers:
        for split, row in intake.records(read):
            writers[split].write(row)
            for label in row.relations:
                owners.append(len(pairs))
                codes.append(names.setdefault(label, len(names)))
            pairs.append(hash(row.pair))
            sentences.append(hash((row.pair, row.text)))
            wholes.append(hash((split, row.pair, row.text, row.relations)))
            overlapping.append(row.head_start < row.tail_end and row.tail_start < row.head_end)
    mentions = intake.places(
        pair=np.asarray(pairs),
        sentence=np.asarray(sentences),
        overlapping=np.asarray(overlapping, dtype=bool),
        repeated=pd.Series(np.asarray(wholes)).duplicated(),
    )
    labels = mentions[["file", "line", "split", "pair"]].iloc[np.asarray(owners)]
    labels = labels.assign(label=pd.Categorical.from_codes(np.asarray(codes), list(names)))
    bags = _bags(labels.reset_index(drop=True))
    sizes = [_sizes(split, mentions, labels, bags) for split in intake.splits]
    return RelationTables(mentions, labels, bags, pd.DataFrame(sizes))


def facts(labels: pd.DataFrame, split: Split) -> pd.DataFrame:
    """The first row of each distinct triple that is not NA."""
    positive = labels[(labels["split"] == split) & (labels["label"] != NA)]
    return positive.drop_duplicates(["pair", "label"])


def _bags(labels: pd.DataFrame) -> pd.DataFrame:
    positive = (labels["label"] != NA).groupby([labels["split"], labels["pair"]], observed=True)
    some, every = positive.transform("max"), positive.transform("min")
    rows = labels.drop(columns="label").assign(positive=some, mixed=some & ~every)
    return rows.drop_duplicates(["split", "pair"])


def _sizes(
    split: Split, mentions: pd.DataFrame, labels: pd.DataFrame, bags: pd.DataFrame
) -> dict[str, object]:
    positive = bags.loc[bags["split"] == split, "positive"]
    found = facts(labels, split)
    return {
        "split": split,
        "rows": int((mentions["split"] == split).sum()),
        "bags": len(positive),
        "facts": len(found),
        "relations": found["label"].nunique(),
        "na_share": 1 - positive.mean() if len(positive) else np.nan,
    }
