"""DeepKE rows, in a sheet or as JSON: a sentence, two names and where they start."""

from typing import Any

from factloom.datasets.readers.tabs import closest, occurrences
from factloom.datasets.records import NA, RelationExample
from factloom.io import fields
from factloom.io.fields import language_of_row, shown
from factloom.io.rows import BadRow, Parser
from factloom.io.sheets import Columns, by_column

COLUMNS = Columns(
    ("sentence", "head", "tail"),
    ("relation", "head_offset", "tail_offset", "head_type", "tail_type", "language"),
    {"sentence": ("text",)},
)
_ROW = 'A DeepKE row has "sentence", "relation", "head", "head_offset", "tail" and "tail_offset".'


class DeepKeParser(Parser[RelationExample]):
    def parse(self, row: Any, line: int) -> list[RelationExample]:
        row = by_column(list(fields.mapping(row, "the row").values()), COLUMNS.places(row))
        text = fields.name(fields.required(row, "sentence", _ROW), "the sentence")
        head, tail = (
            str(fields.identifier(fields.required(row, role, _ROW), f"the {role}"))
            for role in ("head", "tail")
        )
        places = closest(
            occurrences(head, text, "head", _offset(row, "head_offset")),
            occurrences(tail, text, "tail", _offset(row, "tail_offset")),
        )
        labels = fields.row_labels(row.get("relation"), "relation", self.labelled)
        mention = RelationExample(
            head,
            tail,
            text,
            *places[0],
            *places[1],
            (NA,) if labels == ("None",) else labels,  # DeepKE's own word for it
            language_of_row(row, self.language),
            head_type=fields.name(row.get("head_type"), "the head type"),
            tail_type=fields.name(row.get("tail_type"), "the tail type"),
            source=self.source,
            line=line,
        )
        return [mention]


def _offset(row: dict[str, Any], key: str) -> int | None:
    value = row.get(key)
    if value is None or not (digits := str(value).strip().removesuffix(".0")):
        return None
    if not digits.isdecimal() or len(digits) > 18:
        raise BadRow(f"{key} is {shown(value)}. Give a whole number from 0, or leave it empty.")
    return int(digits)
