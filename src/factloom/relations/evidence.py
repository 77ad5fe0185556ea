"""What a model attended to, as weights on the sentences and words of the user's text."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import torch

from factloom.console import progress
from factloom.corpus.records import Mention
from factloom.relations.bags import Bags, gather, mark
from factloom.relations.passages import shown
from factloom.relations.predictions import Scores, to_records
from factloom.relations.rivals.model import SentenceNetwork

if TYPE_CHECKING:
    from factloom.relations.predictor import RelationPredictor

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


@torch.no_grad()
def attend(model: RelationPredictor, bags: Bags, rows: np.ndarray) -> Attended:
    network, settings = model.network.eval(), model.settings
    hide_names = settings.mask_names == 1
    example: Any = model.example(bags, rows, hide_names)
    if isinstance(network, SentenceNetwork):
        grouped = network.by_bag(network.read(example.sentences())[0], [example])
        aggregation = network.head.aggregation
        return Attended(_plain(aggregation(*grouped)), rows, _plain(aggregation.weights(*grouped)))
    hidden = network.encoder([example])
    logits = _plain(network.head(hidden, [example]))
    if settings.summary == "cls":
        return Attended(logits, rows, np.full((len(logits), len(rows)), 1 / len(rows)))
    attention = _plain(network.head.attention(hidden, [example]))
    tokens, start = [], 1
    for row in rows:
        _, places = shown(bags.sentences[row], model.vocabulary.special, settings, hide_names)
        tokens.append(np.zeros((len(logits), len(bags.sentences[row]))))
        tokens[-1][:, places] = attention[:, start : start + len(places)]
        start += len(places) + settings.separators
    sentences = np.stack([each.sum(axis=1) for each in tokens], axis=1)
    return Attended(logits, rows, sentences, tokens, attention[:, example.visible :].sum(axis=1))


def _plain(values: torch.Tensor) -> np.ndarray:
    return values[0, 1:].double().cpu().numpy()


class Witness:
    """Gives the evidence for the bags of some mentions."""

    def __init__(self, model: RelationPredictor, mentions: Sequence[Mention]) -> None:
        self.model, self.mentions = model, mentions
        self.bags = gather(mentions, model.vocabulary)

    def attend(self, bag: int) -> list[Attended]:
        readings = self.model.readings(self.bags, self.bags.members[bag])
        return [attend(self.model, self.bags, rows) for rows in readings]

    def sentences(self, readings: list[Attended], column: int) -> list[dict[str, Any]]:
        """The sentences that gave a relation its score, the most attended first."""
        best = deciding(readings, column)
        found = []
        for n in np.argsort(-best.sentences[column], kind="stable"):
            mention = self.mentions[best.rows[n]]
            found.append(
                {
                    "text": mention.text,
                    "line": mention.line,
                    "head_pos": [mention.head_start, mention.head_end],
                    "tail_pos": [mention.tail_start, mention.tail_end],
                    "weight": float(best.sentences[column, n]),
                    "words": self._words(mention, best.tokens[n][column]) if best.tokens else [],
                }
            )
        return found

    def _words(self, mention: Mention, weights: np.ndarray) -> list[dict[str, Any]]:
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


def with_evidence(witness: Witness, scores: Scores) -> Iterator[dict[str, Any]]:
    """Predictions with evidence for each relation above the threshold, or else for the best."""
    threshold = witness.model.settings.threshold
    records = progress(to_records(scores), "evidence", "bags", total=len(scores.pairs), leave=False)
    for bag, (record, values) in enumerate(zip(records, scores.values, strict=True)):
        columns = np.flatnonzero((values > threshold) | (values == values.max()))
        readings = witness.attend(bag)
        evidence = {scores.relations[n]: witness.sentences(readings, n) for n in columns.tolist()}
        yield record | {"evidence": evidence}
