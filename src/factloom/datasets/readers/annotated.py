"""Exports of doccano and Label Studio: texts with marked entities, and arrows between them.

An entity's id is its name. Two entities of one sentence with no arrow in their text are NA.
"""

import re
from abc import abstractmethod
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from itertools import permutations
from typing import Any, NamedTuple

from factloom.datasets.readers import spans
from factloom.datasets.records import NA, RelationExample
from factloom.io import fields
from factloom.io.articles import MAX_CHARACTERS, Document
from factloom.io.fields import language_of_row, shown
from factloom.io.rows import BadRow, Parser
from factloom.text.sentences import split_sentences

MAX_ENTITIES = 50  # of a sentence whose unmarked pairs are kept; they grow as the square

_DOCCANO = 'Export JSONL from a doccano project with relation labelling on: it has "relations".'
_STUDIO = "Export from Label Studio as JSON. Its JSON-MIN and CSV leave the relations out."
_FILE_ADDRESS = re.compile(r"(?:/data/|/tasks/|upload/|[a-z][a-z0-9-]*://)\S+(?: .*\.\w{2,4})?")


class _Entity(NamedTuple):
    start: int  # in the composed text
    end: int
    name: str
    type: str


_Arrow = tuple[Any, Any, Any]  # the head's key, the tail's key and the label


class _Region(NamedTuple):
    """An entity as it was exported."""

    span: spans.Span
    name: str  # empty if the export has none
    type: str


class _Annotation(NamedTuple):
    text: str
    language: str
    regions: dict[str, _Region]
    arrows: list[_Arrow]


