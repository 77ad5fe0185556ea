"""A whole text with its entities and facts: what a model that reads documents learns from."""

import json
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from itertools import permutations
from typing import Any, NamedTuple

from factloom.datasets.records import NA, RelationExample

STATUSES = ("current", "former", "planned", "cancelled")


class MentionSpan(NamedTuple):
    """One mention of an entity, as [start, end) characters of a sentence."""

    sentence: int
    start: int
    end: int
    entity: int
    type: str = ""
    is_reference: bool = False  # a pronoun, or a phrase such as "the firm"


class Statement(NamedTuple):
    """Where a text states one of its facts, and with what status."""

    head: int
    relation: str
    tail: int
    sentence: int | None
    status: str | None
    is_reviewed: bool = False  # from a review sheet, which has too few to teach statuses afresh


class LabelledText(NamedTuple):
    sentences: list[str]
    entities: list[str]  # their ids
    mentions: list[MentionSpan]
    facts: list[tuple[int, str, int]]
    # Of each relation's true facts, the share that `facts` lists. None when it lists them all.
    label_recall: dict[str, float] | None = None
    pairs: list[tuple[int, int]] | None = None  # those that were judged, when not all were
    statements: Sequence[Statement] = ()
    doubtful: Sequence[tuple[int, str, int]] = ()  # facts that are taught as neither true nor false

    @property
    def marks_every_entity(self) -> bool:
        return self.pairs is None and all(mention.type for mention in self.mentions)

    @staticmethod
    def of_json(stored: list[Any]) -> "LabelledText":
        text: Any = LabelledText(*stored)
        return text._replace(
            mentions=[MentionSpan(*mention) for mention in text.mentions],
            facts=list(map(tuple, text.facts)),
            pairs=text.pairs and list(map(tuple, text.pairs)),
            statements=[Statement(*each) for each in text.statements],
            doubtful=list(map(tuple, text.doubtful)),
        )

    def judged_pairs(self) -> Iterable[tuple[str, str]]:
        if self.pairs is None:
            return permutations(self.entities, 2)
        return ((self.entities[head], self.entities[tail]) for head, tail in self.pairs)

    def with_far_pairs(self, related: Container[tuple[str, str]]) -> "LabelledText":
        """Rows judge only pairs within a sentence. The others are NA, unless they are `related`."""
        if self.pairs is None:
            return self
        sentences = defaultdict(set)
        for mention in self.mentions:
            sentences[mention.entity].add(mention.sentence)
        far = [
            (head, tail)
            for head, tail in permutations(sentences, 2)
            if sentences[head].isdisjoint(sentences[tail])
            and (self.entities[head], self.entities[tail]) not in related
        ]
        return self._replace(pairs=self.pairs + far)


def texts_of(examples: Iterable[RelationExample]) -> Iterator[LabelledText]:
    """Rows put together again by article or group, or else by sentence."""
    return map(_text, _together(examples))


def whole_texts_of(examples: Iterable[RelationExample]) -> Iterator[LabelledText]:
    """The same, but a DocRED document as its file has it, with a reviewer's answers."""
    for rows in _together(examples):
        if not (whole := next((row.whole for row in rows if row.whole), "")):
            yield _text(rows)
            continue
        text = LabelledText.of_json(json.loads(whole))
        number = {key: n for n, key in enumerate(text.entities)}
        ends = ((number.get(str(r.head)), number.get(str(r.tail)), r) for r in rows if r.reviewed)
        answers = {(h, t): row.relations for h, t, row in ends if h is not None and t is not None}
        facts = [(h, relation, t) for h, relation, t in text.facts if (h, t) not in answers]
        facts += [(h, r, t) for (h, t), relations in answers.items() for r in relations if r != NA]
        reviewed = _reviewed_statements(rows, number, text.sentences)
        overruled = {each[:4] for each in reviewed} | {(*each[:3], None) for each in reviewed}
        kept = (each for each in text.statements if each[:3] in facts and each[:4] not in overruled)
        statements = [*kept, *reviewed]
        doubtful = [(h, relation, t) for h, relation, t in text.doubtful if (h, t) not in answers]
        yield text._replace(facts=facts, statements=statements, doubtful=doubtful)


def _reviewed_statements(
    rows: Iterable[RelationExample], entities: dict[str, int], sentences: list[str]
) -> list[Statement]:
    statements = set()
    for row in (row for row in rows if row.statuses and entities.keys() >= set(row.pair)):
        head, tail = (entities[key] for key in row.pair)
        sentence = sentences.index(row.text) if row.text in sentences else None
        for relation, status in zip(row.relations, row.statuses, strict=True):
            if status:
                statements.add(Statement(head, relation, tail, sentence, status, True))
    return sorted(statements, key=str)


def _together(examples: Iterable[RelationExample]) -> Iterable[list[RelationExample]]:
    together: dict[tuple[str, str], list[RelationExample]] = defaultdict(list)
    for row in examples:
        together[row.article or row.group or row.text, row.language].append(row)
    return together.values()


def _text(rows: list[RelationExample]) -> LabelledText:
    sentences: dict[str, int] = {}
    entities: dict[str, int] = {}
    mentions, pairs = set(), set()
    facts: set[tuple[int, str, int]] = set()
    for row in rows:
        sentence = sentences.setdefault(row.text, len(sentences))
        head, tail = (entities.setdefault(str(key), len(entities)) for key in (row.head, row.tail))
        mentions.add(MentionSpan(sentence, row.head_start, row.head_end, head))
        mentions.add(MentionSpan(sentence, row.tail_start, row.tail_end, tail))
        facts.update((head, relation, tail) for relation in row.relations if relation != NA)
        pairs.add((head, tail))
    listed = sorted(mentions), sorted(facts)
    statements = _reviewed_statements(rows, entities, list(sentences))
    return LabelledText(list(sentences), list(entities), *listed, None, sorted(pairs), statements)
