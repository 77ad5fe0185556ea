"""Telling an article's event sentences from its others."""

from collections.abc import Sequence

import numpy as np
from scipy.special import logit

from factloom.datasets.records import Article
from factloom.datasets.splits import split_key
from factloom.events.embedding import Embedder
from factloom.events.regression import DAMPING, Regression, cross_fit

_LEAD = 6  # the first sentences each have a weight of their own
_PLACES = _LEAD + 3  # the first columns, which say where a sentence stands
_COMPARED = 200  # of the first sentences, to which each sentence is compared


def all_sentences(article: Article) -> list[tuple[int, str]]:
    own = zip(article.sentence_no, article.sentences, strict=True)
    return sorted([*own, *(article.others or ())])


def fit_detector(
    articles: Sequence[Article], embedder: Embedder, partly_labelled: bool
) -> Regression | None:
    """None unless some articles list their other sentences too.

    Labellers who mark only some event sentences mark those near the top, so a sentence's place is
    then left out. Every probability is too low as well, but which ones are above the average stays
    true, so that becomes the threshold.
    """
    whole = [article for article in articles if article.others is not None]
    if not any(article.others for article in whole):
        return None
    sentences = [all_sentences(article) for article in whole]
    table = _table([[text for _, text in each] for each in sentences], embedder)
    labels = [n in a.sentence_no for a, each in zip(whole, sentences, strict=True) for n, _ in each]
    mean, spread = table.mean(axis=0), table.std(axis=0).clip(min=1e-4)
    spread[-embedder.encoder.width :] *= DAMPING
    if partly_labelled:
        spread[:_PLACES] = np.inf
    _, groups = np.unique([split_key(article) for article in whole], return_inverse=True)
    groups = np.repeat(groups, list(map(len, sentences)))
    fitted, _ = cross_fit((table - mean) / spread, np.array(labels), np.ones(len(table)), groups)
    weights = fitted.weights / spread  # so that it takes the table as it comes
    threshold = min(logit(np.mean(labels)), 0) if partly_labelled else 0
    return Regression(weights.tolist(), float(fitted.bias - weights @ mean - threshold))


def detect(
    articles: Sequence[Sequence[str]], detector: Regression, embedder: Embedder
) -> list[np.ndarray]:
    """For each article's sentences, whether each is an event sentence."""
    logits = detector.logits(_table(articles, embedder))
    return np.split(logits > 0, np.cumsum([len(texts) for texts in articles]))[:-1]


def _table(articles: Sequence[Sequence[str]], embedder: Embedder) -> np.ndarray:
    embedder.embed([text for texts in articles for text in texts])
    return np.concatenate([_rows(texts, embedder.embed(texts)) for texts in articles])


def _rows(texts: Sequence[str], vectors: np.ndarray) -> np.ndarray:
    places, words = np.arange(len(texts)), np.array([len(text.split()) for text in texts])
    similarity = vectors @ vectors[:_COMPARED].T
    np.fill_diagonal(similarity, 0)
    columns: list = [
        *(places == n for n in range(_LEAD)),
        np.log1p(places),
        places / len(texts),
        np.full(len(texts), np.log(len(texts))),
        np.log1p(words),
        words < 6,
        [any(quote in text for quote in '"“«') for text in texts],
        similarity.max(axis=1),
        similarity.mean(axis=1),
        vectors @ vectors[:3].mean(axis=0),
    ]
    return np.column_stack([*columns, vectors])
