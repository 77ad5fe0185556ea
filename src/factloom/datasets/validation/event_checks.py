"""What the gate expects of event data."""

from pathlib import Path
from typing import Any

import pandas as pd

from factloom.datasets.validation import event_tables, overlap
from factloom.datasets.validation.checks import Failure, Survey, each, never, place, within
from factloom.datasets.validation.faults import listing
from factloom.datasets.validation.intake import Intake

RARE_CLASS_SHARE = 0.05


def examine(intake: Intake, corpus: Path) -> tuple[list[Survey], pd.DataFrame]:
    """Write the splits into `corpus`. Return the checks, and each split's counts."""
    articles = event_tables.convert(intake, corpus)
    sizes = event_tables.sizes(articles, intake.splits)
    surveys = intake.surveys("schema", "partition")
    if intake.clean:
        surveys += [_sizes(intake, sizes), *_leaks(articles), _articles(articles)]
    return surveys, sizes


def _sizes(intake: Intake, splits: pd.DataFrame) -> Survey:
    needed = (splits["articles"] > 0) & (splits["split"] != "test")
    trains = (splits["split"] == "train") & (splits["pairs"] > 0)
    rarer = splits["links"].clip(upper=splits["pairs"] - splits["links"])
    table = splits.assign(
        needed_pairs=splits["pairs"].where(needed),
        rarer_class=rarer.where(trains),
        rarer_class_share=(rarer / splits["pairs"]).where(trains & (rarer > 0)),
    )
    survey = Survey("splits", table)
    survey.refuse("No split is empty.", within("articles", 1), each(intake.empty_split))
    survey.refuse(
        "Training and validation each have a pair of sentences.",
        within("needed_pairs", 1),
        each(lambda row: f"no {row.split} article has two sentences. Add longer articles."),
    )
    survey.refuse(
        "Training has pairs about one event and pairs about two.",
        within("rarer_class", 1),
        each(lambda row: f"{_balance(row)} A model needs examples of both kinds. Add some."),
    )
    survey.warn(
        f"Each kind makes up {RARE_CLASS_SHARE:.0%} of the training pairs or more (warning).",
        within("rarer_class_share", RARE_CLASS_SHARE),
        each(_balance),
    )
    return survey


def _balance(row: Any) -> str:
    return f"{row.links:,} of the {row.pairs:,} training pairs are about the same event."


def _leaks(articles: pd.DataFrame) -> list[Survey]:
    fix = "Keep each article on one side, and give different articles different ids."
    by_id = overlap.survey(articles, "article", "articles", 0, fix, None)
    if by_id.table["common"].any():
        return [by_id]
    fix = "One split is mostly a copy of the other. Keep each article on one side."
    caution = "Scores on them will be optimistic."
    return [
        by_id,
        overlap.survey(articles, "text", "article texts", overlap.MOSTLY, fix, caution),
        overlap.survey(articles[articles["grouped"]], "group", "groups", None, "", caution),
    ]


def _articles(articles: pd.DataFrame) -> Survey:
    test = articles[articles["split"] == "test"]
    table = articles.assign(lacks_clusters=articles["unlabelled"] & (not test["unlabelled"].all()))
    survey = Survey("articles", table)
    survey.refuse("Ids are unique within a split.", never("id_taken"), _taken)
    survey.refuse(
        "Either all test articles have clusters, or none has.",
        never("lacks_clusters"),
        lambda failure: (
            f'"event_clusters" is missing from {failure.of("test article")}, and others have '
            f"it: {failure.places}. Label all of the test split or none."
        ),
    )
    survey.warn(
        "No id occurs in two languages (warning).",
        never("renamed"),
        lambda failure: (
            f"another language has the id of {failure.of('article')}, which is stored as "
            f"LANGUAGE-ID: {failure.places}."
        ),
    )
    survey.warn(
        "Every article has two sentences or more (warning).",
        within("sentences", 2),
        lambda failure: (
            f"there is one sentence, and so no pair, in {failure.of('article')}: {failure.places}."
        ),
    )
    survey.warn(
        "No article repeats a sentence (warning).",
        never("repeats"),
        lambda failure: f"a sentence is repeated in {failure.of('article')}: {failure.places}.",
    )
    return survey


def _taken(failure: Failure) -> str:
    lines = [
        f"{place(row)}: another {row.split} file already has the id {row.id!r}. Give each "
        'article its own, or a "language" if the files are of different languages.'
        for row in failure.examples
    ]
    return listing(lines, failure.total)
