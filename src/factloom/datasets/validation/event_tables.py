"""Writing event data to Parquet, and keeping a few numbers about each article."""

from collections.abc import Iterator
from math import comb
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from factloom.datasets.readers.events import read_articles
from factloom.datasets.records import Article
from factloom.datasets.tables import ArticleWriter
from factloom.datasets.validation.intake import Intake
from factloom.io.rows import OnFault
from factloom.settings.datasets import Split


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


def convert(intake: Intake, corpus: Path) -> pd.DataFrame:
    """Write the splits. Return a row for each article: its file, line, split and summary."""

    def read(path: Path, role: Split, on_fault: OnFault) -> Iterator[Article]:
        return read_articles(path, labelled=role != "test", on_fault=on_fault)

    summaries = []
    languages: dict[Split, dict[str, str]] = {split: {} for split in intake.splits}  # by id
    with intake.writers(ArticleWriter, corpus) as writers:
        for split, article in intake.records(read):
            used = languages[split]
            stored = _with_free_id(article, used)
            summaries.append(_summarise(article, stored, taken=str(stored.id) in used))
            used.setdefault(str(stored.id), article.language)
            writers[split].write(stored)
    return intake.places(**pd.DataFrame(summaries, columns=_Summary._fields))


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
        text=hash(article.sentences),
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


def sizes(articles: pd.DataFrame, splits: tuple[Split, ...]) -> pd.DataFrame:
    rows = []
    for split in splits:
        part = articles[articles["split"] == split]
        totals = {
            key: int(part[key].sum()) for key in ("sentences", "pairs", "links", "unlabelled")
        }
        rows.append({"split": split, "articles": len(part), **totals})
    return pd.DataFrame(rows)
