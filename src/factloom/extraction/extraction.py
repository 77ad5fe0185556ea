"""Facts, and the scores that they are chosen from."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from factloom.datasets.records import RelationExample
from factloom.extraction.finding import Found
from factloom.extraction.scanning import Sighting
from factloom.io.articles import Document
from factloom.io.knowledge import Entity
from factloom.text.sentences import Sentence


class Fact(NamedTuple):
    head: Entity
    relation: str
    tail: Entity
    score: float
    known: bool | None  # None with no facts sheet to look in
    evidence: list[Sighting]

    @property
    def triple(self) -> tuple[str, str, str]:
        return self.head.id, self.relation, self.tail.id


class Reading(NamedTuple):
    """What a relation model makes of one article."""

    document: Document
    sentences: list[Sentence]
    found: list[list[Found]]  # the entities of each sentence
    facts: list[Fact]


class Judged(NamedTuple):
    """Some pairs, as a model scored them."""

    pairs: Sequence[tuple[Entity, Entity]]
    scores: np.ndarray  # (pairs, relations)
    evidence: Callable[[int, int], list[Sighting]]  # of one score, the most telling first


def as_mention(sighting: Sighting) -> RelationExample:
    sentence, language, head, tail = sighting
    spans = head.start, head.end, tail.start, tail.end
    row = RelationExample(
        *sighting.pair, sentence.text, *spans, language=language, article=sentence.article
    )
    return row._replace(head_type=head.entity.type, tail_type=tail.entity.type)
