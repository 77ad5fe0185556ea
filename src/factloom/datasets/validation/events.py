"""Writing event data to Parquet, and the expectations that it must meet."""

from collections.abc import Iterator
from math import comb
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from factloom.datasets.readers.events import read_articles
from factloom.datasets.records import Article
from factloom.datasets.tables import ArticleWriter
from factloom.datasets.validation.counts import listing
from factloom.datasets.validation.expectations import (
    ExpectationSuite,
    FailedRows,
    location,
    never,
    per_row,
    within,
)
from factloom.datasets.validation.raw import MAX_OVERLAP, RawDataset, overlap_suite
from factloom.io.rows import OnFault
from factloom.settings.datasets import Split

RARE_CLASS_SHARE = 0.05


class _Summary(NamedTuple):
    """`article`, `text` and `group` are 64-bit hashes, comparable only within one process."""

    id: str
    article: int  # Languages number their articles apart, so this is of the language and the id.
    text: int
    group: int
    grouped: bool
    sentences: int
    pairs: int
    links: int  # pairs within a cluster
    unlabelled: bool
    repeats: bool
    renamed: bool
    id_taken: bool


def _convert(dataset: RawDataset, corpus: Path) -> pd.DataFrame:
    """Write the splits. Return a row for each article: its file, line, split and summary."""

    def read(path: Path, role: Split, on_fault: OnFault) -> Iterator[Article]:
        return read_articles(path, labelled=role != "test", on_fault=on_fault)

    summaries = []
    languages: dict[Split, dict[str, str]] = {split: {} for split in dataset.splits}  # by id
    with dataset.writers(ArticleWriter, corpus) as writers:
        for split, article in dataset.records(read):
            used = languages[split]
            stored = _with_free_id(article, used)
            summaries.append(_summarise(article, stored, taken=str(stored.id) in used))
            used.setdefault(str(stored.id), article.language)
            writers[split].write(stored)
    return dataset.locations(**pd.DataFrame(summaries, columns=_Summary._fields))


def _with_free_id(article: Article, used: dict[str, str]) -> Article:
    other = used.get(str(article.id))
    if other and article.language and other != article.language:
        return article._replace(id=f"{article.language}-{article.id}")
    return article


def _summarise(article: Article, stored: Article, taken: bool) -> _Summary:
    size = len(article.sentences)
    return _Summary(
        id=str(article.id),
        article=hash((article.language, str(article.id))),
        text=hash(article.sentences or article.others),
        group=hash(article.group),
        grouped=bool(article.group),
        sentences=size,
        pairs=comb(size, 2),
        links=sum(comb(len(cluster), 2) for cluster in article.clusters or ()),
        unlabelled=article.clusters is None,
        repeats=len(set(article.sentences)) < size,
        renamed=stored.id != article.id,
        id_taken=taken,
    )


def _split_counts(articles: pd.DataFrame, splits: tuple[Split, ...]) -> pd.DataFrame:
    rows = []
    for split in splits:
        part = articles[articles["split"] == split]
        totals = {
            key: int(part[key].sum()) for key in ("sentences", "pairs", "links", "unlabelled")
        }
        rows.append({"split": split, "articles": len(part), **totals})
    return pd.DataFrame(rows)


def convert_and_describe(
    dataset: RawDataset, corpus: Path
) -> tuple[list[ExpectationSuite], pd.DataFrame]:
    """Write the splits into `corpus`. Return the checks, and each split's counts."""
    articles = _convert(dataset, corpus)
    sizes = _split_counts(articles, dataset.splits)
    suites = dataset.suites("schema", "partition")
    if dataset.clean:
        suites += [_sizes(dataset, sizes), *_leaks(articles), _articles(articles)]
    return suites, sizes


def _sizes(dataset: RawDataset, splits: pd.DataFrame) -> ExpectationSuite:
    needed = (splits["articles"] > 0) & (splits["split"] != "test")
    trains = (splits["split"] == "train") & (splits["pairs"] > 0)
    rarer = splits["links"].clip(upper=splits["pairs"] - splits["links"])
    table = splits.assign(
        needed_pairs=splits["pairs"].where(needed),
        rarer_class=rarer.where(trains),
        rarer_class_share=(rarer / splits["pairs"]).where(trains & (rarer > 0)),
    )
    suite = ExpectationSuite("splits", table)
    suite.require("No split is empty.", within("articles", 1), per_row(dataset.empty_split))
    suite.require(
        "Training and validation each have a pair of sentences.",
        within("needed_pairs", 1),
        per_row(lambda row: f"no {row.split} article has two sentences. Add longer articles."),
    )
    suite.require(
        "Training has pairs about one event and pairs about two.",
        within("rarer_class", 1),
        per_row(lambda row: f"{_balance(row)} A model needs examples of both kinds. Add some."),
    )
    suite.warn_unless(
        f"Each kind makes up {RARE_CLASS_SHARE:.0%} of the training pairs or more (warning).",
        within("rarer_class_share", RARE_CLASS_SHARE),
        per_row(_balance),
    )
    return suite


def _balance(row: Any) -> str:
    return f"{row.links:,} of the {row.pairs:,} training pairs are about the same event."


def _leaks(articles: pd.DataFrame) -> list[ExpectationSuite]:
    fix = "Keep each article on one side, and give different articles different ids."
    by_id = overlap_suite(articles, "article", "articles", 0, fix, None)
    if by_id.table["common"].any():
        return [by_id]
    fix = "One split is mostly a copy of the other. Keep each article on one side."
    caution = "Scores on them will be optimistic."
    return [
        by_id,
        overlap_suite(articles, "text", "article texts", MAX_OVERLAP, fix, caution),
        overlap_suite(articles[articles["grouped"]], "group", "groups", None, "", caution),
    ]


def _articles(articles: pd.DataFrame) -> ExpectationSuite:
    test = articles[articles["split"] == "test"]
    table = articles.assign(
        lacks_clusters=articles["unlabelled"] & (not test["unlabelled"].all()),
        is_single=articles["sentences"] == 1,
    )
    suite = ExpectationSuite("articles", table)
    suite.require("Ids are unique within a split.", never("id_taken"), _taken)
    suite.require(
        "Either all test articles have clusters, or none has.",
        never("lacks_clusters"),
        lambda failure: (
            f'"event_clusters" is missing from {failure.of("test article")}, and others have '
            f"it: {failure.locations}. Label all of the test split or none."
        ),
    )
    suite.warn_unless(
        "No id occurs in two languages (warning).",
        never("renamed"),
        lambda failure: (
            f"another language has the id of {failure.of('article')}, which is stored as "
            f"LANGUAGE-ID: {failure.locations}."
        ),
    )
    suite.warn_unless(
        "Every article has two sentences or more (warning).",
        never("is_single"),
        lambda failure: (
            f"there is one sentence, and so no pair, in {failure.of('article')}: "
            f"{failure.locations}."
        ),
    )
    suite.warn_unless(
        "No article repeats a sentence (warning).",
        never("repeats"),
        lambda failure: f"a sentence is repeated in {failure.of('article')}: {failure.locations}.",
    )
    return suite


def _taken(failure: FailedRows) -> str:
    lines = [
        f"{location(row)}: another {row.split} file already has the id {row.id!r}. Give each "
        'article its own, or a "language" if the files are of different languages.'
        for row in failure.examples
    ]
    return listing(lines, failure.total)
