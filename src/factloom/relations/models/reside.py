"""RESIDE: a GRU, a graph convolution, relation aliases and types (Vashishth et al., 2018)."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from factloom.console import warn
from factloom.datasets.annotation import ROOT
from factloom.errors import nearest
from factloom.io import fields
from factloom.io.rows import BadRow, parse_rows
from factloom.io.sheets import Columns, read_sheet
from factloom.learning.batching import Example
from factloom.learning.digests import short_hash
from factloom.learning.encoder import Encoder
from factloom.learning.network import Network
from factloom.learning.runtime import Runtime
from factloom.learning.vocabulary import Vocabulary
from factloom.relations.bags import Bags
from factloom.relations.models.parsing import NO_WORD, OneLabel, Parse, ParsingRival
from factloom.relations.models.pcnn import Pcnn
from factloom.relations.models.rival import ABSENT, Aggregation, SentenceNetwork, marker_spans
from factloom.relations.passages import inside_names, shown
from factloom.settings.relations import ResideSettings

_GRU, _GRAPH, _POSITION, _ALIAS, _TYPE = 192, 16, 16, 32, 50  # widths
_FARTHEST = 60
_TYPE_ROWS = 1024  # a type's name hashes to one, so the types need no list
_LEAST_COSINE = 0.35  # of a phrase and the alias that it matches

_COLUMNS = Columns(("relation", "alias"))


@dataclass(frozen=True, kw_only=True)
class Graph(Example):
    edges: np.ndarray  # (tokens, tokens): whether the column's word governs the row's
    matched: np.ndarray  # (labels,): which have the alias that the path matches
    types: np.ndarray  # (2,)


class Reside(ParsingRival):
    settings: ResideSettings
    aliases: dict[str, list[str]]  # of each relation

    fits_head_first = False
    encoder_source = staticmethod(Pcnn.encoder_source)

    @staticmethod
    def type_ids(name: str, vocabulary: Vocabulary) -> list[int]:
        return [short_hash(name.encode()) % _TYPE_ROWS]

    @classmethod
    def prepare(cls, train: Any, val: Any, settings: Any, folder: Path) -> None:
        read_aliases(settings.aliases)  # so that a bad sheet is refused before the long parse
        super().prepare(train, val, settings, folder)

    @classmethod
    def untrained(cls, *arguments: Any) -> Self:
        model = super().untrained(*arguments)
        model.aliases = aliases_of(model.labels[1:], model.settings.aliases)
        if idle := [r for r, own in model.aliases.items() if not any(map(model._known, own))]:
            warn(f"no alias has a known word for {', '.join(idle)}. Give some in `aliases`.")
        return model

    @classmethod
    def restore(cls, folder: Path, card: dict[str, Any], settings: Any, runtime: Runtime) -> Self:
        model = super().restore(folder, card, settings, runtime)
        model.aliases = card["aliases"]
        return model

    def _complete(self, bags: Bags, held_out: Bags, folder: Path) -> dict[str, Any]:
        return super()._complete(bags, held_out, folder) | {"aliases": self.aliases}

    def build(self, encoder: Encoder) -> Network:
        network = SentenceNetwork(encoder, self.head(encoder.width))
        network.cpu_tokens = 1536  # a GRU's cost is mostly its steps, which sentences can share
        # Phrases are matched with the vectors as they were, since training moves the encoder's.
        table = encoder.transformer.get_input_embeddings().weight
        network.head.register_buffer("first_vectors", table.detach().half())
        return network

    def pooling(self, width: int) -> nn.Module:
        return Syntactic(width, self.vocabulary.special.markers, len(self.labels))

    def aggregation(self, width: int) -> Aggregation:
        return SharedQuery(width, len(self.labels))

    def sentence(self, marked: np.ndarray, parse: Parse, hide_names: bool) -> Graph:
        special = self.vocabulary.special
        ids, places = shown(marked, special, self.settings, hide_names)
        words = parse.words[places]
        governors = np.array([ROOT if word == NO_WORD else parse.governors[word] for word in words])
        between = parse.on_path(marked, special.markers) & ~inside_names(marked, special.markers)
        return Graph(
            *(ids, np.arange(len(ids)), np.zeros_like(ids), len(ids)),
            edges=governors[:, None] == words,
            matched=self.matched(marked[between]),
            types=np.concatenate(parse[2:]),
        )

    def matched(self, phrase: np.ndarray) -> np.ndarray:
        """Which labels have the alias that lies nearest to a phrase, if it is near at all."""
        directions, owners = self._alias_table
        cosines = directions @ self._direction(phrase)
        is_match = cosines >= max(cosines.max() - 1e-6, _LEAST_COSINE)
        return np.isin(np.arange(len(self.labels)), owners[is_match])

    @cached_property
    def _alias_table(self) -> tuple[np.ndarray, np.ndarray]:
        listed = [(name, alias) for name, own in self.aliases.items() for alias in own]
        directions = [self._direction(np.array(self._known(alias), int)) for _, alias in listed]
        return np.array(directions), np.array([self.labels.index(name) for name, _ in listed])

    def _known(self, alias: str) -> list[int]:
        (ids,) = self.vocabulary.encode([alias])
        return [word for word in ids if word != self.vocabulary.special.unknown]

    def _direction(self, ids: np.ndarray) -> np.ndarray:
        known = ids[ids != self.vocabulary.special.unknown].tolist()
        total = self.network.head.first_vectors[known].float().sum(dim=0)
        return nn.functional.normalize(total, dim=0).cpu().numpy()


class Syntactic(nn.Module):
    """A sentence's attended words, then its matched relations, then its two types."""

    def __init__(self, width: int, markers: list[int], labels: int) -> None:
        super().__init__()
        self.markers, self.width = markers, 2 * _GRU + _GRAPH + _ALIAS + 2 * _TYPE
        self.distances = nn.Embedding(2 * (2 * _FARTHEST + 1), _POSITION)  # to head, then to tail
        # Two, since one that reads both ways needs packed sentences, which are slow on a CPU.
        self.forwards, self.backwards = (
            nn.GRU(width + 2 * _POSITION, _GRU, batch_first=True) for _ in range(2)
        )
        self.graph = GatedConvolution(2 * _GRU)
        self.query = nn.Linear(2 * _GRU + _GRAPH, 1, bias=False)
        self.relations = nn.Parameter(torch.zeros(labels, _ALIAS))
        self.types = nn.Parameter(torch.zeros(_TYPE_ROWS, _TYPE))  # an unseen type stays silent
        self.dropout = nn.Dropout(0.2)

    def forward(self, hidden: Tensor, sentences: Sequence[Graph]) -> Tensor:
        def stacked(arrays: Any) -> Tensor:
            return torch.as_tensor(np.array(list(arrays)), device=hidden.device)

        steps = torch.arange(hidden.shape[1], device=hidden.device)
        lengths = stacked(map(len, sentences))[:, None]
        starts = marker_spans(sentences, self.markers, hidden)[:, None, :, 0]  # (sentences, 1, 2)
        distances = (steps[:, None] - starts).clamp(-_FARTHEST, _FARTHEST)
        places = self.distances(distances + stacked([_FARTHEST, 3 * _FARTHEST + 1]))
        inputs = torch.cat([hidden, places.flatten(2)], dim=-1)
        # Turns each sentence round, and leaves its filler last.
        flip = ((lengths - 1 - steps) % len(steps))[..., None]
        behind = self.backwards(inputs.take_along_dim(flip, 1))[0].take_along_dim(flip, 1)
        states = self.dropout(torch.cat([self.forwards(inputs)[0], behind], dim=-1))
        edges = stacked(np.pad(s.edges, (0, len(steps) - len(s))) for s in sentences).float()
        words = torch.cat([states, self.dropout(self.graph(states, edges))], dim=-1)
        affinity = self.query(words.tanh()).masked_fill((steps >= lengths)[..., None], -torch.inf)
        matched = stacked(s.matched for s in sentences).float()
        parts = (
            (affinity.softmax(dim=1).mT @ words).squeeze(1),
            matched @ self.relations / matched.sum(dim=-1, keepdim=True).clamp(min=1),
            self.types[stacked(s.types for s in sentences)].flatten(1),
        )
        return torch.cat(parts, dim=-1)


