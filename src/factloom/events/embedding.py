"""A frozen encoder's vectors of sentences and word pieces, and the matches between pieces.

Two reports of one event share a word for it, such as `blast` and `explosion`, while all the
sentences of an article share its names. So a match counts as far as its words name an event.
"""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import torch
from scipy.special import expit
from torch import Tensor, nn
from torch.nn.functional import normalize

from factloom.events.context import Columns, in_context, unit_rows
from factloom.events.regression import Regression
from factloom.events.tools import EmbeddingCache
from factloom.learning.batching import Example, by_token_budget
from factloom.learning.encoder import Encoder
from factloom.learning.network import Network, infer
from factloom.learning.runtime import Runtime
from factloom.learning.vocabulary import Vocabulary

_LONGEST = 128  # tokens, as the sentence encoders were trained
_MOST_KEPT = 10_000  # sentences whose pieces are kept, at about 50 kB each
_AT_ONCE = 1_000  # sentences whose pieces are made at a time


class _Mean(nn.Module):
    def forward(self, hidden: Tensor, sentences: Sequence[Example]) -> Tensor:
        return normalize(hidden.sum(dim=1), dim=-1)


class Embedder:
    # The log-odds that a word piece names an event. Some models of formats up to 5 have none.
    event_words: Regression | None = None

    def __init__(
        self, encoder: Encoder, vocabulary: Vocabulary, runtime: Runtime, known: EmbeddingCache
    ) -> None:
        self.encoder, self.vocabulary, self._runtime = encoder, vocabulary, runtime
        self._known = known

    def embed(self, texts: Sequence[str]) -> np.ndarray:
        """(texts, width) unit vectors. A text that is known is not encoded again."""
        known = self._known.sentences
        if new := [text for text in dict.fromkeys(texts) if text not in known]:
            network, example = Network(self.encoder, _Mean()), self._examples(new)
            known |= zip(new, infer(network, len(new), example, self._runtime), strict=True)
        return np.array([known[text] for text in texts]).reshape(-1, self.encoder.width)

    def pieces(self, texts: Sequence[str]) -> list[np.ndarray]:
        """For each text, (word pieces, width) unit vectors: how each differs from their mean."""
        known = self._known.pieces
        found = {text: known[text] for text in texts if text in known}
        if new := [text for text in dict.fromkeys(texts) if text not in found]:
            examples = list(map(self._examples(new), range(len(new))))
            for group in by_token_budget(examples, self._runtime.batch_tokens):
                with torch.no_grad(), self._runtime.autocast():
                    hidden = self.encoder.eval()([examples[n] for n in group])
                means = _Mean()(hidden, examples).cpu().numpy()
                for n, outputs, mean in zip(group, hidden, means, strict=True):
                    own = outputs[1 : max(len(examples[n]) - 1, 2)]  # [SEP], if there is no word
                    found[new[n]] = normalize(own - own.mean(dim=0), dim=-1).cpu().numpy()
                    self._known.sentences.setdefault(new[n], mean)
            if len(known) > _MOST_KEPT:
                known.clear()
            known |= found
        return [found[text] for text in texts]

    def event_vectors(self, texts: Sequence[str]) -> np.ndarray:
        """(texts, width) unit vectors of what happens in each, whoever takes part.

        Each is the mean of the text's pieces, weighted by how likely they are to name an event.
        """
        assert self.event_words
        known, shared = self._known.events, unit_rows(np.array(self.event_words.weights))
        new = [text for text in dict.fromkeys(texts) if text not in known]
        for some in (new[n : n + _AT_ONCE] for n in range(0, len(new), _AT_ONCE)):
            for text, pieces in zip(some, self.pieces(some), strict=True):
                total = expit(self.event_words.logits(pieces)) @ pieces
                # All event words point along the regression's weights, which tells none apart.
                known[text] = unit_rows(total - (total @ shared) * shared).astype(np.float32)
        return np.array([known[text] for text in texts]).reshape(-1, self.encoder.width)

    def _examples(self, texts: Sequence[str]) -> Callable[[int], Example]:
        special, encoded = self.vocabulary.special, self.vocabulary.encode(texts)
        limit = min(_LONGEST, self.encoder.longest or _LONGEST) - 2

        def example(n: int) -> Example:
            ids = np.array([special.start, *encoded[n][:limit], special.separator])
            return Example(ids, np.arange(len(ids)), np.zeros_like(ids), len(ids))

        return example


PIECE_COLUMNS = 9

# Model-written sentences, with their event words between stars.
_EXAMPLES = Path(__file__).with_name("event_words.txt")
_C = 3
_SHARPNESS = 6  # of the soft maximum over pairs of word pieces


def fit_event_words(embedder: Embedder) -> Regression:
    """The log-odds that a word piece names an event, from its vector."""
    lines = [line.split("*") for line in _EXAMPLES.read_text(encoding="utf-8").splitlines()]
    texts, labels = ["".join(parts) for parts in lines], []
    pieces, encoded = embedder.pieces(texts), embedder.vocabulary.encode_with_offsets(texts)
    for parts, vectors, (_, offsets) in zip(lines, pieces, encoded, strict=True):
        starred = [n % 2 for n, part in enumerate(parts) for _ in part]
        labels += [starred[end - 1] for _, end in offsets[: len(vectors)]]
    return Regression.fit(np.concatenate(pieces), np.array(labels), _C)


class Matches(NamedTuple):
    """Of one article. A match is a cosine, and its event match is less for other kinds of word."""

    starts: np.ndarray  # (sentences,) the first piece of each
    weights: np.ndarray  # (pieces,) the probability of naming an event
    best: np.ndarray  # (pieces, sentences) the best match in each sentence
    best_event: np.ndarray  # (pieces, sentences) and the best event match
    soft: np.ndarray  # (sentences, sentences) a soft maximum of the event matches

    @classmethod
    def of(cls, pieces: Sequence[np.ndarray], event_words: Regression) -> Self:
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
