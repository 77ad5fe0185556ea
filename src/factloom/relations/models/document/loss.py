"""Windows with their labels, and the loss on them."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from factloom.datasets.labelled import STATUSES, LabelledText, Statement
from factloom.learning.network import Network
from factloom.learning.vocabulary import Vocabulary
from factloom.relations.models.document.network import MentionBatch, StatementHead
from factloom.relations.models.document.windows import (
    Window,
    WindowMentions,
    mentions_in,
    tokenise,
    windows_of,
)

UNLABELLED = -100  # which cross-entropy ignores
REFERENCE = "REFERENCE"  # the tagger's type for a pronoun, or a phrase such as "the firm"

_DISTANT_RECALL = 0.9  # rows are labelled from known facts, and no list of those is complete
# Where one sentence is labelled with a fact, another that repeats it may have been overlooked.
_REPEAT_WEIGHT = 0.3
_CACHE_BYTES = 2**30  # about 700,000 tokens of the starter


@dataclass(frozen=True, kw_only=True)
class TrainingWindow(Window):
    mentions: WindowMentions
    tags: np.ndarray
    facts: np.ndarray  # (facts, 3): head, tail and relation
    judged: np.ndarray  # (entities, entities)
    label_recall: np.ndarray  # (relations,): the chance that a true fact is among `facts`
    # (rows, 4): a mention pair, a relation, a status, and a bag. One pair of each bag states it.
    statements: np.ndarray
    discounts: np.ndarray  # (rows, 3): a mention pair, a relation, and its weight as a negative


def training_windows(
    text: LabelledText,
    vocabulary: Vocabulary,
    relations: Sequence[str],
    types: Sequence[str],
    max_length: int,
    *,
    by_statement: bool,
) -> Iterator[TrainingWindow]:
    tokens = tokenise(text.sentences, vocabulary)
    spans = tokens.spans(text.mentions)
    tags = np.full(len(tokens.ids), 0 if text.marks_every_entity else UNLABELLED)
    for n in np.argsort(np.diff(spans)[:, 0], kind="stable") if text.marks_every_entity else ():
        mention = text.mentions[n]  # of two that overlap, the longer wins
        begins = 1 + 2 * types.index(REFERENCE if mention.is_reference else mention.type)
        tags[slice(*spans[n])] = begins + (np.arange(*spans[n]) > spans[n, 0])
    recall = np.full(len(relations), 1 if text.pairs is None else _DISTANT_RECALL, np.float32)
    if text.label_recall is not None:
        recall[:] = [text.label_recall.get(relation, 0) for relation in relations]
    for window in windows_of(tokens, vocabulary.special, max_length):
        mentions = mentions_in(window, text.mentions, spans, whole_sentences=by_statement)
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
        statements, discounts = _mention_labels(text, mentions, relations)
        yield TrainingWindow(
            **vars(replace(window, target=np.zeros(0))),
            mentions=mentions,
            tags=np.r_[UNLABELLED, tags[window.first :][: len(window) - 2], UNLABELLED],
            facts=np.array(facts, int).reshape(-1, 3),
            judged=judged & ~np.eye(len(own), dtype=bool),
            label_recall=recall,
            statements=statements,
            discounts=discounts,
        )


def _mention_labels(
    text: LabelledText, mentions: WindowMentions, relations: Sequence[str]
) -> tuple[np.ndarray, np.ndarray]:
    """A window's `statements` and `discounts`."""
    heads, tails = mentions.entities[mentions.owners[mentions.pairs]].T
    sentences = mentions.sentences[mentions.pairs]  # (pairs, 2)
    stated = defaultdict(list)
    for statement in text.statements:
        stated[statement[:3]].append(statement)
    rows: list[tuple[Any, int, int, int]] = []
    weights: dict[tuple[Any, int], float] = {}
    for fact in dict.fromkeys([*text.doubtful, *text.facts]):
        if fact[1] not in relations:
            continue
        relation, pairs = (
            relations.index(fact[1]),
            np.flatnonzero((heads == fact[0]) & (tails == fact[2])),
        )
        is_doubtful = fact in text.doubtful
        weights |= {(pair, relation): 0 if is_doubtful else _REPEAT_WEIGHT for pair in pairs}
        for statement in stated[fact] or [Statement(*fact, None, None)] * (fact in text.facts):
            inside = sentences[pairs] == statement.sentence
            near = pairs if statement.sentence is None else pairs[inside.any(1)]
            weights |= {(pair, relation): 0 for pair in near}
            bag = pairs[inside.all(1)] if inside.all(1).any() else near
            status = STATUSES.index(statement.status) if statement.status else UNLABELLED
            rows += [(pair, relation, status, len(rows)) for pair in bag]
    discounts = [(*cell, weight) for cell, weight in weights.items()]
    return np.array(rows, int).reshape(-1, 4), np.array(discounts, np.float32).reshape(-1, 3)


class OutputCache:
    """A frozen encoder's outputs, so that it reads each window once and not once an epoch."""

    def __init__(self, device: torch.device) -> None:
        self._device, self._free = device, _CACHE_BYTES
        self._outputs: dict[bytes, Tensor] = {}

    def read(self, windows: Sequence[Window], encode: Callable[[list[Window]], Tensor]) -> Tensor:
        """(windows, longest, width). Those that no longer fit the cache are encoded each time."""
        keys = [window.ids.tobytes() + window.shapes.tobytes() for window in windows]
        new = {key: w for key, w in zip(keys, windows, strict=True) if key not in self._outputs}
        outputs = {key: self._outputs[key] for key in keys if key not in new}
        for key, hidden in zip(new, encode(list(new.values())) if new else (), strict=True):
            outputs[key] = hidden[: len(new[key])].to("cpu", torch.float16)
            if outputs[key].nbytes <= self._free:
                self._outputs[key] = outputs[key]
                self._free -= outputs[key].nbytes
        padded = pad_sequence([outputs[key] for key in keys], batch_first=True)
        return padded.to(self._device, torch.float32)


