"""Reading relation data in any of its formats."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from factloom.console import warn
from factloom.datasets.readers import opennre, semeval, tabs
from factloom.datasets.readers.annotated import AnnotatedParser, DoccanoParser, LabelStudioParser
from factloom.datasets.readers.docred import DocRedParser
from factloom.datasets.records import RelationExample
from factloom.errors import InputError, nearest
from factloom.files import text_lines
from factloom.io.fields import doubt_relations, language_of_file, shown
from factloom.io.json_records import json_records
from factloom.io.rows import BadRow, OnFault, Parser, Rows, memory_rows, parse_rows
from factloom.io.sheets import SUFFIXES, has_header, read_sheet

if TYPE_CHECKING:
    from factloom.settings.datasets import RelationFormat

_PARSERS: dict[str, type[Parser[RelationExample]]] = {
    "opennre": opennre.OpenNreParser,
    "tabs": tabs.TabsParser,
    "docred": DocRedParser,
    "semeval": semeval.SemEvalParser,
    "relx_distant": opennre.RelxDistantParser,
    "doccano": DoccanoParser,
    "label_studio": LabelStudioParser,
    "deepke": tabs.DeepKeParser,
    "fewrel": opennre.FewRelParser,
}
_LOOK_AHEAD = 50  # lines or records in which to find one that shows the format


def read_examples(
    path: Path,
    format: RelationFormat = "auto",
    *,
    labelled: bool = True,
    on_fault: OnFault | None = None,
) -> Iterator[RelationExample]:
    """Stream a file's examples. A bad row raises InputError, or goes to `on_fault` if given."""
    if format != "auto" and format not in _PARSERS:
        raise InputError(f"unknown format {format!r}. {nearest(format, ['auto', *_PARSERS])}")
    name, rows = _rows(path, format)
    rows = opennre.fewrel_sentences(rows) if name == "fewrel" else rows
    parser = _PARSERS[name](path.name, language_of_file(path), labelled)
    if isinstance(parser, AnnotatedParser):
        rows = list(rows)
        parser.settle_unit(row for _, row in rows)
    example, labels = None, set[str]()
    for example in parse_rows(rows, parser.parse, path, on_fault):
        labels.update(example.relations)
        yield example
    doubt_relations(path, labels)
    for what, lines in parser.doubts.items():
        warn(f"{path}: {what}: {lines}.")
    for what, count in parser.left_out.items():
        warn(f"{path}: left out {what}: {count:,}.")
    if example is None and on_fault is None:
        raise InputError(f"{path} has no sentence that mentions two entities. Give one that has.")


def examples_from(
    rows: Iterable[Mapping[str, Any]], *, labelled: bool = False
) -> Iterator[RelationExample]:
    """The examples of OpenNRE rows in memory. A value of None counts as absent."""
    return parse_rows(memory_rows(rows), opennre.OpenNreParser("", "", labelled).parse)


def _rows(path: Path, format: str) -> tuple[str, Rows]:
    """The format, settled, and the rows as its parser takes them. A pipe is read only once."""
    suffix = path.suffix.lower()
    if (format == "deepke" and suffix in SUFFIXES) or (
        format == "auto" and (suffix == ".xlsx" or has_header(path, tabs.DEEPKE_COLUMNS))
    ):
        return "deepke", read_sheet(path, tabs.DEEPKE_COLUMNS)
    lines: Rows = text_lines(path)
    if format == "auto":
        start, lines = _peek(lines)
        format = next(filter(None, (_format_of_line(line) for _, line in start)), "")
        if not format and (written := [row for row in start if row[1].strip()]):
            return "opennre", [(written[0][0], _unknown_format(written[0][1]))]
    if format == "semeval":
        return format, semeval.entries(lines)
    if format == "tabs":
        return format, (row for row in lines if row[1].strip())
    if format in _PARSERS:
        return format, json_records(path, lines)
    start, records = _peek(json_records(path, lines))
    return next(filter(None, (_format_of_record(row) for _, row in start)), "opennre"), records


def _peek(rows: Rows) -> tuple[list[tuple[int, Any]], Rows]:
    rest = iter(rows)
    start = list(islice(rest, _LOOK_AHEAD))
    return start, chain(start, rest)


def _format_of_line(line: str) -> str | None:
    if line.lstrip().startswith(("{", "[")):
        return "json"
    if semeval.is_sentence(line):
        return "semeval"
    return "tabs" if line.strip().count("\t") >= 2 else None


def _format_of_record(record: Any) -> str | None:
    if not isinstance(record, dict):
        return None
    keys = record.keys()
    if "h" in keys or "t" in keys:
        return "fewrel" if opennre.is_fewrel_sentence(record) else "opennre"
    if "vertexSet" in keys or "sents" in keys:
        return "docred"
    if "entity1" in keys or "entity1_indices" in keys:
        return "relx_distant"
    if keys & {"annotations", "annotation_id"}:
        return "label_studio"
    if "entities" in keys or (isinstance(record.get("label"), list) and "text" in keys):
        return "doccano"
    if {"sentence", "head", "tail"} <= set(map(str.lower, map(str, keys))):
        return "deepke"
    return "fewrel" if opennre.is_fewrel_file(record) else None


def _unknown_format(line: str) -> BadRow:
    return BadRow(
        f"{shown(line)} is in no known format. Give one JSON object a line, SemEval sentences, "
        "a .csv sheet with the columns sentence, relation, head and tail, "
        f"or columns separated by tabs, not commas or semicolons ({tabs.TAB_COLUMNS})."
    )
