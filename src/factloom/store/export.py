"""Taking facts, entities, events, marks or the graph out of the store, by the file's suffix."""

import re
from collections.abc import Iterable, Iterator
from itertools import count, islice
from pathlib import Path
from typing import Any

from sqlalchemy import Connection

from factloom.errors import InputError
from factloom.files import replacing_file, write_json_lines
from factloom.io.knowledge import ALIAS_SEPARATOR
from factloom.io.sheets import write_csv
from factloom.pages import write_page
from factloom.store import answers, entity_sheet, queries
from factloom.store.queries import Filter, Record

_SHEET_SENTENCES = 5
_SENTENCES = {  # of each fact
    **dict.fromkeys((".jsonl", ".parquet")),
    **dict.fromkeys((".csv", ".xlsx"), _SHEET_SENTENCES),
    ".html": 20,
}
_ENDS = ("head", "relation", "tail", "head_name", "tail_name")
_FIGURES = ("score", "confirmed", "articles", "first_seen", "last_seen")
_COLUMNS = {
    "facts": ("id", *_ENDS, *_FIGURES, "models", "evidence", "status", "status_date"),
    "entities": ("id", "name", "type", "aliases", "articles", "qualifier", entity_sheet.EXPORTED),
    "events": ("id", "story", "title", "date", "participants", "sentences", "last_seen"),
}
_WORKSHEET_COLUMNS = _COLUMNS | {  # for people, whereas programs count on a CSV's order
    "facts": ("id", *_ENDS, "status", "status_date", *_FIGURES, "models", "evidence")
}
_NOT_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_WORKSHEET_ROWS = 1_048_575  # under the header
_LONGEST_CELL = 32_767


def check_suffix(what: str, path: Path) -> None:
    suffixes = {"graph": [".graphml"], "marks": [".csv"]}.get(what, list(_SENTENCES))
    if path.suffix.lower() not in suffixes:
        raise InputError(f"cannot write the {what} to {path}. End it in {', '.join(suffixes)}.")


def export(db: Connection, what: str, path: Path, wanted: Filter) -> int:
    """Returns how many records, or edges, it wrote."""
    check_suffix(what, path)
    if what == "graph":
        return _write_graph(db, path, wanted)
    if what == "marks":
        if any(wanted):
            raise InputError("the marks are exported whole. Leave out the filters.")
        return answers.write_marks(db, path)
    suffix, counter = path.suffix.lower(), count()
    if suffix == ".xlsx":
        _check_fits_worksheet(db, what, wanted)
    found = _records(db, what, wanted, _SENTENCES[suffix])
    records = (record for record, _ in zip(found, counter, strict=False))
    if suffix == ".jsonl":
        write_json_lines(path, records)
    elif suffix == ".parquet":
        _write_parquet(path, what, records)
    elif suffix == ".html":
        write_page(path, "store_export.html", what=what, records=records)
    else:
        flat = map(entity_sheet.as_row, records) if what == "entities" else records
        columns = (_WORKSHEET_COLUMNS if suffix == ".xlsx" else _COLUMNS)[what]
        rows = ([_cell(record[column]) for column in columns] for record in flat)
        if suffix == ".xlsx":
            _write_workbook(path, what, rows)
        else:
            texts = ([f"{c:.4f}" if isinstance(c, float) else c for c in row] for row in rows)
            write_csv(path, columns, texts)
    return next(counter)


def _records(db: Connection, what: str, wanted: Filter, sentences: int | None) -> Iterator[Record]:
    if what == "facts":
        return queries.facts(db, wanted, sentences=sentences)
    return queries.events(db, wanted) if what == "events" else queries.entities(db, wanted)


def _cell(value: Any) -> object:
    if value is None or isinstance(value, bool):
        return "yes" if value else ""
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return "\n".join(map(_cited, value[:_SHEET_SENTENCES]))
    return ALIAS_SEPARATOR.join(value) if isinstance(value, list) else value


