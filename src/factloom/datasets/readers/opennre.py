"""Relation examples as JSON records with offsets: OpenNRE, FewRel and RELX-Distant; label maps."""

from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path
from typing import Any

from factloom.datasets.readers import spans
from factloom.datasets.records import NA, Id, RelationExample
from factloom.files import text_lines
from factloom.io import fields
from factloom.io.fields import language_of_row, shown
from factloom.io.json_records import json_records
from factloom.io.rows import BadRow, Parser, Rows, parse_rows

_SENTENCE = 'Give the sentence as "text", or its words as a "token" list.'
_ENTITIES = 'Give the head as "h" and the tail as "t", each with "id", "name" and "pos".'

_FEWREL_ENTITY = "A FewRel entity is [name, id, [[token, token, ...], ...]]."
_MAX_PLACES = 30  # of one name, that are weighed against the other's

_RELX_RECORD = (
    'A RELX-Distant record has "sentence", "entity1", "entity2", "entity1_indices", '
    '"entity2_indices" and "relation".'
)

_LABEL_MAP = 'Write a JSON object such as {"NA": 0}, or a name, a space and its id on each line.'


class OpenNreParser(Parser[RelationExample]):
    """A row has `text` and character offsets, or `token` and token offsets."""

    def parse(self, row: Any, line: int) -> list[RelationExample]:
        row = fields.mapping(row, "the row")
        tokens = None
        if row.get("text") is None and row.get("token") is not None:
            tokens = row["token"]
            text = fields.joined(tokens, '"token"')
        else:
            text = fields.string(fields.required(row, "text", _SENTENCE), '"text"')
        head, head_span, head_type, head_name = _entity(row, "h", "head", text, tokens)
        tail, tail_span, tail_type, tail_name = _entity(row, "t", "tail", text, tokens)
        example = RelationExample(
            head,
            tail,
            fields.nfc(text),
            *head_span,
            *tail_span,
            self._labels(row),
            language_of_row(row, self.language),
            str(fields.identifier(row.get("group"), '"group"')),
            head_type,
            tail_type,
            self.source,
            line,
            article if isinstance(article := row.get("article"), str) else "",
        )
        self.doubt_span(example.text, head_span, head_name, line)
        self.doubt_span(example.text, tail_span, tail_name, line)
        if spans.look_swapped(example.text, (head_span, tail_span), (head_name, tail_name)):
            self.doubts[
                "rows whose head and tail look swapped: each span has the other's name"
            ].add(line)
        return [example]

    def _labels(self, row: dict[str, Any]) -> tuple[str, ...]:
        if (annotated := row.get("anno_relation_list")) is None:
            return fields.row_labels(row.get("relation"), '"relation"', self.labelled)
        items = fields.sequence(annotated, '"anno_relation_list"')
        labels = (fields.label(item, 'a label in "anno_relation_list"') for item in items)
        return tuple(dict.fromkeys(labels)) or (NA,)


def _entity(
    row: dict[str, Any], key: str, role: str, text: str, tokens: Sequence[str] | None
) -> tuple[Id, spans.Span, str, str]:
    """An entity's id, its span in the composed text, its type and its name."""
    owner = f'"{key}"'
    entity = fields.mapping(fields.required(row, key, _ENTITIES), owner)
    name = str(fields.identifier(entity.get("name"), f"the {role} name"))
    position = fields.required(entity, "pos", "Give its span as [start, end].", owner)
    span = spans.offsets(position, f'the {role} "pos"')
    if tokens is None:
        span = spans.character_span(text, span, role, name)
    else:
        span = spans.token_span(tokens, text, span, role, name)
    entity_id = fields.identifier(entity.get("id"), f"the {role} id")
    if entity_id == "":
        entity_id = name or fields.nfc(text)[span[0] : span[1]]
    return entity_id, span, fields.name(entity.get("type"), f"the {role} type"), name


def is_fewrel_sentence(item: Any) -> bool:
    return isinstance(item, dict) and "tokens" in item and isinstance(item.get("h"), list)


def is_fewrel_file(record: dict[str, Any]) -> bool:
    return any(
        isinstance(items, list) and any(map(is_fewrel_sentence, items)) for items in record.values()
    )


def fewrel_sentences(records: Rows) -> Rows:
    """Each sentence with its relation, at the line where the object opens."""
    for line, record in records:
        if not isinstance(record, dict) or "tokens" in record:
            yield line, record
            continue
        for relation, items in record.items():
            for item in items if isinstance(items, list) else [items]:
                yield line, item | {"relation": relation} if isinstance(item, dict) else item


