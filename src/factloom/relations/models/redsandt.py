"""REDSandT: BERT on entity types and a path of the parse (Christou and Tsoumakas, 2021)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from factloom.learning.batching import Example
from factloom.learning.loop import TrainingPlan
from factloom.learning.vocabulary import Vocabulary
from factloom.relations.bags import Bags
from factloom.relations.models.aggregation import Attention
from factloom.relations.models.parsing import OneLabel, Parse, ParsingRival
from factloom.relations.models.rival import Aggregation
from factloom.relations.passages import inside_names, marker_places, nearest_to_markers, shown


@dataclass(frozen=True, kw_only=True)
class SubTree(Example):
    signs: np.ndarray  # of each token: 1 in the path's tail, -1 in its head, and else 0


class Redsandt(ParsingRival):
    favours_rare = 0.05

    @staticmethod
    def type_ids(name: str, vocabulary: Vocabulary) -> list[int]:
        return vocabulary.encode([name])[0]

    def sentence(self, marked: np.ndarray, parse: Parse, hide_names: bool) -> SubTree:
        """[CLS] type head [H-SEP] type tail [T-SEP] path [SEP], the end markers as separators."""
        special, longest = self.vocabulary.special, self.settings.max_length
        markers = special.markers
        kept = parse.on_path(marked, markers) | _names(marked, markers).any(axis=0)
        path = shown(marked[kept | np.isin(marked, markers)], special, self.settings, hide_names)[0]
        header: list[int] = []
        for kind, name, end in zip(parse[2:], _names(path, markers), markers[1::2], strict=True):
            header += [*[*kind, *path[name]][: longest // 4 - 1], end]
        path = path[nearest_to_markers(path, markers, longest - 2 - len(header) + len(markers))]
        is_word, (in_head, in_tail) = ~np.isin(path, markers), _names(path, markers)
        ids = self.framed(np.concatenate([header, path[is_word]]))
        signs = np.pad((in_tail.astype(np.float32) - in_head)[is_word], (1 + len(header), 1))
        return SubTree(ids, np.arange(len(ids)), np.zeros_like(ids), len(ids), signs=signs)

    def pooling(self, width: int) -> nn.Module:
        return Translation(width)

    def aggregation(self, width: int) -> Aggregation:
        return Selective(width, len(self.labels))

    def plan(self, bags: Bags, held_out: Bags) -> TrainingPlan:
        assert bags.parses is not None
        parses = (Parse.unpacked(bags.parses[row]) for row in range(len(bags.parses)))
        types = {token for parse in parses for token in (*parse.head_type, *parse.tail_type)}
        plan = super().plan(bags, held_out)
        return replace(plan, token_ids=np.union1d(plan.token_ids, sorted(types)))


def _names(sentence: np.ndarray, markers: list[int]) -> np.ndarray:
    """(2, tokens): which are the head's, and which the tail's."""
    spans, steps = marker_places(sentence, markers).reshape(2, 2), np.arange(len(sentence))
    return (spans[:, :1] < steps) & (steps < spans[:, 1:]) & inside_names(sentence, markers)


class Translation(nn.Module):
    """The relation is what leads from head to tail, and it chooses the tokens that matter."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.width = 2 * width
        self.relation = nn.Linear(width, width)
        self.linear = nn.Linear(self.width, self.width)
        self.dropout = nn.Dropout(0.4)

    def forward(self, hidden: Tensor, sentences: Sequence[SubTree]) -> Tensor:
        signs = pad_sequence([torch.from_numpy(s.signs) for s in sentences], True).to(hidden)
        is_filler = ~hidden.any(dim=-1)
        relation = self.relation(signs[:, None] @ hidden).tanh()  # (sentences, 1, width)
        attention = (relation @ hidden.mT).masked_fill(is_filler[:, None], -torch.inf).softmax(-1)
        return self.dropout(self.linear(torch.cat([relation, attention @ hidden], dim=-1)[:, 0]))


class Selective(OneLabel, Attention):
    """So training reads a bag with its own label's query alone."""