def _cited(sentence: Record) -> str:
    source = dict.fromkeys(filter(None, (sentence[key] for key in ("article", "date", "url"))))
    return f"{sentence['text']} [{' '.join(source)}]"


def _legal_in_xml(text: str) -> str:
    return _NOT_XML.sub(lambda found: ascii(found[0])[1:-1], text)


def _check_fits_worksheet(db: Connection, what: str, wanted: Filter) -> None:
    beyond = queries.Page(_WORKSHEET_ROWS, 1)
    if any(getattr(queries, what)(db, wanted, beyond)):
        raise InputError(
            f"a worksheet holds {_WORKSHEET_ROWS:,} rows, and there are more {what}. "
            "Filter them, or write .csv or .parquet."
        )


def _write_workbook(path: Path, what: str, rows: Iterable[list[object]]) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    workbook = Workbook(write_only=True)
    sheet = workbook.create_sheet(what)

    def cell(value: object) -> object:
        if not isinstance(value, str) or not value:
            return value if value != "" else None
        text = WriteOnlyCell(sheet, _legal_in_xml(value)[:_LONGEST_CELL])
        text.data_type = "s"  # or a name that starts with = would be a formula
        return text

    sheet.freeze_panes = "A2"
    sheet.append(_WORKSHEET_COLUMNS[what])
    for row in rows:
        sheet.append(list(map(cell, row)))
    with replacing_file(path) as scratch, scratch.open("wb") as stream:
        workbook.save(stream)


def _parquet_schema(what: str) -> Any:
    """Stated, since a column of unknown dates or statuses would otherwise have no type."""
    import pyarrow as pa

    def typed(kind: Any, names: str) -> dict[str, Any]:
        return dict.fromkeys(names.split(), kind)

    text, whole = pa.string(), pa.int64()
    texts, span = pa.list_(text), pa.list_(whole)
    sentence = typed(text, "article text date url") | typed(whole, "start end")
    evidence = sentence | typed(span, "head_pos tail_pos") | typed(text, "status language model")
    schemas = {
        "facts": {"id": whole}
        | typed(text, "head relation tail head_name tail_name head_type tail_type")
        | {"score": pa.float64(), "confirmed": pa.bool_(), "articles": whole}
        | typed(text, "status status_date first_seen last_seen")
        | {"models": texts, "evidence": pa.list_(pa.struct(evidence))},
        "entities": typed(text, "id name type qualifier") | {"articles": whole, "aliases": texts},
        "events": typed(whole, "id story")
        | typed(text, "title date last_seen")
        | typed(texts, "participants participant_ids")
        | {"sentences": pa.list_(pa.struct(sentence | {"name_pos": pa.list_(span)}))},
    }
    return pa.schema(schemas[what])


def _write_parquet(path: Path, what: str, records: Iterator[Record]) -> None:
    import pyarrow.parquet

    schema = _parquet_schema(what)
    with (
        replacing_file(path) as scratch,
        scratch.open("wb") as stream,
        pyarrow.parquet.ParquetWriter(stream, schema) as writer,
    ):
        while batch := list(islice(records, 5_000)):
            writer.write_table(pyarrow.Table.from_pylist(batch, schema))


def _write_graph(db: Connection, path: Path, wanted: Filter) -> int:
    import networkx

    graph: Any = networkx.MultiDiGraph()
    for row in queries.fact_rows(db, wanted):
        ends = (row.head, row.head_name, row.head_type), (row.tail, row.tail_name, row.tail_type)
        for node, name, kind in (map(_legal_in_xml, end) for end in ends):
            graph.add_node(node, label=name, type=kind)
        relation = _legal_in_xml(row.relation)
        values = {"label": relation, "relation": relation, "articles": row.sources}
        values |= {key: getattr(row, key) for key in ("score", "status", "first_seen", "last_seen")}
        graph.add_edge(_legal_in_xml(row.head), _legal_in_xml(row.tail), key=row.id, **values)
    with replacing_file(path) as scratch:
        networkx.write_graphml_xml(graph, scratch, named_key_ids=False)
    return graph.number_of_edges()
