"""Exports of doccano and Label Studio: texts with marked entities, and arrows between them.

An entity's id is its name. Two entities of one sentence with no arrow in their text are NA.
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from itertools import permutations
from typing import Any, NamedTuple

from factloom.datasets.readers import spans
from factloom.datasets.records import NA, RelationExample
from factloom.io import fields
from factloom.io.articles import MAX_CHARACTERS, Document
from factloom.io.fields import shown
from factloom.io.languages import language_of_row
from factloom.io.parser import Parser
from factloom.io.rows import BadRow
from factloom.text.sentences import split_sentences

MAX_ENTITIES = 50  # of a sentence whose unmarked pairs are kept; they grow as the square

_DOCCANO = 'Export JSONL from a doccano project with relation labelling on: it has "relations".'
_STUDIO = "Export from Label Studio as JSON. Its JSON-MIN and CSV leave the relations out."


class _Entity(NamedTuple):
    start: int  # in the composed text
    end: int
    name: str
    type: str


_Arrow = tuple[Any, Any, Any]  # the head's key, the tail's key and the label


class _AnnotatedParser(Parser[RelationExample]):
    def entity(self, text: str, position: Any, name: Any, kind: Any, line: int) -> _Entity:
        span = spans.offsets(position, "the place of an entity")
        name = fields.name(name, "the text of an entity")
        start, end = spans.character_span(text, span, "entity", name)
        text = fields.nfc(text)
        self.doubt_span(text, (start, end), "", line)
        return _Entity(start, end, fields.tidy(text[start:end]), fields.name(kind, "a label"))

    def mentions(
        self, document: Document, entities: dict[str, _Entity], arrows: list[_Arrow], line: int
    ) -> list[RelationExample]:
        labels: dict[tuple[str, str], set[str]] = defaultdict(set)
        pairs: list[tuple[_Entity, ...]] = []
        for *keys, label in arrows:
            if missing := [key for key in keys if str(key) not in entities]:
                raise BadRow(f"a relation joins {shown(missing[0])}, which is no entity's id here.")
            head, tail = (entities[str(key)] for key in keys)
            labels[head.name, tail.name].add(fields.label(label, "the label of a relation"))
            pairs.append((head, tail))
        starts = [0, *(sentence.start for sentence in split_sentences(document)[1:])]
        pairs += [p for p in self._pairs(entities, starts) if (p[0].name, p[1].name) not in labels]
        if not pairs:
            self.left_out["texts with no pair of entities"] += 1
        mentions: dict[tuple[str, str, int, int], RelationExample] = {}
        ends = [*starts[1:], len(document.text)]
        for head, tail in pairs:  # each in the sentences from the one entity to the other
            first = starts[bisect_right(starts, min(head.start, tail.start)) - 1]
            last = ends[bisect_left(ends, max(head.end, tail.end))]
            mention = RelationExample(
                head.name,
                tail.name,
                fields.string(document.text[first:last].rstrip(), "the text of a relation"),
                *(head.start - first, head.end - first, tail.start - first, tail.end - first),
                tuple(sorted(labels[head.name, tail.name] - {NA})) or (NA,),
                document.language,
                head_type=head.type,
                tail_type=tail.type,
                source=self.source,
                line=line,
            )
            mentions.setdefault((head.name, tail.name, first, last), mention)
        return list(mentions.values())

    def _pairs(self, entities: dict[str, _Entity], starts: list[int]) -> list[tuple[_Entity, ...]]:
        sentences: dict[int, dict[str, _Entity]] = defaultdict(dict)
        for entity in sorted(entities.values()):
            sentences[bisect_right(starts, entity.start)].setdefault(entity.name, entity)
        few = [found.values() for found in sentences.values() if len(found) <= MAX_ENTITIES]
        if crowded := len(sentences) - len(few):
            self.left_out[f"the NA pairs of sentences with over {MAX_ENTITIES} entities"] += crowded
        return [pair for found in few for pair in permutations(found, 2)]


class DoccanoParser(_AnnotatedParser):
    def parse(self, row: Any, line: int) -> list[RelationExample]:
        row = fields.mapping(row, "the row")
        text = fields.string(fields.required(row, "text", _DOCCANO), '"text"', MAX_CHARACTERS)
        arrows = [
            (item.get("from_id"), item.get("to_id"), fields.required(item, "type", _DOCCANO))
            for item in _objects(row, "relations", _DOCCANO)
        ]
        entities: dict[str, _Entity] = {}
        for item in _objects(row, "entities", _DOCCANO):
            key, *position = (
                fields.required(item, name, _DOCCANO, "an entity")
                for name in ("id", "start_offset", "end_offset")
            )
            entities[str(key)] = self.entity(text, position, None, item.get("label"), line)
        document = Document("", fields.nfc(text), language_of_row(row, self.language))
        return self.mentions(document, entities, arrows, line)


class LabelStudioParser(_AnnotatedParser):
    def parse(self, row: Any, line: int) -> list[RelationExample]:
        row = fields.mapping(row, "the task")
        data = fields.mapping(fields.required(row, "data", _STUDIO, "the task"), '"data"')
        done = [a for a in _objects(row, "annotations", _STUDIO) if not a.get("was_cancelled")]
        if not done:
            self.left_out["tasks with no annotation"] += 1
            return []
        if done[1:]:
            self.left_out["annotations other than a task's ground truth or last"] += len(done) - 1
        chosen = next((item for item in done if item.get("ground_truth")), done[-1])
        results = _objects(chosen, "result", _STUDIO)
        regions = {
            str(item.get("id")): item["value"]
            for item in results
            if item.get("type") == "labels" and isinstance(item.get("value"), dict)
        }
        text = _studio_text(data, list(regions.values()))
        entities = {}
        for key, value in regions.items():
            kind = next(iter(fields.sequence(value.get("labels") or [], '"labels"')), None)
            position = value.get("start"), value.get("end")
            entities[key] = self.entity(text, position, value.get("text"), kind, line)
        arrows = [a for item in results if item.get("type") == "relation" for a in _arrows(item)]
        document = Document("", fields.nfc(text), language_of_row(data, self.language))
        return self.mentions(document, entities, arrows, line)


def _objects(row: dict[str, Any], key: str, fix: str) -> list[dict[str, Any]]:
    items = fields.sequence(fields.required(row, key, fix), f'"{key}"')
    return [fields.mapping(item, f'an item of "{key}"') for item in items]


def _studio_text(data: dict[str, Any], regions: list[dict[str, Any]]) -> str:
    """A project names its own fields: the text is the one in which the most regions fit."""

    def fit(key: str) -> tuple[int, bool, int]:
        return (
            sum(str(each.get("text")) in data[key] for each in regions),
            key == "text",
            len(data[key]),
        )

    key = max(
        (key for key, value in data.items() if isinstance(value, str)), key=fit, default="text"
    )
    return fields.string(data.get(key), f'the task\'s "{key}"', MAX_CHARACTERS)


def _arrows(item: dict[str, Any]) -> list[_Arrow]:
    labels = fields.sequence(item.get("labels") or [], 'the "labels" of a relation')
    if not labels:
        raise BadRow("a relation has no label. Choose one for it in Label Studio, or delete it.")
    ends = item.get("from_id"), item.get("to_id")
    ways = {"left": [ends[::-1]], "bi": [ends, ends[::-1]]}.get(str(item.get("direction")), [ends])
    return [(head, tail, label) for head, tail in ways for label in labels]
