"""A tagger and a scorer of all pairs, on one reading of a window."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from factloom.relations.models.document.windows import SHAPES, Mentions

_HEADS = 4
_NEAREST = 4  # mention pairs that are read of each entity pair
_MOST_PAIRS = 6000  # of a window, so that a long list of names has a bounded cost
_PATHS = 64
_EDGES = (1, 2, 3, 4, 5, 7, 10, 15, 24, 40, 70, 130)  # of the buckets of distance, in tokens
_BUCKETS = 2 * len(_EDGES) + 1


class Pairs(NamedTuple):
    logits: Tensor  # (entities, entities, relations)
    heads: Tensor  # the mention pairs that were read, as places among the mentions
    tails: Tensor
    support: Tensor  # (mention pairs, relations): how far each states a relation by itself


def _bucket(distance: Tensor) -> Tensor:
    edges = torch.tensor(_EDGES, device=distance.device)
    return distance.sign() * torch.bucketize(distance.abs(), edges, right=True) + len(_EDGES)


def nearest_pairs(mentions: Mentions) -> tuple[np.ndarray, np.ndarray]:
    """The closest few mention pairs of each ordered pair of entities."""
    owners, starts = mentions.owners, mentions.spans[:, 0]
    heads, tails = np.nonzero(owners[:, None] != owners)
    cells = owners[heads] * len(owners) + owners[tails]
    apart = np.abs(mentions.sentences[heads] - mentions.sentences[tails])
    distance = np.abs(starts[heads] - starts[tails])
    order = np.lexsort((distance, apart, cells))
    kept = order[np.arange(len(order)) - cells[order].searchsorted(cells[order]) < _NEAREST]
    kept = kept[np.argsort(distance[kept], kind="stable")[:_MOST_PAIRS]]
    return heads[kept], tails[kept]


class DocumentHead(nn.Module):
    def __init__(self, width: int, embedding_width: int, relations: int, types: int) -> None:
        super().__init__()
        self.shapes = nn.Parameter(torch.zeros(SHAPES, embedding_width))
        self.norm = nn.LayerNorm(width)
        self.tagger = nn.Linear(width, 1 + 2 * types)  # outside; then begins and continues a type
        self.spelling = nn.Sequential(
            nn.Linear(width + embedding_width + 3 * SHAPES, 128),
            nn.GELU(),
            nn.Linear(128, 1 + 2 * types),
        )
        self.entity = nn.Linear(width, width)
        self.roles = nn.Linear(width, 6 * width)
        self.between = nn.Linear(width, width, bias=False)
        self.context = nn.Linear(width, width, bias=False)
        # The heads start by looking ever less far from the two mentions.
        reach = (torch.arange(_BUCKETS) - len(_EDGES)).abs()
        slopes = torch.linspace(0, 0.06, _HEADS)
        self.reach = nn.Parameter((-reach[:, None] * slopes).repeat(2, 1, 1))
        self.distance = nn.Parameter(0.1 * torch.randn(_BUCKETS, width))
        self.sentences = nn.Parameter(0.1 * torch.randn(7, width))
        self.pair = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 512), nn.GELU())
        self.links = nn.Linear(512, 4 * _PATHS)
        self.classifier = nn.Linear(512, relations)
        self.inference = nn.Linear(_PATHS, relations, bias=False)

    def tags(self, hidden: Tensor, words: Tensor, shapes: Tensor) -> Tensor:
        """The output at "was" or a full stop is like the name before it, so words are read too."""
        own, tokens = 4 * functional.one_hot(shapes, SHAPES), self.norm(hidden)
        words = functional.layer_norm(words, words.shape[1:])
        seen = torch.cat([tokens, words, own.roll(1, 0), own, own.roll(-1, 0)], dim=1)
        return self.tagger(tokens) + self.spelling(seen)

    def pairs(self, hidden: Tensor, mentions: Mentions) -> Pairs:
        """hidden: (tokens, width) of one window, which holds at least two entities."""
        parts: Sequence[np.ndarray] = (*nearest_pairs(mentions), *mentions[1:4])
        heads, tails, spans, sentences, owners = (
            torch.as_tensor(part, device=hidden.device) for part in parts
        )
        read = self._read(self.norm(hidden), heads, tails, spans, sentences, owners)
        count = len(mentions.entities)
        cells = owners[heads] * count + owners[tails]

        def strongest(values: Tensor) -> Tensor:  # (mention pairs, n) -> (entities, entities, n)
            empty = values.new_full((count * count, values.shape[1]), -30.0)
            index = cells[:, None].expand_as(values)
            return empty.scatter_reduce(0, index, values, "amax").unflatten(0, (count, count))

        # What follows through a third entity: a town in a region, and the region in a country.
        out, back, onward, inward = (strongest(self.links(read)) - 2).permute(2, 0, 1).chunk(4)
        first = torch.maximum(out, back.mT).sigmoid()  # (paths, head, third)
        second = torch.maximum(onward, inward.mT).sigmoid()  # (paths, third, tail)
        paths = (first @ second).log1p().permute(1, 2, 0)
        support = self.classifier(read)
        return Pairs(strongest(support) + 4 * self.inference(paths), heads, tails, support)

    def _read(
        self,
        tokens: Tensor,
        heads: Tensor,
        tails: Tensor,
        spans: Tensor,
        sentences: Tensor,
        owners: Tensor,
    ) -> Tensor:
        """A vector for each mention pair."""
        starts, ends = spans.T
        steps = torch.arange(len(tokens), device=tokens.device)
        # (mentions, tokens): 0 inside the mention, negative before it
        offsets = (steps - starts[:, None]).clamp(max=0) + (steps - ends[:, None] + 1).clamp(min=0)
        own = functional.normalize((offsets == 0).float(), p=1) @ tokens
        alike = functional.normalize((owners[:, None] == owners).float(), p=1)
        head, tail, left, right, *queries = self.roles(own + self.entity(alike @ own)).chunk(6, -1)

        # A pair attends to the tokens that both of its mentions attend to.
        keys = tokens.unflatten(1, (_HEADS, -1)).transpose(0, 1)  # (heads, tokens, head width)
        looks = [
            query.unflatten(1, (_HEADS, -1)).transpose(0, 1) @ keys.mT / keys.shape[-1] ** 0.5
            + 10 * functional.embedding(_bucket(offsets), reach).permute(2, 0, 1)
            for query, reach in zip(queries, self.reach, strict=True)
        ]
        attention = (looks[0].index_select(1, heads) + looks[1].index_select(1, tails)).softmax(-1)
        context = self.context((attention @ keys).transpose(0, 1).flatten(1))

        low = torch.minimum(ends[heads], ends[tails])
        high = torch.maximum(starts[heads], starts[tails]).clamp(min=low)
        sums = functional.pad(self.between(tokens).cumsum(0), (0, 0, 1, 0))
        pick = functional.embedding
        between = (pick(high, sums) - pick(low, sums)) / (high - low).clamp(min=1)[:, None]
        gap = (high - low + 1) * (starts[tails] - starts[heads]).sign()
        apart = (sentences[tails] - sentences[heads]).clamp(-3, 3) + 3
        names = pick(heads, head) + pick(tails, tail) + pick(heads, left) * pick(tails, right)
        where = pick(_bucket(gap), self.distance) + pick(apart, self.sentences)
        return self.pair(names + context + between + 4 * where)
