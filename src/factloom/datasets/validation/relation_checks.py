"""What the gate expects of relation data."""

from pathlib import Path
from typing import Any

import pandas as pd

from factloom.datasets.readers.opennre import read_label_map
from factloom.datasets.records import NA
from factloom.datasets.validation import overlap, relation_tables
from factloom.datasets.validation.checks import Failure, Survey, among, each, never, place, within
from factloom.datasets.validation.faults import listing
from factloom.datasets.validation.intake import Intake
from factloom.datasets.validation.relation_tables import RelationTables
from factloom.errors import InputError, nearest

HEAVY_NA_SHARE = 0.8
RARE_BELOW_BAGS = 5


def examine(intake: Intake, corpus: Path) -> tuple[list[Survey], pd.DataFrame]:
    """Write the splits into `corpus`. Return the checks, and each split's counts."""
    allowed = _allowed_labels(intake)
    tables = relation_tables.convert(intake, corpus)
    surveys = intake.surveys("schema", "span")
    if allowed:
        surveys.append(_label_map(intake, tables, allowed))
    if intake.clean:
        surveys.append(_sizes(intake, tables.splits))
        surveys += [*_leaks(intake, tables), _balance(tables), *_oddities(tables)]
    return surveys, tables.splits.drop(columns="na_share")


def _allowed_labels(intake: Intake) -> list[str]:
    manifest = intake.manifest
    if manifest.labels is None:
        return []
    try:
        labels = read_label_map(intake.raw / manifest.labels)
    except InputError as error:
        intake.refuse(manifest.labels, error)
        return []
    return sorted({NA, *labels, *(manifest.label_fixes.get(label, label) for label in labels)})


def _label_map(intake: Intake, tables: RelationTables, allowed: list[str]) -> Survey:
    source = intake.manifest.labels

    def refuse(failure: Failure) -> str:
        lines = [
            f"{place(row)}: the label {row.label!r} is not in {source}. "
            + nearest(row.label, allowed)
            for row in failure.examples
        ]
        return listing(lines, failure.total)

    def warn(failure: Failure) -> str:
        return f"{source} lacks the label of {failure.of('row')}: {failure.named(_label_at)}."

    survey = Survey("labels", tables.labels)
    title, expect = "Every label is in the label file.", among("label", allowed)
    if "partial_label_map" in intake.manifest.quirks:
        survey.warn(title, expect, warn)
    else:
        survey.refuse(title, expect, refuse)
    return survey


def _sizes(intake: Intake, splits: pd.DataFrame) -> Survey:
    filled, is_test = splits["rows"] > 0, splits["split"] == "test"
    trains = (splits["split"] == "train") & (splits["facts"] > 0)
    table = splits.assign(
        needed_facts=splits["facts"].where(filled & ~is_test),
        test_facts=splits["facts"].where(filled & is_test),
        train_na_share=splits["na_share"].where(trains),
        train_na_bags=(splits["na_share"] * splits["bags"]).round().where(trains),
    )
    survey = Survey("splits", table)
    survey.refuse("No split is empty.", within("rows", 1), each(intake.empty_split))
    survey.refuse(
        "Training and validation each have a fact other than NA.",
        within("needed_facts", 1),
        each(_no_fact),
    )
    survey.warn(
        "The test split has a fact other than NA (warning).",
        within("test_facts", 1),
        lambda _: "every test bag is NA, so the test scores will be undefined.",
    )
    survey.warn(
        f"At most {HEAVY_NA_SHARE:.0%} of the training bags are NA (warning).",
        within("train_na_share", high=HEAVY_NA_SHARE),
        each(lambda row: f"{row.na_share:.0%} of the {row.bags:,} training bags are NA."),
    )
    survey.warn(
        "Some training bags are NA (warning).",
        within("train_na_bags", 1),
        lambda _: "no training bag is NA, so a model will find a relation in any pair.",
    )
    return survey


def _no_fact(row: Any) -> str:
    if row.split == "train":
        return "every train bag is NA, so there is nothing to learn. Add rows with a relation."
    return (
        "the val split has no fact other than NA, so no epoch can be judged better than another. "
        "Add some, or raise `val_share` if it is held out."
    )


def _leaks(intake: Intake, tables: RelationTables) -> list[Survey]:
    fix = "One split is mostly a copy of the other. Keep each pair on one side."
    copies = overlap.survey(tables.mentions, "sentence", "rows", overlap.MOSTLY, fix, None)
    if (copies.table["share"] > overlap.MOSTLY).any():
        return [copies]
    limit = None if "shared_pairs" in intake.manifest.quirks else overlap.MOSTLY
    fix = "Keep each pair on one side, and give different entities different ids."
    caution = "Scores on them will be optimistic."
    return [copies, overlap.survey(tables.bags, "pair", "entity pairs", limit, fix, caution)]


def _balance(tables: RelationTables) -> Survey:
    """One row a relation, at its first use."""
    in_training = relation_tables.facts(tables.labels, "train")["label"].value_counts()
    uses = tables.labels[tables.labels["label"] != NA].drop_duplicates("label")
    bags = in_training.reindex(uses["label"], fill_value=0).to_numpy()
    table = uses.assign(train_bags=bags, trained_bags=pd.Series(bags).where(bags > 0).to_numpy())
    survey = Survey("relations", table)
    survey.warn(
        "Every relation occurs in training (warning).",
        within("train_bags", 1),
        lambda failure: (
            f"training has no example of {failure.of('relation')}, which no model can then "
            f"find: {failure.named(_label_at)}."
        ),
    )
    survey.warn(
        f"Every trained relation has {RARE_BELOW_BAGS} bags or more (warning).",
        within("trained_bags", RARE_BELOW_BAGS),
        lambda failure: (
            f"training has fewer than {RARE_BELOW_BAGS} bags for {failure.of('relation')}: "
            f"{failure.named(_label_at)}."
        ),
    )
    return survey


def _oddities(tables: RelationTables) -> list[Survey]:
    mentions, bags = Survey("mentions", tables.mentions), Survey("bags", tables.bags)
    mentions.warn(
        "The head and the tail of a row do not overlap (warning).",
        never("overlapping"),
        lambda failure: f"head and tail overlap in {failure.of('row')}: {failure.places}.",
    )
    mentions.warn(
        "No row repeats the pair, sentence and labels of another (warning).",
        never("repeated"),
        lambda failure: (
            f"a bag's sentence is repeated in {failure.of('row')}, and counts once: "
            f"{failure.places}."
        ),
    )
    bags.warn(
        "No bag has both NA rows and rows with a relation (warning).",
        never("mixed"),
        lambda failure: (
            f"NA rows and rows with a relation are mixed in {failure.of('bag')}, "
            f"starting at {failure.places}."
        ),
    )
    return [mentions, bags]


def _label_at(row: Any) -> str:
    return f"{row.label!r} ({place(row)})"
