"""The whole chain: find each article's event sentences, and group them."""

from collections.abc import Sequence
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from factloom.console import note
from factloom.corpus.readers.articles import MAX_SENTENCES
from factloom.corpus.records import Article
from factloom.errors import InputError
from factloom.events.detector import detect
from factloom.events.predictor import EventPredictor
from factloom.learning.languages import check_languages


class Grouping(NamedTuple):
    articles: list[Article]  # the event sentences as they were written, of articles with any
    scores: np.ndarray  # of their pairs
    records: list[dict[str, Any]]  # of every article


def group(model: EventPredictor, articles: Sequence[Article], *, whole: bool) -> Grouping:
    """With `whole`, the articles hold all their sentences."""
    if whole and model.detector is None:
        _check_sizes(articles, "sentences, and the model has no detector to pick among them")
        note("The model has no detector, so every sentence is grouped as an event sentence.")
    if not model.settings.translate:
        check_languages((a.language for a in articles), model.languages, model.vocabulary)
    readable, written = model.tools.readable(articles), list(articles)
    if whole and model.detector and model.embedder:
        found = detect([a.sentences for a in readable], model.detector, model.embedder)
        readable, written = (
            [_only(a, kept) for a, kept in zip(version, found, strict=True) if kept.any()]
            for version in (readable, written)
        )
        _check_sizes(written, "event sentences")
    scores = model.score(readable)
    grouped = {record["id"]: record for record in model.decision.records(readable, scores)}
    records = [grouped.get(a.id, {"id": a.id, "pred_clusters": []}) for a in articles]
    return Grouping(written, scores, records)


def _only(article: Article, kept: np.ndarray) -> Article:
    numbers, texts = compress(article.sentence_no, kept), compress(article.sentences, kept)
    return article._replace(sentence_no=tuple(numbers), sentences=tuple(texts))


def _check_sizes(articles: Sequence[Article], what: str) -> None:
    for article in articles:
        if len(article.sentences) > MAX_SENTENCES:
            raise InputError(
                f"article {str(article.id)!r} has {len(article.sentences):,} {what}. "
                f"The limit is {MAX_SENTENCES}: split the article."
            )
