"""Writing relation data to Parquet, and the expectations that it must meet."""

from array import array
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from factloom.datasets.readers.opennre import read_label_map
from factloom.datasets.readers.relations import read_examples
from factloom.datasets.records import NA, RelationExample
from factloom.datasets.tables import ExampleWriter
from factloom.datasets.validation.counts import listing
from factloom.datasets.validation.expectations import (
    ExpectationSuite,
    FailedRows,
    among,
    location,
    never,
    per_row,
    within,
)
from factloom.datasets.validation.raw import MAX_OVERLAP, RawDataset, overlap_suite
from factloom.errors import InputError, nearest
from factloom.io.rows import OnFault
from factloom.settings.datasets import Split

HEAVY_NA_SHARE = 0.8
RARE_BELOW_BAGS = 5


class RelationTables(NamedTuple):
    """`pair` and `sentence` are 64-bit hashes, comparable only within one process."""

    examples: pd.DataFrame  # file, line, split, pair, sentence, overlapping, repeated
    labels: pd.DataFrame  # file, line, split, pair, label; a row for each label of an example
    bags: pd.DataFrame  # file, line, split, pair, positive, mixed; at each bag's first row
    splits: pd.DataFrame  # split, rows, bags, facts, relations, na_share


def _convert(dataset: RawDataset, corpus: Path) -> RelationTables:
    def read(path: Path, role: Split, on_fault: OnFault) -> Iterator[RelationExample]:
        return read_examples(path, dataset.manifest.format, labelled=True, on_fault=on_fault)

    pairs, sentences, wholes, overlapping = array("q"), array("q"), array("q"), array("b")
    owners, codes, of_article = array("q"), array("i"), array("b")
    names: dict[str, int] = {}
    with dataset.writers(ExampleWriter, corpus) as writers:
        for split, row in dataset.records(read):
            writers[split].write(row)
            for label in row.relations:
                owners.append(len(pairs))
                codes.append(names.setdefault(label, len(names)))
                of_article.append(bool(row.article))
            pairs.append(hash(row.pair))
            sentences.append(hash((row.pair, row.text)))
            wholes.append(hash((split, row.pair, row.text, row.relations)))
            overlapping.append(row.head_start < row.tail_end and row.tail_start < row.head_end)
    examples = dataset.locations(
        pair=np.asarray(pairs),
        sentence=np.asarray(sentences),
        overlapping=np.asarray(overlapping, dtype=bool),
        repeated=pd.Series(np.asarray(wholes)).duplicated(),
    )
    labels = examples[["file", "line", "split", "pair"]].iloc[np.asarray(owners)]
    labels = labels.assign(label=pd.Categorical.from_codes(np.asarray(codes), list(names)))
    bags = _bags(labels.reset_index(drop=True), np.asarray(of_article, dtype=bool))
    sizes = [_split_counts(split, examples, labels, bags) for split in dataset.splits]
    return RelationTables(examples, labels, bags, pd.DataFrame(sizes))


def _facts(labels: pd.DataFrame, split: Split) -> pd.DataFrame:
    """The first row of each distinct triple that is not NA."""
    positive = labels[(labels["split"] == split) & (labels["label"] != NA)]
    return positive.drop_duplicates(["pair", "label"])


def _bags(labels: pd.DataFrame, of_article: np.ndarray) -> pd.DataFrame:
    """An article's rows are labelled sentence by sentence, so they may well differ for one pair."""
    positive = (labels["label"] != NA).groupby([labels["split"], labels["pair"]], observed=True)
    some, every = positive.transform("max"), positive.transform("min")
    rows = labels.drop(columns="label").assign(positive=some, mixed=some & ~every & ~of_article)
    return rows.drop_duplicates(["split", "pair"])


def _split_counts(
    split: Split, examples: pd.DataFrame, labels: pd.DataFrame, bags: pd.DataFrame
) -> dict[str, object]:
    positive = bags.loc[bags["split"] == split, "positive"]
    found = _facts(labels, split)
    return {
        "split": split,
        "rows": int((examples["split"] == split).sum()),
        "bags": len(positive),
        "facts": len(found),
        "relations": found["label"].nunique(),
        "na_share": 1 - positive.mean() if len(positive) else np.nan,
    }


def convert_and_describe(
    dataset: RawDataset, corpus: Path
) -> tuple[list[ExpectationSuite], pd.DataFrame]:
    """Write the splits into `corpus`. Return the checks, and each split's counts."""
    allowed = _allowed_labels(dataset)
    tables = _convert(dataset, corpus)
    suites = dataset.suites("schema", "span")
    if allowed:
        suites.append(_label_map(dataset, tables, allowed))
    if dataset.clean:
        suites.append(_sizes(dataset, tables.splits))
        suites += [*_leaks(dataset, tables), _balance(tables), *_irregularities(tables)]
    return suites, tables.splits.drop(columns="na_share")


def _allowed_labels(dataset: RawDataset) -> list[str]:
    manifest = dataset.manifest
    if manifest.labels is None:
        return []
    try:
        labels = read_label_map(dataset.raw / manifest.labels)
    except InputError as error:
        dataset.note_unreadable(manifest.labels, error)
        return []
    return sorted({NA, *labels, *(manifest.label_fixes.get(label, label) for label in labels)})


