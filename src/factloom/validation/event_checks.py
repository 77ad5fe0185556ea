"""What the gate expects of event data."""

from pathlib import Path
from typing import Any

import pandas as pd

from factloom.validation import event_tables, overlap
from factloom.validation.checks import Check, Failure, Survey, each, never, place, within
from factloom.validation.faults import listing
from factloom.validation.intake import Intake

RARE_CLASS_SHARE = 0.05


def examine(intake: Intake, corpus: Path) -> tuple[list[Survey], pd.DataFrame]:
    """Write the splits into `corpus`. Return the checks, and each split's counts."""
    articles = event_tables.convert(intake, corpus)
    sizes = event_tables.sizes(articles, intake.splits)
    surveys = [intake.survey("schema", "partition")]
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
    empty = each(intake.empty_split)
    checks = [
        Check("splits", "No split is empty.", within("articles", 1), "error", empty),
        Check(
            "splits",
            "Training and validation each have a pair of sentences.",
            within("needed_pairs", 1),
            "error",
            each(lambda row: f"no {row.split} article has two sentences. Add longer articles."),
        ),
        Check(
            "splits",
            "Training has pairs about one event and pairs about two.",
            within("rarer_class", 1),
            "error",
            each(lambda row: f"{_balance(row)} A model needs examples of both kinds. Add some."),
        ),
        Check(
            "splits",
            f"Each kind makes up {RARE_CLASS_SHARE:.0%} of the training pairs or more (warning).",
            within("rarer_class_share", RARE_CLASS_SHARE),
            "warning",
            each(_balance),
        ),
    ]
    return Survey({"splits": table}, checks)


def _balance(row: Any) -> str:
    return f"{row.links:,} of the {row.pairs:,} training pairs are about the same event."


def _leaks(articles: pd.DataFrame) -> list[Survey]:
    fix = "Keep each article on one side, and give different articles different ids."
    by_id = overlap.survey(articles, "article", "articles", 0, fix, None)
    if by_id.tables["shared_article"]["common"].any():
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
    checks = [
        Check("articles", "Ids are unique within a split.", never("id_taken"), "error", _taken),
        Check(
            "articles",
            "Either all test articles have clusters, or none has.",
            never("lacks_clusters"),
            "error",
            lambda failure: (
                f'"event_clusters" is missing from {failure.of("test article")}, and others have '
                f"it: {failure.places}. Label all of the test split or none."
            ),
        ),
        Check(
            "articles",
            "No id occurs in two languages (warning).",
            never("renamed"),
            "warning",
            lambda failure: (
                f"another language has the id of {failure.of('article')}, which is stored as "
                f"LANGUAGE-ID: {failure.places}."
            ),
        ),
        Check(
            "articles",
            "Every article has two sentences or more (warning).",
            within("sentences", 2),
            "warning",
            lambda failure: (
                f"there is one sentence, and so no pair, in {failure.of('article')}: "
                f"{failure.places}."
            ),
        ),
        Check(
            "articles",
            "No article repeats a sentence (warning).",
            never("repeats"),
            "warning",
            lambda failure: f"a sentence is repeated in {failure.of('article')}: {failure.places}.",
        ),
    ]
    return Survey({"articles": table}, checks)


def _taken(failure: Failure) -> str:
    lines = [
        f"{place(row)}: another {row.split} file already has the id {row.id!r}. Give each "
        'article its own, or a "language" if the files are of different languages.'
        for row in failure.examples
    ]
    return listing(lines, failure.total)
