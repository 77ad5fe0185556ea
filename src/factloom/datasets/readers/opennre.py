"""OpenNRE rows, with `text` and character offsets or `token` and token offsets."""

from collections.abc import Sequence
from typing import Any

from factloom.datasets.readers import spans
from factloom.datasets.records import NA, Id, RelationExample
from factloom.io import fields
from factloom.io.fields import language_of_row
from factloom.io.rows import Parser

_SENTENCE = 'Give the sentence as "text", or its words as a "token" list.'
_ENTITIES = 'Give the head as "h" and the tail as "t", each with "id", "name" and "pos".'


class OpenNreParser(Parser[RelationExample]):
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
        mention = RelationExample(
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
        self.doubt_span(mention.text, head_span, head_name, line)
        self.doubt_span(mention.text, tail_span, tail_name, line)
        if spans.look_swapped(mention.text, (head_span, tail_span), (head_name, tail_name)):
            self.doubts[
                "rows whose head and tail look swapped: each span has the other's name"
            ].add(line)
        return [mention]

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
