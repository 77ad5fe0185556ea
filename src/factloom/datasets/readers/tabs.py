"""Relation examples whose names have to be found in their sentence: tab-separated, or DeepKE's."""

import re
from collections.abc import Iterator
from itertools import product
from typing import Any, NamedTuple

from factloom.datasets.readers.spans import Span, gap
from factloom.datasets.records import NA, RelationExample
from factloom.io import fields
from factloom.io.fields import language_of_row, shown
from factloom.io.rows import BadRow, Parser
from factloom.io.sheets import Columns, by_column, unquoted
from factloom.text.matching import plain

TAB_COLUMNS = "head id, tail id, head name, tail name, relation, text"
_LAYOUT = f"The columns, with no title or header row above them, are: {TAB_COLUMNS}."
_END = "###END###"
_MAX_CANDIDATES = 30  # occurrences of one name that are weighed against the other's

DEEPKE_COLUMNS = Columns(
    ("sentence", "head", "tail"),
    ("relation", "head_offset", "tail_offset", "head_type", "tail_type", "language"),
    {"sentence": ("text",)},
)
_DEEPKE_ROW = (
    'A DeepKE row has "sentence", "relation", "head", "head_offset", "tail" and "tail_offset".'
)


class _Occurrence(NamedTuple):
    inside_word: bool
    respelt: bool
    span: Span


class TabsParser(Parser[RelationExample]):
    """Rows with no offsets, as in GIDS and Riedel's NYT files."""

    def parse(self, row: str, line: int) -> list[RelationExample]:
        head, tail, head_name, tail_name, relation, text = self._cells(row)
        heads = _occurrences(head_name, text, "head", layout=_LAYOUT)
        tails = _occurrences(tail_name, text, "tail", layout=_LAYOUT)
        head_span, tail_span = _closest(heads, tails)
        for *_, (start, end) in heads + tails:
            text = text[:start] + text[start:end].replace("_", " ") + text[end:]
        example = RelationExample(
            head or head_name,
            tail or tail_name,
            text,
            *head_span,
            *tail_span,
            fields.row_labels(relation, "relation in column 5", self.labelled),
            self.language,
            source=self.source,
            line=line,
        )
        return [example]

    def _cells(self, row: str) -> list[str]:
        cells = [
            unquoted(cell.strip()) for cell in fields.nfc(fields.string(row, "the row")).split("\t")
        ]
        if len(cells) == 5 and not self.labelled:
            cells.insert(4, "")
        if len(cells) < 6:
            raise BadRow(
                f"{shown(row)} has {len(cells)} of the 6 columns. "
                f"Separate them with tabs. {_LAYOUT}"
            )
        # Before the end mark a tab is part of the text; with no mark it starts an extra column.
        text, marked, _ = " ".join(cells[5:]).partition(_END)
        return [*cells[:5], text.strip() if marked else cells[5]]


def _occurrences(
    name: str, text: str, role: str, near: int | None = None, layout: str = ""
) -> list[_Occurrence]:
    """Where a name stands in the text, whole words first; or the one place nearest to `near`."""
    spaced_name, spaced_text = _spaced(name).strip(), _spaced(text)
    if not spaced_name:
        raise BadRow(f"the {role} name is empty. {layout}".rstrip())
    found = list(_find_all(spaced_name, spaced_text))
    if all(_inside_word(span, text) for span in found):
        pattern = re.compile(re.escape(spaced_name), re.IGNORECASE)
        found = [match.span() for match in pattern.finditer(spaced_text)]
    if not found:
        raise BadRow(
            f"the {role} name {shown(name)} does not occur in the text {shown(text)}. "
            f"Spell it as the text does. {layout}".rstrip(),
            "span",
        )
    if near is not None:
        found = [min(found, key=lambda span: abs(span[0] - near))]
    return sorted(
        _Occurrence(_inside_word(span, text), text[span[0] : span[1]] != name, span)
        for span in found
    )


def _closest(heads: list[_Occurrence], tails: list[_Occurrence]) -> tuple[Span, Span]:
    head, tail = min(product(heads[:_MAX_CANDIDATES], tails[:_MAX_CANDIDATES]), key=_badness)
    return head.span, tail.span


def _spaced(text: str) -> str:
    return plain(text).replace("_", " ").replace("\N{NO-BREAK SPACE}", " ")


def _find_all(name: str, text: str) -> Iterator[Span]:
    start = text.find(name)
    while start >= 0:
        yield start, start + len(name)
        start = text.find(name, start + 1)


def _inside_word(span: Span, text: str) -> bool:
    start, end = span
    return any(side.isalnum() or side == "_" for side in (text[:start][-1:], text[end : end + 1]))


def _badness(pair: tuple[_Occurrence, _Occurrence]) -> tuple[int, bool, int, int]:
    head, tail = pair
    distance = gap(head.span, tail.span)
    return head.inside_word + tail.inside_word, distance < 0, head.respelt + tail.respelt, distance


class DeepKeParser(Parser[RelationExample]):
    """A row, of a sheet or in JSON, has a sentence, two names and perhaps where they start."""

    def parse(self, row: Any, line: int) -> list[RelationExample]:
        row = by_column(list(fields.mapping(row, "the row").values()), DEEPKE_COLUMNS.places(row))
        text = fields.name(fields.required(row, "sentence", _DEEPKE_ROW), "the sentence")
        head, tail = (
            str(fields.identifier(fields.required(row, role, _DEEPKE_ROW), f"the {role}"))
            for role in ("head", "tail")
        )
        places = _closest(
            _occurrences(head, text, "head", _offset(row, "head_offset")),
            _occurrences(tail, text, "tail", _offset(row, "tail_offset")),
        )
        labels = fields.row_labels(row.get("relation"), "relation", self.labelled)
        example = RelationExample(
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
        return [example]


def _offset(row: dict[str, Any], key: str) -> int | None:
    value = row.get(key)
    if value is None or not (digits := str(value).strip().removesuffix(".0")):
        return None
    if not digits.isdecimal() or len(digits) > 18:
        raise BadRow(f"{key} is {shown(value)}. Give a whole number from 0, or leave it empty.")
    return int(digits)
