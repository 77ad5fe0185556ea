"""What a model attended to, as weights on the sentences and words of the user's text."""

import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
import torch

from factloom.datasets.records import RelationExample
from factloom.learning.vocabulary import Vocabulary
from factloom.relations.bags import Bags, mark

_WORD = re.compile(r"\w+|[^\w\s]")


class Attended(NamedTuple):
    """How each relation but NA spreads its attention over one input."""

    logits: np.ndarray  # (relations,)
    rows: np.ndarray  # the sentences that were read
    sentences: np.ndarray  # (relations, sentences)
    tokens: list[np.ndarray] | None = None  # each (relations, tokens of the marked sentence)
    padding: np.ndarray | None = None  # (relations,)


def deciding(readings: Sequence[Attended], column: int) -> Attended:
    """The input that gave a relation its score."""
    return max(readings, key=lambda reading: reading.logits[column])


def without_na(values: torch.Tensor) -> np.ndarray:
    """The values of a batch's one bag, without NA's row."""
    return values[0, 1:].double().cpu().numpy()


def quoted(mention: RelationExample, weight: float, words: Sequence[dict] = ()) -> dict[str, Any]:
    """One sentence of a fact's evidence, as prediction files have it."""
    return {
        "text": mention.text,
        "line": mention.line,
        "head_pos": [mention.head_start, mention.head_end],
        "tail_pos": [mention.tail_start, mention.tail_end],
        "weight": weight,
        "words": list(words),
    }


class Attending(Protocol):
    vocabulary: Vocabulary

    def gather(self, mentions: Iterable[RelationExample]) -> Bags: ...

    def readings(self, bags: Bags, order: np.ndarray) -> list[np.ndarray]: ...

    def attend(self, bags: Bags, rows: np.ndarray) -> Attended: ...


class Explainer:
    """Gives the evidence for the bags of some mentions."""

    def __init__(self, model: Attending, mentions: Sequence[RelationExample]) -> None:
        self.model, self.mentions = model, mentions
        self.bags = model.gather(mentions)

    @torch.no_grad()
    def attend(self, bag: int) -> list[Attended]:
        readings = self.model.readings(self.bags, self.bags.members[bag])
        return [self.model.attend(self.bags, rows) for rows in readings]

    def sentences(self, readings: list[Attended], column: int) -> list[dict[str, Any]]:
        """The sentences that gave a relation its score, the most attended first."""
        best = deciding(readings, column)
        found = []
        for n in np.argsort(-best.sentences[column], kind="stable"):
            mention = self.mentions[best.rows[n]]
            words = self._words(mention, best.tokens[n][column]) if best.tokens else []
            found.append(quoted(mention, float(best.sentences[column, n]), words))
        return found

    def _words(self, mention: RelationExample, weights: np.ndarray) -> list[dict[str, Any]]:
        ((ids, offsets),) = self.model.vocabulary.encode_with_offsets([mention.text])
        sources = np.array(mark(list(range(len(ids))), offsets, mention, [-1] * 4))
        spans = [match.span() for match in _WORD.finditer(mention.text)]
        # By a token's last character, since some tokenisers start a token at the space before it.
        lasts = [end - 1 for _, end in offsets]
        owners = np.searchsorted([start for start, _ in spans], lasts, side="right") - 1
        totals = np.bincount(owners.clip(min=0), weights[sources >= 0], len(spans))
        return [
            {"word": mention.text[start:end], "pos": [start, end], "weight": float(total)}
            for (start, end), total in zip(spans, totals, strict=False)
        ]
