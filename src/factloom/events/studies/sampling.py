"""The held-out articles that a study runs a model on."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from factloom.datasets.records import Article
from factloom.datasets.splits import stable_fraction, to_fold
from factloom.datasets.tables import labelled_split, load_articles


def held_out(corpus: Path) -> list[Article]:
    return list(load_articles(corpus / f"{labelled_split(corpus)}.parquet"))


def sample(articles: Iterable[Article], size: int | None) -> list[Article]:
    """The same articles for every model."""
    return sorted(articles, key=lambda article: stable_fraction(f"study\t{article.id}"))[:size]


def pooled(tables: Sequence[Path]) -> list[Article]:
    """The articles of several splits, which may each use an id, with the split in their ids."""
    return [
        article._replace(id=f"{split}/{article.id}", others=None)
        for split, article in to_fold(load_articles, tables)
    ]
