"""The events step, and what `events predict` is given: whole articles, or their event sentences."""

import re
from collections.abc import Sequence
from itertools import compress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from factloom.datasets.readers.events import COLUMNS
from factloom.datasets.records import Article
from factloom.extraction.models import Model, warn_of_languages
from factloom.io.articles import holds_articles
from factloom.io.sheets import SUFFIXES, has_header
from factloom.text.document import Document, Event

if TYPE_CHECKING:
    from factloom.events.predictor import EventPredictor, Grouping


def as_article(document: Document) -> Article:
    """The sentences of the text are numbered from 1, and a title outside it is sentence 0."""
    first = 0 if document.sentences and document.sentences[0].is_title else 1
    texts = tuple(sentence.text for sentence in document.sentences)
    return Article(
        document.id, tuple(range(first, first + len(texts))), texts, None, document.language
    )


def find_events(
    model: "EventPredictor", batch: Sequence[Document], threshold: float | None = None
) -> "Grouping":
    """Give each split article its events. Returns the scores that they were chosen from."""
    articles = list(map(as_article, batch))
    grouping = model.find(articles, whole=True, threshold=threshold)
    for document, article, record, vectors in zip(
        batch, articles, grouping.records, grouping.vectors, strict=True
    ):
        index = {number: n for n, number in enumerate(article.sentence_no)}
        events = (tuple(index[n] for n in own) for own in record["pred_clusters"])
        document.events = list(map(Event, events, vectors))
    return grouping


def group_sentences(
    model: Model, articles: Sequence[Article]
) -> tuple[list[dict[str, Any]], list["Grouping"]]:
    """A record for each article whose event sentences are given, and the scores behind them."""
    languages = [re.split("[-_]", article.language)[0] for article in articles]
    chosen = list(map(model.variant_for, languages))
    groupings = {}
    for variant in dict.fromkeys(chosen):
        is_own = [each is variant for each in chosen]
        warn_of_languages(variant, compress(languages, is_own))
        groupings[variant] = variant.predictor.find(list(compress(articles, is_own)), whole=False)
    records = {variant: iter(grouping.records) for variant, grouping in groupings.items()}
    return [next(records[variant]) for variant in chosen], list(groupings.values())


def joined(groupings: Sequence["Grouping"]) -> tuple[list[Article], np.ndarray]:
    """The articles and the pairs' scores of several batches."""
    articles = [article for grouping in groupings for article in grouping.articles]
    return articles, np.concatenate([np.empty(0), *(each.scores for each in groupings)])


def holds_whole_articles(path: Path) -> bool:
    """Whether a file has plain articles, and not lists of their event sentences."""
    if path.suffix.lower() in SUFFIXES and path.is_file():
        return not has_header(path, COLUMNS)
    return holds_articles(path)