class AnnotatedParser(Parser[RelationExample]):
    counts_utf16: bool  # whether the offsets are a browser's, to which an emoji is two units

    @abstractmethod
    def annotation(self, row: Any) -> _Annotation | None:
        """A row's text and what was marked in it, or None if nobody has annotated it."""

    def settle_unit(self, rows: Iterable[Any]) -> None:
        """Choose one unit for all offsets: the tool's own, unless more spans fit in the other.

        Labels that a script made and that were imported keep the unit that the script counted in.
        """
        lead = 0  # of UTF-16 units over characters
        for row in rows:
            with suppress(BadRow):  # `parse` reports it
                if (found := self.annotation(row)) and not found.text.isascii():
                    for span, name, _ in found.regions.values():
                        lead += spans.fits(found.text, spans.from_utf16(found.text, span), name)
                        lead -= spans.fits(found.text, span, name)
        self.left_out.clear()
        self.counts_utf16 = lead > 0 if lead else self.counts_utf16

    def parse(self, row: Any, line: int) -> list[RelationExample]:
        if (found := self.annotation(row)) is None:
            return []
        composed, entities = fields.nfc(found.text), {}
        for key, (span, name, kind) in found.regions.items():
            span = spans.from_utf16(found.text, span) if self.counts_utf16 else span
            start, end = spans.character_span(found.text, span, "entity", name, unit_is_known=True)
            self.doubt_span(composed, (start, end), "", line)
            entities[key] = _Entity(start, end, fields.tidy(composed[start:end]), kind)
        return self._examples(Document("", composed, found.language), entities, found.arrows, line)

    def _examples(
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
        examples: dict[tuple[str, str, int, int], RelationExample] = {}
        ends = [*starts[1:], len(document.text)]
        for head, tail in pairs:  # each in the sentences from the one entity to the other
            first = starts[bisect_right(starts, min(head.start, tail.start)) - 1]
            last = ends[bisect_left(ends, max(head.end, tail.end))]
            example = RelationExample(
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
            examples.setdefault((head.name, tail.name, first, last), example)
        return list(examples.values())

    def _pairs(self, entities: dict[str, _Entity], starts: list[int]) -> list[tuple[_Entity, ...]]:
        sentences: dict[int, dict[str, _Entity]] = defaultdict(dict)
        for entity in sorted(entities.values()):
            sentences[bisect_right(starts, entity.start)].setdefault(entity.name, entity)
        few = [found.values() for found in sentences.values() if len(found) <= MAX_ENTITIES]
        if crowded := len(sentences) - len(few):
            self.left_out[f"the NA pairs of sentences with over {MAX_ENTITIES} entities"] += crowded
        return [pair for found in few for pair in permutations(found, 2)]


class DoccanoParser(AnnotatedParser):
    counts_utf16 = True

    def annotation(self, row: Any) -> _Annotation:
        row = fields.mapping(row, "the row")
        text = fields.string(fields.required(row, "text", _DOCCANO), '"text"', MAX_CHARACTERS)
        arrows = [
            (item.get("from_id"), item.get("to_id"), fields.required(item, "type", _DOCCANO))
            for item in _objects(row, "relations", _DOCCANO)
        ]
        regions = {}
        for item in _objects(row, "entities", _DOCCANO):
            key, *position = (
                fields.required(item, name, _DOCCANO, "an entity")
                for name in ("id", "start_offset", "end_offset")
            )
            regions[str(key)] = _region(position, None, item.get("label"))
        return _Annotation(text, language_of_row(row, self.language), regions, arrows)


class LabelStudioParser(AnnotatedParser):
    counts_utf16 = False

    def annotation(self, row: Any) -> _Annotation | None:
        row = fields.mapping(row, "the task")
        data = fields.mapping(fields.required(row, "data", _STUDIO, "the task"), '"data"')
        done = [a for a in _objects(row, "annotations", _STUDIO) if not a.get("was_cancelled")]
        if not done:
            self.left_out["tasks with no annotation"] += 1
            return None
        if done[1:]:
            self.left_out["annotations other than a task's ground truth or last"] += len(done) - 1
        chosen = next((item for item in done if item.get("ground_truth")), done[-1])
        results = _objects(chosen, "result", _STUDIO)
        regions = {}
        for item in results:
            if item.get("type") == "labels" and isinstance(value := item.get("value"), dict):
                kind = next(iter(fields.sequence(value.get("labels") or [], '"labels"')), None)
                position = value.get("start"), value.get("end")
                regions[str(item.get("id"))] = _region(position, value.get("text"), kind)
        text = _studio_text(data, [region.name for region in regions.values() if region.name])
        arrows = [a for item in results if item.get("type") == "relation" for a in _arrows(item)]
        return _Annotation(text, language_of_row(data, self.language), regions, arrows)


def _region(position: Any, name: Any, kind: Any) -> _Region:
    return _Region(
        spans.offsets(position, "the place of an entity"),
        fields.name(name, "the text of an entity"),
        fields.name(kind, "a label"),
    )


def _objects(row: dict[str, Any], key: str, fix: str) -> list[dict[str, Any]]:
    items = fields.sequence(fields.required(row, key, fix), f'"{key}"')
    return [fields.mapping(item, f'an item of "{key}"') for item in items]


def _studio_text(data: dict[str, Any], names: list[str]) -> str:
    """A project names its own fields: the text is the one that holds the most marked names."""
    texts = {key: fields.nfc(value) for key, value in data.items() if isinstance(value, str)}
    held = {key: sum(name in text for name in names) for key, text in texts.items()}
    key = max(texts, key=lambda key: (held[key], key == "text", len(texts[key])), default="text")
    text = fields.string(data.get(key), f'the task\'s "{key}"', MAX_CHARACTERS)
    if _FILE_ADDRESS.fullmatch(text):
        raise BadRow(
            f'the task\'s "{key}" is the address of a file, {shown(text)}, whose text is not in '
            "the export. Put that text in the address's place."
        )
    return text


def _arrows(item: dict[str, Any]) -> list[_Arrow]:
    labels = fields.sequence(item.get("labels") or [], 'the "labels" of a relation')
    if not labels:
        raise BadRow("a relation has no label. Choose one for it in Label Studio, or delete it.")
    ends = item.get("from_id"), item.get("to_id")
    ways = {"left": [ends[::-1]], "bi": [ends, ends[::-1]]}.get(str(item.get("direction")), [ends])
    return [(head, tail, label) for head, tail in ways for label in labels]