class DocumentNetwork(Network):
    cache: OutputCache | None = None  # set while a head is trained on a frozen encoder

    def encode(self, windows: Sequence[Window]) -> tuple[Tensor, Tensor]:
        """The encoder's outputs and the tags' logits, each as (windows, longest, n)."""
        hidden = self.cache.read(windows, self._hidden) if self.cache else self._hidden(windows)
        ids, shapes = (self._padded(windows, part, 0) for part in ("ids", "shapes"))
        with torch.autocast(hidden.device.type, enabled=False):
            words = self.encoder.transformer.get_input_embeddings()(ids)
            return hidden, self.head.tags(hidden, words, shapes)

    def _hidden(self, windows: Sequence[Window]) -> Tensor:
        in_a_row = np.concatenate([window.shapes for window in windows])
        added = functional.one_hot(self._tensor(in_a_row), len(self.head.shapes)).float()
        return self.encoder(windows, (added[..., None] * self.head.shapes).sum(1))

    def forward(self, examples: Sequence[Any]) -> Tensor:
        """The summed loss of the training windows, since their logits have no common shape."""
        hidden, tags = self.encode(examples)
        with torch.autocast(hidden.device.type, enabled=False):
            wanted = self._padded(examples, "tags", UNLABELLED)
            loss = functional.cross_entropy(tags.flatten(0, 1), wanted.flatten(), reduction="sum")
            mentions = [example.mentions for example in examples]
            batch = MentionBatch.of(mentions, list(map(len, examples)), hidden.device)
            tokens = self.head.token_vectors(hidden)
            vectors = self.head.pair_vectors(tokens, batch)
            if not isinstance(self.head, StatementHead):
                return loss + self._entity_loss(vectors, batch, examples)
            loss += self._statement_loss(vectors, examples)
            return loss + self._reference_loss(tokens, batch)

    def _entity_loss(
        self, vectors: Tensor, batch: MentionBatch, windows: Sequence[TrainingWindow]
    ) -> Tensor:
        logits = self.head.entity_logits(vectors, batch)
        judged = np.zeros(logits.shape[:3], bool)
        for n, window in enumerate(windows):
            judged[n, : len(window.judged), : len(window.judged)] = window.judged
        recall = self._tensor(np.stack([window.label_recall for window in windows]))
        costs = _negative_costs(logits, recall[:, None, None]) * self._tensor(judged)[..., None]
        facts = [np.insert(window.facts, 0, n, axis=1) for n, window in enumerate(windows)]
        where = tuple(self._tensor(np.concatenate(facts)).T)
        return costs.index_put(where, -functional.logsigmoid(logits[where])).sum()

    def _statement_loss(self, vectors: Tensor, windows: Sequence[TrainingWindow]) -> Tensor:
        weights, recall, statements, first_pair, first_row = [], [], [], 0, 0
        for window in windows:
            heads, tails = window.mentions.owners[window.mentions.pairs].T
            own = np.outer(window.judged[heads, tails], np.ones_like(window.label_recall))
            own[tuple(window.discounts[:, :2].T.astype(int))] *= window.discounts[:, 2]
            weights.append(own)
            recall.append(np.broadcast_to(window.label_recall, own.shape))
            statements.append(window.statements + np.array([first_pair, 0, 0, first_row]))
            first_pair, first_row = first_pair + len(own), first_row + len(window.statements)
        logits = self.head.classifier(vectors)
        costs = _negative_costs(logits, self._tensor(np.concatenate(recall)))
        loss = (costs * self._tensor(np.concatenate(weights))).sum()

        pairs, relations, statuses, bags = self._tensor(np.concatenate(statements)).T
        own_logits = logits[pairs, relations]
        # Within a bag, a pair is taught in proportion to how well it fits already.
        odds = own_logits.detach().clamp(-30, 30).exp()
        posterior = odds / torch.zeros_like(odds).index_add(0, bags, odds)[bags]
        rows = torch.arange(len(pairs), device=pairs.device)
        status_logits = self.head.statuses(vectors.index_select(0, pairs))[rows, relations]
        status_costs = functional.cross_entropy(status_logits, statuses, reduction="none")
        return loss + (posterior * (status_costs - functional.logsigmoid(own_logits))).sum()

    def _reference_loss(self, tokens: Tensor, batch: MentionBatch) -> Tensor:
        chances = self.head.antecedents(tokens, batch).exp()
        is_right = (batch.owners[:, :, None] == batch.owners[:, None]) & ~batch.is_reference[
            :, None
        ]
        right = torch.where(is_right.any(-1), (chances * is_right).sum(-1), 1 - chances.sum(-1))
        return -(right.clamp(min=1e-6).log() * batch.is_reference).sum()

    def _padded(self, windows: Sequence[Window], part: str, filler: int) -> Tensor:
        canvas = np.full((len(windows), max(map(len, windows))), filler)
        for row, window in zip(canvas, windows, strict=True):
            row[: len(window)] = getattr(window, part)
        return self._tensor(canvas)

    def _tensor(self, values: np.ndarray) -> Tensor:
        return torch.as_tensor(values, device=self.head.shapes.device)


def _negative_costs(logits: Tensor, recall: Tensor) -> Tensor:
    """An unlisted fact is false, or true and missed (Elkan and Noto 2008).

    So where few facts are listed, it costs little to be sure of one that is not.
    """
    return -(1 - recall + recall * (-logits).sigmoid()).clamp(min=1e-12).log()
