"""Telling an article's event sentences from its others."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import logit

from factloom.datasets.records import Article
from factloom.datasets.splits import split_key
from factloom.events import wording
from factloom.events.embedding import Embedder
from factloom.events.regression import cross_fit

_LEAD = 6  # the first sentences each have a weight of their own
_FULL_WORDS, _FULL_LEAD = 8, 4  # and so do the first that are no headline, date or caption
_COMPARED = 200  # of the first sentences, to which each sentence is compared
_DAMPING = 3  # of the embedding's hundreds of columns, which would drown the other features
_MARGIN = 1.0  # log-odds
_SHOW_THE_PLACE = "place", "place_in_the_body", "similarity_to_the_lead", "event_of_the_lead"
_OF_THE_ARTICLE = "weekday", "today", "past", "first_person", "second_person"


class Detector(NamedTuple):
    """A logistic regression whose bias is shifted, so that an event sentence scores above 0."""

    weights: Sequence[float]
    bias: float
    # An event needs one sentence that scores above this. Doubtful ones may only add to it.
    margin: float = 0.0

    def scores(self, articles: Sequence[Sequence[str]], embedder: Embedder) -> list[np.ndarray]:
        """Of each article's sentences."""
        # Detectors of model formats up to 5 know only the first columns.
        weights = np.array(self.weights)
        tables = (np.hstack(list(blocks.values())) for blocks in _tables(articles, embedder))
        return [table[:, : len(weights)] @ weights + self.bias for table in tables]


def all_sentences(article: Article) -> list[tuple[int, str]]:
    own = zip(article.sentence_no, article.sentences, strict=True)
    return sorted([*own, *(article.others or ())])


def fit_detector(
    articles: Sequence[Article], embedder: Embedder, partly_labelled: bool
) -> Detector | None:
    """None unless some articles list their other sentences too.

    Labellers who mark only some event sentences mark those near the top, so a sentence's place is
    then left out. Every probability is too low as well, but which ones are above the average stays
    true, so that becomes the threshold. Otherwise it is the one with the best out-of-fold F1.
    """
    whole = [article for article in articles if article.others is not None]
    if not any(a.others for a in whole) or not any(a.sentences for a in whole):
        return None
    sentences = [all_sentences(article) for article in whole]
    tables = _tables([[text for _, text in each] for each in sentences], embedder)
    table = np.block([list(each.values()) for each in tables])
    kinds = np.repeat(list(tables[0]), [block.shape[1] for block in tables[0].values()])
    labels = np.array(
        [n in a.sentence_no for a, each in zip(whole, sentences, strict=True) for n, _ in each]
    )
    mean, spread = table.mean(axis=0), table.std(axis=0).clip(min=1e-4)
    spread[np.isin(kinds, ("vector", "event_vector"))] *= _DAMPING
    if partly_labelled:
        spread[np.isin(kinds, _SHOW_THE_PLACE)] = np.inf
    _, groups = np.unique([split_key(article) for article in whole], return_inverse=True)
    groups = np.repeat(groups, list(map(len, sentences)))
    fitted, out_of_fold = cross_fit((table - mean) / spread, labels, np.ones(len(table)), groups)
    if partly_labelled:
        threshold, margin = min(logit(labels.mean()), 0), 0.0
    else:
        threshold, margin = (0.0, 0.0) if out_of_fold is None else _limits(out_of_fold, labels)
    weights = fitted.weights / spread  # so that it takes the table as it comes
    return Detector(weights.tolist(), float(fitted.bias - weights @ mean - threshold), margin)


def _limits(logits: np.ndarray, labels: np.ndarray) -> tuple[float, float]:
    """The threshold, and a margin that most of the sentences above it clear with ease."""

    def f1(threshold: float) -> float:
        found = logits > threshold
        return 2 * (found & labels).sum() / (found.sum() + labels.sum())

    threshold = max((0.0, -0.25, 0.25, -0.5, 0.5, -0.75, -1.0), key=f1)
    above = logits[logits > threshold] - threshold
    return threshold, float(min(_MARGIN, np.median(above) / 2)) if len(above) else 0.0


def _tables(articles: Sequence[Sequence[str]], embedder: Embedder) -> list[dict[str, np.ndarray]]:
    encode = embedder.event_vectors if embedder.event_words else embedder.embed
    encode([text for texts in articles for text in texts])
    tables = [_table(texts, embedder.embed(texts)) for texts in articles]
    if embedder.event_words:
        for table, texts in zip(tables, articles, strict=True):
            table |= _event_table(embedder.event_vectors(texts))
    return tables


def _event_table(vectors: np.ndarray) -> dict[str, np.ndarray]:
    """A sentence far down is news if it tells again what the top of the article told."""
    similarity = vectors @ vectors[:_COMPARED].T
    np.fill_diagonal(similarity, 0)
    return {
        "event_of_the_lead": np.column_stack([similarity[:, 0], similarity[:, :3].max(axis=1)]),
        "event_of_others": np.column_stack([similarity.max(axis=1), similarity.mean(axis=1)]),
        "event_vector": vectors,
    }


def _table(texts: Sequence[str], vectors: np.ndarray) -> dict[str, np.ndarray]:
    """Blocks of columns, each with a row for each sentence."""
    size, cues = len(texts), wording.cues(texts)
    places, words = np.arange(size), np.array([len(text.split()) for text in texts])
    similarity = vectors @ vectors[:_COMPARED].T
    np.fill_diagonal(similarity, 0)
    is_full = (words >= _FULL_WORDS) & cues["full_stop"]
    full_before, lead = np.cumsum(is_full) - is_full, int(np.argmax(is_full[:_COMPARED]))
    # The top of an article shows whether it is news at all.
    top = [cues[name][:3].any() for name in _OF_THE_ARTICLE]
    blocks: dict[str, list] = {
        "place": [
            *(places == n for n in range(_LEAD)),
            np.log1p(places),
            places / size,
            np.full(size, np.log(size)),
        ],
        "form": [
            np.log1p(words),
            words < 6,
            [any(quote in text for quote in '"“«') for text in texts],
        ],
        "similarity": [
            similarity.max(axis=1),
            similarity.mean(axis=1),
            vectors @ vectors[:3].mean(axis=0),
        ],
        "vector": [vectors],
        "place_in_the_body": [*(full_before == n for n in range(_FULL_LEAD)), places == lead],
        "similarity_to_the_lead": [
            similarity[:, 0],
            similarity[:, lead],
            np.tril(similarity).max(axis=1),
        ],
        "article": [np.full(size, each) for each in top],
        "wording": [cues["weekday"] & cues["past"], *cues.values()],
    }
    return {name: np.column_stack(columns).astype(float) for name, columns in blocks.items()}
