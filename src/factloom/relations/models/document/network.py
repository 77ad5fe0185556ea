"""The network that tags entities and scores all their pairs from one encoding of a window."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from factloom.datasets.labelled import STATUSES
from factloom.relations.models.document.windows import SHAPES, WindowMentions

_HEADS = 4
_PAIR_WIDTH = 512
_PATHS = 64
_DISTANCE_EDGES = (1, 2, 3, 4, 5, 7, 10, 15, 24, 40, 70, 130)  # in tokens
_BUCKETS = 2 * len(_DISTANCE_EDGES) + 1
_IMPOSSIBLE = -30.0  # a logit


class MentionBatch(NamedTuple):
    """The mentions and mention pairs of several windows, padded to the window with most."""

    spans: Tensor  # (windows, mentions, 2)
    sentences: Tensor  # (windows, mentions)
    owners: Tensor  # (windows, mentions): each one's entity, or -1 for padding
    is_reference: Tensor  # (windows, mentions)
    is_token: Tensor  # (windows, tokens)
    pairs: Tensor  # (windows, pairs, 2): rows of the mentions, with the windows laid end to end
    real_pairs: Tensor  # the indices in `pairs`, flattened, that are no padding

    @classmethod
    def of(
        cls, windows: Sequence[WindowMentions], lengths: Sequence[int], device: torch.device
    ) -> "MentionBatch":
        def padded(rows: Sequence[np.ndarray], filler: int = 0) -> np.ndarray:
            shape = (len(rows), max(1, *map(len, rows)), *rows[0].shape[1:])
            canvas = np.full(shape, filler, rows[0].dtype)
            for n, row in enumerate(rows):
                canvas[n, : len(row)] = row
            return canvas

        owners = padded([each.owners for each in windows], -1)
        first_rows = np.arange(len(windows))[:, None, None] * owners.shape[1]
        parts = (
            padded([each.spans for each in windows]),
            padded([each.sentences for each in windows]),
            owners,
            padded([each.is_reference for each in windows]),
            np.arange(max(lengths)) < np.array(lengths)[:, None],
            padded([each.pairs for each in windows]) + first_rows,
            np.flatnonzero(padded([np.ones(len(each.pairs), bool) for each in windows])),
        )
        return cls(*(torch.as_tensor(part, device=device) for part in parts))

    @property
    def ends(self) -> Tensor:
        """(2, real pairs): the rows of their head and tail mentions."""
        return self.pairs.flatten(0, 1)[self.real_pairs].T


def _bucket(distance: Tensor) -> Tensor:
    edges = torch.tensor(_DISTANCE_EDGES, device=distance.device)
    return distance.sign() * torch.bucketize(distance.abs(), edges, right=True) + len(edges)


def _offsets(batch: MentionBatch) -> Tensor:
    """(windows, mentions, tokens): 0 inside the mention, and negative before it."""
    steps = torch.arange(batch.is_token.shape[1], device=batch.spans.device)
    starts, ends = batch.spans[..., :1], batch.spans[..., 1:]
    return (steps - starts).clamp(max=0) + (steps - ends + 1).clamp(min=0)


def _rows(values: Tensor, rows: Tensor) -> Tensor:
    """Index the first two dimensions as one."""
    return values.flatten(0, 1).index_select(0, rows)


class PairHead(nn.Module):
    """Tags the tokens, and gives each pair of mentions a vector and a logit for each relation."""

    def __init__(
        self, encoder_width: int, embedding_width: int, relations: int, types: int, width: int
    ) -> None:
        super().__init__()
        self.shapes = nn.Parameter(torch.zeros(SHAPES, embedding_width))
        self.norm = nn.LayerNorm(encoder_width)
        tags = 1 + 2 * types  # outside; then begins and continues a type
        self.tagger = nn.Linear(encoder_width, tags)
        self.spelling = nn.Sequential(
            nn.Linear(encoder_width + embedding_width + 3 * SHAPES, 128),
            nn.GELU(),
            nn.Linear(128, tags),
        )
        self.entity = nn.Linear(width, width)
        self.roles = nn.Linear(width, 6 * width)
        self.between = nn.Linear(width, width, bias=False)
        self.context = nn.Linear(width, width, bias=False)
        # The attention heads start by looking ever less far from the two mentions.
        reach = (torch.arange(_BUCKETS) - len(_DISTANCE_EDGES)).abs()
        slopes = torch.linspace(0, 0.06, _HEADS)
        self.reach = nn.Parameter((-reach[:, None] * slopes).repeat(2, 1, 1))
        self.distance = nn.Parameter(0.1 * torch.randn(_BUCKETS, width))
        self.sentences = nn.Parameter(0.1 * torch.randn(7, width))
        self.pair = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, _PAIR_WIDTH), nn.GELU())
        self.classifier = nn.Linear(_PAIR_WIDTH, relations)

    def tags(self, hidden: Tensor, words: Tensor, shapes: Tensor) -> Tensor:
        """(windows, tokens, tags).

        The output at "was" or a full stop is like the name before it, so the words are read too.
        """
        own, tokens = 4 * functional.one_hot(shapes, SHAPES), self.norm(hidden)
        words = functional.layer_norm(words, words.shape[-1:])
        seen = torch.cat([tokens, words, own.roll(1, 1), own, own.roll(-1, 1)], dim=-1)
        return self.tagger(tokens) + self.spelling(seen)

    def token_vectors(self, hidden: Tensor) -> Tensor:
        return self.norm(hidden)

    def pair_vectors(self, tokens: Tensor, batch: MentionBatch) -> Tensor:
        """(real pairs, pair width), from tokens as (windows, tokens, width)."""
        offsets = _offsets(batch)
        own = functional.normalize((offsets == 0).float(), p=1, dim=-1) @ tokens
        same_entity = (batch.owners[:, :, None] == batch.owners[:, None]).float()
        entity = self.entity(functional.normalize(same_entity, p=1, dim=-1) @ own)
        head, tail, left, right, *queries = self.roles(own + entity).chunk(6, -1)
        heads, tails = batch.ends
        names = _rows(head, heads) + _rows(tail, tails) + _rows(left, heads) * _rows(right, tails)

        head_start, head_end = _rows(batch.spans, heads).T
        tail_start, tail_end = _rows(batch.spans, tails).T
        low = torch.minimum(head_end, tail_end)
        high = torch.maximum(head_start, tail_start).clamp(min=low)
        sums = functional.pad(self.between(tokens).cumsum(1), (0, 0, 1, 0))
        first = heads // batch.spans.shape[1] * sums.shape[1]
        between = _rows(sums, first + high) - _rows(sums, first + low)
        between = between / (high - low).clamp(min=1)[:, None]

        gap = (high - low + 1) * (tail_start - head_start).sign()
        apart = (_rows(batch.sentences, tails) - _rows(batch.sentences, heads)).clamp(-3, 3) + 3
        where = self.distance.index_select(0, _bucket(gap)) + self.sentences.index_select(0, apart)
        context = self._shared_context(tokens, queries, offsets, batch)
        return self.pair(names + context + between + 4 * where)

    def _shared_context(
        self, tokens: Tensor, queries: Sequence[Tensor], offsets: Tensor, batch: MentionBatch
    ) -> Tensor:
        """A pair attends to the tokens that both of its mentions attend to."""
        keys = tokens.unflatten(2, (_HEADS, -1)).transpose(1, 2)  # (windows, heads, tokens, width)
        buckets = _bucket(offsets)[:, :, None].expand(-1, -1, _HEADS, -1)
        padding = 1e4 * ~batch.is_token[:, None, None]
        logits = []
        for query, reach, ends in zip(queries, self.reach, batch.pairs.unbind(2), strict=True):
            content = query.unflatten(2, (_HEADS, -1)).transpose(1, 2) @ keys.mT
            nearness = reach.T.expand(*buckets.shape[:2], -1, -1).gather(3, buckets)
            own = content.transpose(1, 2) / keys.shape[-1] ** 0.5 + 10 * nearness - padding
            logits.append(_rows(own, ends.flatten()).unflatten(0, ends.shape))
        attention = (logits[0] + logits[1]).softmax(-1)  # (windows, pairs, heads, tokens)
        mixed = (attention.transpose(1, 2) @ keys).transpose(1, 2).flatten(2)
        return self.context(_rows(mixed, batch.real_pairs))


class InferenceHead(PairHead):
    """For labels on entity pairs, as DocRED's: a fact may also follow through a third entity."""

    def __init__(self, width: int, embedding_width: int, relations: int, types: int) -> None:
        super().__init__(width, embedding_width, relations, types, width)
        self.links = nn.Linear(_PAIR_WIDTH, 4 * _PATHS)
        self.inference = nn.Linear(_PATHS, relations, bias=False)

    def entity_logits(self, vectors: Tensor, batch: MentionBatch) -> Tensor:
        """(windows, entities, entities, relations)."""
        windows, mentions = batch.owners.shape
        count, (heads, tails) = int(batch.owners.max().clamp(min=0)) + 1, batch.ends
        cells = (heads // mentions * count + _rows(batch.owners, heads)) * count
        cells = cells + _rows(batch.owners, tails)

        def strongest(values: Tensor) -> Tensor:
            empty = values.new_full((windows * count * count, values.shape[1]), _IMPOSSIBLE)
            best = empty.scatter_reduce(0, cells[:, None].expand_as(values), values, "amax")
            return best.unflatten(0, (windows, count, count))

        # A town in a region, and the region in a country.
        links = (strongest(self.links(vectors)) - 2).permute(0, 3, 1, 2)
        out, back, onward, inward = links.chunk(4, dim=1)
        first = torch.maximum(out, back.mT).sigmoid()  # (windows, paths, head, third)
        second = torch.maximum(onward, inward.mT).sigmoid()  # (windows, paths, third, tail)
        paths = (first @ second).log1p().permute(0, 2, 3, 1)
        return strongest(self.classifier(vectors)) + 4 * self.inference(paths)


class StatementHead(PairHead):
    """For labels on sentences: a fact holds only where two mentions state it, with a status."""

    def __init__(self, width: int, embedding_width: int, relations: int, types: int) -> None:
        inner = min(width, 512)
        super().__init__(width, embedding_width, relations, types, inner)
        self.projection = nn.Linear(width, inner)
        self.status = nn.Linear(_PAIR_WIDTH, len(STATUSES))
        # A former chief executive may be the present chairman, so each relation can differ.
        self.relation_status = nn.Parameter(torch.zeros(relations, len(STATUSES), _PAIR_WIDTH))
        self.coreference = nn.Sequential(nn.Linear(inner, 256), nn.GELU(), nn.Linear(256, 256))
        self.recency = nn.Parameter(torch.zeros(_BUCKETS))

    def token_vectors(self, hidden: Tensor) -> Tensor:
        return self.projection(self.norm(hidden))

    def statuses(self, vectors: Tensor) -> Tensor:
        """(pairs, relations, statuses), as logits."""
        own = functional.linear(vectors, self.relation_status.flatten(0, 1))
        return self.status(vectors)[:, None] + own.unflatten(1, self.relation_status.shape[:2])

    def antecedents(self, tokens: Tensor, batch: MentionBatch) -> Tensor:
        """(windows, mentions, mentions): the log-probability that a reference means each name.

        The rest of the probability is that it means none of the window's names.
        """
        own = functional.normalize((_offsets(batch) == 0).float(), p=1, dim=-1) @ tokens
        queries, keys = self.coreference(own).chunk(2, -1)
        starts = batch.spans[..., 0]
        buckets = _bucket(starts[:, None] - starts[:, :, None])
        recency = self.recency.expand(*buckets.shape[:2], -1).gather(2, buckets)
        logits = queries @ keys.mT / keys.shape[-1] ** 0.5 + 10 * recency
        is_name = (batch.owners >= 0) & ~batch.is_reference
        logits = logits.masked_fill(~is_name[:, None], _IMPOSSIBLE)
        return functional.pad(logits, (0, 1)).log_softmax(-1)[..., :-1]