def _label_map(dataset: RawDataset, tables: RelationTables, allowed: list[str]) -> ExpectationSuite:
    source = dataset.manifest.labels

    def refuse(failure: FailedRows) -> str:
        lines = [
            f"{location(row)}: the label {row.label!r} is not in {source}. "
            + nearest(row.label, allowed)
            for row in failure.examples
        ]
        return listing(lines, failure.total)

    def warn(failure: FailedRows) -> str:
        return f"{source} lacks the label of {failure.of('row')}: {failure.named(_label_at)}."

    suite = ExpectationSuite("labels", tables.labels)
    title, expect = "Every label is in the label file.", among("label", allowed)
    if "partial_label_map" in dataset.manifest.quirks:
        suite.warn_unless(title, expect, warn)
    else:
        suite.require(title, expect, refuse)
    return suite


def _sizes(dataset: RawDataset, splits: pd.DataFrame) -> ExpectationSuite:
    filled, is_test = splits["rows"] > 0, splits["split"] == "test"
    trains = (splits["split"] == "train") & (splits["facts"] > 0)
    table = splits.assign(
        needed_facts=splits["facts"].where(filled & ~is_test),
        test_facts=splits["facts"].where(filled & is_test),
        train_na_share=splits["na_share"].where(trains),
        train_na_bags=(splits["na_share"] * splits["bags"]).round().where(trains),
    )
    suite = ExpectationSuite("splits", table)
    suite.require("No split is empty.", within("rows", 1), per_row(dataset.empty_split))
    suite.require(
        "Training and validation each have a fact.",
        within("needed_facts", 1),
        per_row(_no_fact),
    )
    suite.warn_unless(
        "The test split has a fact (warning).",
        within("test_facts", 1),
        lambda _: (
            "no entity pair of the test split has a relation, so the test scores will be undefined."
        ),
    )
    suite.warn_unless(
        f"At most {HEAVY_NA_SHARE:.0%} of the entity pairs in training have no relation (warning).",
        within("train_na_share", high=HEAVY_NA_SHARE),
        per_row(
            lambda row: (
                f"{row.na_share:.0%} of the {row.bags:,} entity pairs in training have no relation."
            )
        ),
    )
    suite.warn_unless(
        "Some entity pairs in training have no relation (warning).",
        within("train_na_bags", 1),
        lambda _: (
            "every entity pair in training has a relation, so a model will find one anywhere."
        ),
    )
    return suite


def _no_fact(row: Any) -> str:
    if row.split == "train":
        return "no entity pair in training has a relation, so there is nothing to learn. Add some."
    return (
        "the val split has no fact, so no epoch can be judged better than another. "
        "Add some, or raise `val_share` if it is held out."
    )


def _leaks(dataset: RawDataset, tables: RelationTables) -> list[ExpectationSuite]:
    fix = "One split is mostly a copy of the other. Keep each pair on one side."
    copies = overlap_suite(tables.examples, "sentence", "rows", MAX_OVERLAP, fix, None)
    if (copies.table["share"] > MAX_OVERLAP).any():
        return [copies]
    limit = None if "shared_pairs" in dataset.manifest.quirks else MAX_OVERLAP
    fix = "Keep each pair on one side, and give different entities different ids."
    caution = "Scores on them will be optimistic."
    return [copies, overlap_suite(tables.bags, "pair", "entity pairs", limit, fix, caution)]


def _balance(tables: RelationTables) -> ExpectationSuite:
    """One row a relation, at its first use."""
    in_training = _facts(tables.labels, "train")["label"].value_counts()
    uses = tables.labels[tables.labels["label"] != NA].drop_duplicates("label")
    bags = in_training.reindex(uses["label"], fill_value=0).to_numpy()
    table = uses.assign(train_bags=bags, trained_bags=pd.Series(bags).where(bags > 0).to_numpy())
    suite = ExpectationSuite("relations", table)
    suite.warn_unless(
        "Every relation occurs in training (warning).",
        within("train_bags", 1),
        lambda failure: (
            f"training has no example of {failure.of('relation')}, which no model can then "
            f"find: {failure.named(_label_at)}."
        ),
    )
    suite.warn_unless(
        f"Every trained relation has {RARE_BELOW_BAGS} facts or more (warning).",
        within("trained_bags", RARE_BELOW_BAGS),
        lambda failure: (
            f"training has fewer than {RARE_BELOW_BAGS} facts for {failure.of('relation')}: "
            f"{failure.named(_label_at)}."
        ),
    )
    return suite


def _irregularities(tables: RelationTables) -> list[ExpectationSuite]:
    examples = ExpectationSuite("examples", tables.examples)
    bags = ExpectationSuite("bags", tables.bags)
    examples.warn_unless(
        "The head and the tail of a row do not overlap (warning).",
        never("overlapping"),
        lambda failure: f"head and tail overlap in {failure.of('row')}: {failure.locations}.",
    )
    examples.warn_unless(
        "No row repeats the pair, sentence and labels of another (warning).",
        never("repeated"),
        lambda failure: (
            f"an entity pair's sentence is repeated in {failure.of('row')}, and counts once: "
            f"{failure.locations}."
        ),
    )
    bags.warn_unless(
        "No entity pair has rows both with and without a relation (warning).",
        never("mixed"),
        lambda failure: (
            f"rows with and without a relation are mixed in {failure.of('entity pair')}, "
            f"starting at {failure.locations}."
        ),
    )
    return [examples, bags]


def _label_at(row: Any) -> str:
    return f"{row.label!r} ({location(row)})"
