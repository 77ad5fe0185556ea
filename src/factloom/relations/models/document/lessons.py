"""Windows with what they should give, and the loss on them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from factloom.datasets.labelled import LabelledText
from factloom.learning.network import Network
from factloom.learning.vocabulary import Vocabulary
from factloom.relations.models.document.windows import (
    Mentions,
    Window,
    mentions_in,
    tokenise,
    windows_of,
)

UNTAGGED = -100
_DISTANT_SHARE = 0.9  # rows are labelled from known facts, and no list of those is complete


@dataclass(frozen=True, kw_only=True)
class Lesson(Window):
    mentions: Mentions
    tags: np.ndarray
    facts: np.ndarray  # (facts, 3): head, tail and relation
    judged: np.ndarray  # (entities, entities)
    shares: np.ndarray  # (relations,): the chance that a true fact is among `facts`


class DocumentNetwork(Network):
    def read(self, windows: Sequence[Window]) -> list[Tensor]:
        """Each window's outputs, as (tokens, width)."""
        shapes = torch.as_tensor(np.concatenate([window.shapes for window in windows]))
        added = functional.embedding(shapes.to(self.head.shapes.device), self.head.shapes)
        hidden = self.encoder(windows, added)
        return [own[: len(window)] for own, window in zip(hidden, windows, strict=True)]

    def tags(self, hidden: Tensor, window: Window) -> Tensor:
        ids, shapes = (
            torch.as_tensor(a, device=hidden.device) for a in (window.ids, window.shapes)
        )
        return self.head.tags(hidden, self.encoder.transformer.get_input_embeddings()(ids), shapes)

    def forward(self, examples: Sequence[Any]) -> Tensor:
        """The loss of each lesson, since their logits have no common shape."""
        outputs = self.read(examples)
        with torch.autocast(outputs[0].device.type, enabled=False):
            return torch.stack(list(map(self._loss, outputs, examples)))

    def _loss(self, hidden: Tensor, lesson: Lesson) -> Tensor:
        tags, facts, judged, shares = (
            torch.as_tensor(part, device=hidden.device)
            for part in (lesson.tags, lesson.facts, lesson.judged, lesson.shares)
        )
        loss = functional.cross_entropy(self.tags(hidden, lesson), tags, reduction="sum")
        if len(judged) < 2:
            return loss
        logits = self.head.pairs(hidden, lesson.mentions).logits
        # An unlisted fact is false, or true and missed (Elkan and Noto 2008). So where few are
        # listed, it costs little to be sure of one that is not.
        missed = 1 - shares + shares * (-logits).sigmoid()
        costs = -missed.clamp(min=1e-12).log() * judged[..., None]
        where = tuple(facts.T)
        return loss + costs.index_put(where, -functional.logsigmoid(logits[where])).sum()


def lessons_of(
    text: LabelledText,
    vocabulary: Vocabulary,
    relations: Sequence[str],
    types: Sequence[str],
    max_length: int,
) -> Iterator[Lesson]:
    tokens = tokenise(text.sentences, vocabulary)
    spans = tokens.spans(text.places)
    tags = np.full(len(tokens.ids), 0 if text.marks_every_entity else UNTAGGED)
    for n in np.argsort(np.diff(spans)[:, 0], kind="stable") if text.marks_every_entity else ():
        begins = 1 + 2 * types.index(text.places[n].type)  # of two that overlap, the longer wins
        tags[slice(*spans[n])] = begins + (np.arange(*spans[n]) > spans[n, 0])
    shares = np.full(len(relations), 1 if text.pairs is None else _DISTANT_SHARE, np.float32)
    if text.shares is not None:
        shares[:] = [text.shares.get(relation, 0) for relation in relations]
    for window in windows_of(tokens, vocabulary.special, max_length):
        mentions = mentions_in(window, text.places, spans)
        own = {entity: n for n, entity in enumerate(mentions.entities.tolist())}
        facts = [
            (own[head], own[tail], relations.index(relation))
            for head, relation, tail in text.facts
            if head in own and tail in own and head != tail
        ]
        judged = np.full((len(own), len(own)), text.pairs is None)
        for head, tail in text.pairs or ():
            if head in own and tail in own:
                judged[own[head], own[tail]] = True
        yield Lesson(
            **vars(replace(window, target=np.zeros(0))),
            mentions=mentions,
            tags=np.r_[UNTAGGED, tags[window.first :][: len(window) - 2], UNTAGGED],
            facts=np.array(facts, int).reshape(-1, 3),
            judged=judged & ~np.eye(len(own), dtype=bool),
            shares=shares,
        )