class FewRelParser(OpenNreParser):
    """A file is one object that lists each relation's sentences, with the tokens of each name."""

    def parse(self, row: Any, line: int) -> list[RelationExample]:
        row = fields.mapping(row, "the sentence")
        tokens = fields.required(row, "tokens", "List its words.", "the sentence")
        heads, tails = (
            _fewrel_entities(fields.required(row, key, _FEWREL_ENTITY), key) for key in "ht"
        )
        head, tail = min(product(heads, tails), key=_distance)
        plain = {"token": tokens, "h": head, "t": tail, "relation": row.get("relation")}
        return super().parse(plain, line)


def _fewrel_entities(value: Any, key: str) -> list[dict[str, Any]]:
    """An entity in OpenNRE's form, at each of its places."""
    try:
        name, entity_id, places = value
        ends = [spans.offsets([at[0], at[-1]], f'"{key}"') for at in places[:_MAX_PLACES]]
    except (TypeError, ValueError, LookupError):
        ends = []
    if not ends:
        raise BadRow(f'"{key}" is {shown(value)}. {_FEWREL_ENTITY}')
    return [{"id": entity_id or name, "pos": (first, last + 1)} for first, last in ends]


def _distance(pair: tuple[dict[str, Any], dict[str, Any]]) -> tuple[bool, int]:
    distance = spans.gap(pair[0]["pos"], pair[1]["pos"])
    return distance < 0, distance


class RelxDistantParser(Parser[RelationExample]):
    """A record has a sentence, two Wikidata ids and their character offsets."""

    def parse(self, row: Any, line: int) -> list[RelationExample]:
        row = fields.mapping(row, "the row")
        text = fields.string(fields.required(row, "sentence", _RELX_RECORD), '"sentence"')
        head, head_span = _relx_entity(row, "entity1", "head", text)
        tail, tail_span = _relx_entity(row, "entity2", "tail", text)
        example = RelationExample(
            head,
            tail,
            fields.nfc(text),
            *head_span,
            *tail_span,
            fields.row_labels(row.get("relation"), '"relation"', self.labelled),
            self.language,
            source=self.source,
            line=line,
        )
        for span in (head_span, tail_span):
            self.doubt_span(example.text, span, "", line)
        return [example]


def _relx_entity(row: dict[str, Any], key: str, role: str, text: str) -> tuple[Id, spans.Span]:
    indices = f"{key}_indices"
    span = spans.offsets(fields.required(row, indices, _RELX_RECORD), f'"{indices}"')
    start, end = spans.character_span(text, span, role)
    entity_id = fields.identifier(fields.required(row, key, _RELX_RECORD), f'"{key}"')
    return fields.nfc(text)[start:end] if entity_id == "" else entity_id, (start, end)


def read_label_map(path: Path) -> list[str]:
    """The labels in the order of their ids, with NA under its canonical name."""
    ids: dict[str, int] = {}
    names: dict[int, str] = {}

    def add(entry: tuple[Any, Any], line: int) -> list[tuple[int, str]]:
        name = fields.label(entry[0], "a label")
        number = fields.integer(entry[1], f"the id of {shown(name)}")
        if name in ids:
            raise BadRow(f"{shown(entry[0])} repeats the label {shown(name)}. Keep only one.")
        if number in names:
            both = f"{shown(names[number])} and {shown(name)}"
            raise BadRow(f"{both} both have the id {number}. Give each its own.")
        ids[name], names[number] = number, name
        return [(number, name)]

    return [name for _, name in sorted(parse_rows(_label_entries(path), add, path))]


def _label_entries(path: Path) -> Iterator[tuple[int, Any]]:
    """Each name and id with its line; all those of a JSON object have the line where it opens."""
    lines = list(text_lines(path))
    written = [(number, line.strip()) for number, line in lines if line.strip()]
    if written and written[0][1].startswith(("{", "[")):
        for number, value in json_records(path, lines):
            if isinstance(value, dict):
                yield from ((number, entry) for entry in value.items())
            elif isinstance(value, BadRow):
                yield number, value
            else:
                yield number, BadRow(f"{shown(value)} is not a label map. {_LABEL_MAP}")
        return
    for number, line in written:
        *name, last = line.rsplit(maxsplit=1)
        if name and last.isdecimal() and len(last) < 19:
            yield number, (name[0], int(last))
        else:
            yield number, BadRow(f"{shown(line)} is not a name and an id. {_LABEL_MAP}")
