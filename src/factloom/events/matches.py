"""How well the words of two sentences match, where a word counts as far as it names an event.

Two reports of one event share a word for it, such as `blast` and `explosion`, while all the
sentences of an article share its names.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit

from factloom.events.context import Columns, in_context
from factloom.events.embedding import Embedder
from factloom.events.linear import Linear

PIECE_COLUMNS = 9

# Model-written sentences, with their event words between stars.
_EXAMPLES = Path(__file__).with_name("event_words.txt")
_FREEDOM = 3
_SHARPNESS = 6  # of the soft maximum over pairs of word pieces


def fit_event_words(embedder: Embedder) -> Linear:
    """The log-odds that a word piece names an event, from its vector."""
    lines = [line.split("*") for line in _EXAMPLES.read_text(encoding="utf-8").splitlines()]
    texts, labels = ["".join(parts) for parts in lines], []
    pieces, encoded = embedder.pieces(texts), embedder.vocabulary.encode_with_offsets(texts)
    for parts, vectors, (_, offsets) in zip(lines, pieces, encoded, strict=True):
        starred = [n % 2 for n, part in enumerate(parts) for _ in part]
        labels += [starred[end - 1] for _, end in offsets[: len(vectors)]]
    return Linear.fit(np.concatenate(pieces), np.array(labels), _FREEDOM)


class Matches(NamedTuple):
    """Of one article. A match is a cosine, and its event match is less for other kinds of word."""

    starts: np.ndarray  # (sentences,) the first piece of each
    weights: np.ndarray  # (pieces,) the probability of naming an event
    best: np.ndarray  # (pieces, sentences) the best match in each sentence
    best_event: np.ndarray  # (pieces, sentences) and the best event match
    soft: np.ndarray  # (sentences, sentences) a soft maximum of the event matches

    @classmethod
    def of(cls, pieces: Sequence[np.ndarray], event_words: Linear) -> Self:
        vectors, starts = np.concatenate(pieces), np.cumsum([0, *map(len, pieces[:-1])])
        weights = expit(event_words.logits(vectors)).astype(np.float32)
        best, best_event, soft = [], [], []
        for own, own_weights in zip(pieces, np.split(weights, starts[1:]), strict=True):
            cosines = (own @ vectors.T).clip(min=0)
            best.append(cosines.max(axis=0))
            best_event.append((cosines * np.sqrt(own_weights)[:, None]).max(axis=0))
            sums = own_weights @ np.exp(_SHARPNESS * cosines) * weights
            soft.append(np.log(np.add.reduceat(sums, starts) + 1e-3))
        return cls(starts, weights, np.transpose(best), np.transpose(best_event), np.array(soft))

    def of_pieces(self, own: int, other: int) -> np.ndarray:
        """(pieces, PIECE_COLUMNS): how each matches in another sentence, and in all the rest."""
        rows = slice(*np.append(self.starts, len(self.weights))[own : own + 2])
        weights, best = self.weights[rows], np.delete(self.best[rows], own, axis=1)
        events = self.best_event[rows] * np.sqrt(weights)[:, None]
        elsewhere = np.delete(events, [own, other], axis=1)
        columns = [
            weights,
            self.best[rows, other],
            best.mean(axis=1),
            best[:, 0],  # with the lead
            events[:, other],
            elsewhere.sum(axis=1) / max(elsewhere.shape[1], 1),
            elsewhere.max(axis=1, initial=0),
            np.full(len(weights), own > other),
            np.log1p(np.arange(len(weights))),
        ]
        return np.transpose(columns)

    def columns(self) -> Columns:
        starts, weights = self.starts, self.weights[:, None]
        first, second = np.triu_indices(len(starts), 1)
        totals = np.add.reduceat(weights, starts)  # (sentences, 1)
        found = np.add.reduceat(self.best_event * weights, starts) / (totals + 1e-6)
        closest = np.maximum.reduceat(self.best_event * np.sqrt(weights), starts)
        return {
            **in_context("matches", closest),
            "matches.soft": self.soft[first, second],
            "matches.of_the_earlier": found[first, second],
            "matches.of_the_later": found[second, first],
            "matches.earlier_event_words": np.log(totals[first, 0] + 0.1),
            "matches.later_event_words": np.log(totals[second, 0] + 0.1),
        }
