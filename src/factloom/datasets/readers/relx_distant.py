"""RELX-Distant records: a sentence, two Wikidata ids and their character offsets."""

from typing import Any

from factloom.datasets.readers import spans
from factloom.datasets.records import Id, RelationExample
from factloom.io import fields
from factloom.io.rows import Parser

_RECORD = (
    'A RELX-Distant record has "sentence", "entity1", "entity2", "entity1_indices", '
    '"entity2_indices" and "relation".'
)


class RelxDistantParser(Parser[RelationExample]):
    def parse(self, row: Any, line: int) -> list[RelationExample]:
        row = fields.mapping(row, "the row")
        text = fields.string(fields.required(row, "sentence", _RECORD), '"sentence"')
        head, head_span = _entity(row, "entity1", "head", text)
        tail, tail_span = _entity(row, "entity2", "tail", text)
        mention = RelationExample(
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
            self.doubt_span(mention.text, span, "", line)
        return [mention]


def _entity(row: dict[str, Any], key: str, role: str, text: str) -> tuple[Id, spans.Span]:
    indices = f"{key}_indices"
    span = spans.offsets(fields.required(row, indices, _RECORD), f'"{indices}"')
    start, end = spans.character_span(text, span, role)
    entity_id = fields.identifier(fields.required(row, key, _RECORD), f'"{key}"')
    return fields.nfc(text)[start:end] if entity_id == "" else entity_id, (start, end)
