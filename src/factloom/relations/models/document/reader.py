"""One pass of the encoder over a text, from which its entities and its facts are both read."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from factloom.datasets.labelled import STATUSES, MentionSpan
from factloom.relations.models.document.loss import REFERENCE, DocumentNetwork
from factloom.relations.models.document.network import MentionBatch, StatementHead
from factloom.relations.models.document.windows import (
    REST_OF_WORD,
    Tokens,
    Window,
    WindowMentions,
    mentions_in,
)

# The logit of 0.9. A sentence that only mentions a known link again scores over 0.5, and its
# status, which would count as much as the others, is a guess.
_SURE = 2.2

NO_STATUS = -1


class Support(NamedTuple):
    """Two mentions that state a fact."""

    head: MentionSpan
    tail: MentionSpan
    status: str | None


@dataclass(frozen=True)
class WindowScores:
    pairs: np.ndarray  # (pairs, 2): the head and the tail entity
    scores: np.ndarray  # (pairs, relations)
    mentions: list[tuple[MentionSpan, MentionSpan]]  # the mention pairs that were scored
    rows: np.ndarray  # each mention pair's row of `pairs`
    logits: np.ndarray  # (mention pairs, relations)
    statuses: np.ndarray | None  # (mention pairs, relations): indices of STATUSES, or NO_STATUS
    vectors: Tensor | None = None  # (mention pairs, width): what the logits were read from

    def support(self, row: int, column: int) -> list[Support]:
        """The mention pair that decided a score, and others that surely state it."""
        own = np.flatnonzero(self.rows == row)
        found: dict[tuple[int, int], Support] = {}
        for n in own[np.argsort(-self.logits[own, column], kind="stable")]:
            head, tail = self.mentions[n]
            if not found or (head.sentence == tail.sentence and self.logits[n, column] > _SURE):
                index = NO_STATUS if self.statuses is None else self.statuses[n, column]
                status = None if index == NO_STATUS else STATUSES[index]
                found.setdefault((head.sentence, tail.sentence), Support(head, tail, status))
        return list(found.values())


@dataclass(frozen=True)
class EncodedText:
    network: DocumentNetwork
    types: Sequence[str]
    statuses: Sequence[str] | None  # those that the model was taught
    without_status: np.ndarray  # (relations,): whether the model knows no status of each
    tokens: Tokens
    windows: list[Window]
    outputs: list[tuple[Tensor, np.ndarray]]  # each window's token vectors, and its tags' chances

    def names(self) -> list[MentionSpan]:
        """The tagged names and values, in order. They have a type, and no entity yet."""
        return [mention for mention in self._tagged() if not mention.is_reference]

    def _tagged(self) -> Iterator[MentionSpan]:
        """A word follows its first piece, so no name starts or ends inside one."""
        tokens, chances = self.tokens, self._tag_chances()
        for sentence in range(len(tokens.firsts) - 1) if self.types else ():
            first, last = tokens.firsts[sentence : sentence + 2]
            words = first + np.flatnonzero(tokens.shapes[first:last] != REST_OF_WORD)
            own = chances[words]
            is_inside = own[:, 0] < 0.5
            continues = is_inside & (own[:, 2::2].sum(1) > own[:, 1::2].sum(1))
            continues &= np.r_[False, is_inside[:-1]]
            stops = np.r_[np.flatnonzero(~continues), len(words)]
            for start in np.flatnonzero(is_inside & ~continues):
                end = stops[stops.searchsorted(start, "right")]
                votes = own[start:end, 1:].reshape(end - start, -1, 2).sum((0, 2))
                kind, after = self.types[votes.argmax()], words[end] if end < len(words) else last
                span = tokens.offsets[words[start], 0], tokens.offsets[after - 1, 1]
                yield MentionSpan(sentence, int(span[0]), int(span[1]), -1, kind, kind == REFERENCE)

    def _tag_chances(self) -> np.ndarray:
        """(tokens, tags). Where windows overlap, each token takes the nearer one."""
        chances, done = np.zeros((len(self.tokens.ids), 1 + 2 * len(self.types))), 0
        for window, (_, own) in zip(self.windows, self.outputs, strict=True):
            start, done = (window.first + done) // 2, window.first + len(own)
            chances[start:done] = own[start - window.first :]
        return chances

    def scores(self, mentions: Sequence[MentionSpan]) -> Iterator[WindowScores]:
        """Every pair of entities that share a window. `mentions` are names and their references."""
        by_statement = isinstance(self.network.head, StatementHead)
        spans = self.tokens.spans(mentions)
        for window, (tokens, _) in zip(self.windows, self.outputs, strict=True):
            inside = mentions_in(window, mentions, spans, whole_sentences=by_statement)
            if len(inside.entities) > 1:
                yield self._window_scores(tokens, inside, mentions)

    @torch.no_grad()
    def references(self, names: Sequence[MentionSpan]) -> list[MentionSpan]:
        """The pronouns and the like that more likely than not mean one of the named entities."""
        if not names or REFERENCE not in self.types:
            return []
        by_sentence: dict[int, list[MentionSpan]] = {}
        for name in names:
            by_sentence.setdefault(name.sentence, []).append(name)
        unresolved = [
            mention._replace(entity=0)  # which only has to differ from padding
            for mention in self._tagged()
            if mention.is_reference
            and all(
                mention.end <= name.start or name.end <= mention.start
                for name in by_sentence.get(mention.sentence, ())
            )
        ]
        mentions = [*names, *unresolved]
        spans = self.tokens.spans(mentions)
        resolved: dict[int, MentionSpan] = {}
        for window, (tokens, _) in zip(self.windows, self.outputs, strict=True):
            inside = mentions_in(window, mentions, spans, whole_sentences=False)
            if not inside.is_reference.any():
                continue
            batch = MentionBatch.of([inside], [len(window)], tokens.device)
            chances = self.network.head.antecedents(tokens, batch)[0].exp().cpu().numpy()
            by_entity = chances @ np.eye(len(inside.entities))[inside.owners]
            for n in np.flatnonzero(inside.is_reference & (by_entity.max(1) > 0.5)):
                entity = int(inside.entities[by_entity[n].argmax()])
                # The earlier of two overlapping windows has seen more of what came before.
                at = inside.indices[n]
                resolved.setdefault(at, mentions[at]._replace(entity=entity))
        return list(resolved.values())

    @torch.no_grad()
    def _window_scores(
        self, tokens: Tensor, inside: WindowMentions, mentions: Sequence[MentionSpan]
    ) -> WindowScores:
        head, statuses = self.network.head, None
        batch = MentionBatch.of([inside], [tokens.shape[1]], tokens.device)
        vectors = head.pair_vectors(tokens, batch)
        logits = head.classifier(vectors).cpu().numpy()
        pairs, rows = np.unique(inside.owners[inside.pairs], axis=0, return_inverse=True)
        if isinstance(head, StatementHead):
            best = np.full((len(pairs), logits.shape[1]), -np.inf)
            np.maximum.at(best, rows, logits)
        else:
            best = head.entity_logits(vectors, batch)[0].cpu().numpy()[tuple(pairs.T)]
        if self.statuses:
            is_taught = np.isin(STATUSES, self.statuses)
            chances = head.statuses(vectors).cpu().numpy()
            statuses = np.where(is_taught, chances, -np.inf).argmax(-1)
            statuses[:, self.without_status] = NO_STATUS
        ends = [(mentions[a], mentions[b]) for a, b in inside.indices[inside.pairs].tolist()]
        # In double precision, or confident scores would all round to 1 and tie.
        scores = torch.from_numpy(best).double().sigmoid().numpy()
        return WindowScores(inside.entities[pairs], scores, ends, rows, logits, statuses, vectors)