class GatedConvolution(nn.Module):
    """A word hears its governor, its dependents and itself, each by weights and a gate."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.messages, self.gates = nn.Linear(width, 3 * _GRAPH), nn.Linear(width, 3)

    def forward(self, states: Tensor, edges: Tensor) -> Tensor:
        # states: (sentences, length, width); edges: (sentences, length, length)
        messages = self.messages(states).unflatten(-1, (3, _GRAPH))
        down, up, own = (messages * self.gates(states).sigmoid()[..., None]).unbind(dim=2)
        return (edges @ down + edges.mT @ up + own).relu()


class SharedQuery(OneLabel):
    """One query for all labels weighs the sentences. Their types count alike."""

    def __init__(self, width: int, labels: int) -> None:
        super().__init__(width, labels)
        self.query = nn.Linear(width - 2 * _TYPE, 1, bias=False)

    def forward(self, vectors: Tensor, languages: Tensor) -> Tensor:
        text, types = vectors.tensor_split([self.query.in_features], dim=-1)
        mean = types.sum(dim=1, keepdim=True) / (languages != ABSENT).sum(dim=1)[:, None, None]
        return super().forward(torch.cat([text, mean.expand_as(types)], dim=-1), languages)

    def weights(self, vectors: Tensor, languages: Tensor) -> Tensor:
        affinity = self.query(vectors[..., : self.query.in_features].tanh()).mT
        attention = affinity.masked_fill((languages == ABSENT)[:, None], -torch.inf).softmax(dim=-1)
        return attention.expand(-1, self.classifier.out_features, -1)


def aliases_of(relations: Sequence[str], sheet: str | None) -> dict[str, list[str]]:
    """Other words for each relation, from a sheet or from its name."""
    listed = read_aliases(sheet)
    for name in sorted(listed.keys() - {*relations}):
        warn(f"{sheet}: no training row has the relation {name!r}. {nearest(name, relations)}")
    return {name: listed.get(name, [in_words(name)]) for name in relations}


def read_aliases(sheet: str | None) -> dict[str, list[str]]:
    aliases = defaultdict(list)
    if sheet:
        for name, alias in parse_rows(read_sheet(Path(sheet), _COLUMNS), _pair, Path(sheet)):
            aliases[name].append(alias)
    return aliases


def _pair(row: dict[str, str], line: int) -> list[list[str]]:
    cells = [fields.tidy(fields.string(row[name], name)) for name in _COLUMNS.required]
    if not all(cells):
        raise BadRow("a cell is empty. Give a relation and one alias, such as `born in`.")
    return [cells]


def in_words(relation: str) -> str:
    """`place of birth` for /people/person/place_of_birth, and `birth place` for dbo:birthPlace."""
    last = re.split("[/:#]", relation.strip("/"))[-1]
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[_.-]", " ", last).lower()
