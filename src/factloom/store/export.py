"""Taking facts, entities, events or the graph out of the store, by the file's suffix."""

import re
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import Any

from sqlalchemy import Connection

from factloom.errors import InputError
from factloom.files import replacing_file, write_json_lines
from factloom.io.knowledge import ALIAS_SEPARATOR
from factloom.io.sheets import write_csv
from factloom.pages import write_page
from factloom.store import queries
from factloom.store import tables as t
from factloom.store.database import Store

_SENTENCES = {".jsonl": None, ".csv": 5, ".html": 20}  # of each fact or event
_FIGURES = ("score", "confirmed", "articles", "first_seen", "last_seen")
_COLUMNS = {
    "facts": (
        "id",
        "head",
        "relation",
        "tail",
        "head_name",
        "tail_name",
        *_FIGURES,
        "models",
        "evidence",
    ),
    "entities": ("id", "name", "type", "aliases", "articles"),
    "events": ("id", "story", "title", "date", "participants", "sentences"),
}
_NOT_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")

Record = dict[str, Any]


def export(store: Store, what: str, path: Path) -> int:
    """Returns how many records, or edges, it wrote."""
    suffix, counter = path.suffix.lower(), count()
    if suffix not in (suffixes := [".graphml"] if what == "graph" else list(_SENTENCES)):
        raise InputError(f"cannot write the {what} to {path}. End it in {', '.join(suffixes)}.")

    with store.reading() as db:
        if what == "graph":
            return _write_graph(db, path)
        found = _records(db, what, _SENTENCES[suffix])
        records = (record for record, _ in zip(found, counter, strict=False))
        if suffix == ".jsonl":
            write_json_lines(path, records)
        elif suffix == ".csv":
            header = _COLUMNS[what]
            write_csv(path, header, ([_cell(each[key]) for key in header] for each in records))
        else:
            write_page(path, "store_export.html", what=what, records=records)
    return next(counter)


def _records(db: Connection, what: str, sentences: int | None) -> Iterator[Record]:
    if what == "facts":
        order = t.facts.c.sources.desc(), t.facts.c.score.desc(), t.facts.c.id
        return (queries.fact(db, r, sentences) for r in db.execute(queries.FACTS.order_by(*order)))
    if what == "events":
        rows = db.execute(t.events.select().order_by(t.events.c.date.desc(), t.events.c.id))
        return (queries.event(db, row) for row in rows)
    rows = db.execute(
        queries.ENTITIES.order_by(queries.ENTITIES.selected_columns.articles.desc(), "id")
    )
    return (row._asdict() | {"aliases": queries.aliases(db, row)} for row in rows)


def _cell(value: Any) -> object:
    if isinstance(value, bool):
        return "yes" if value else ""
    if isinstance(value, float):
        return f"{value:.4f}"
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return "\n".join(
            f"{each['text']} [{each['article']}]" for each in value[: _SENTENCES[".csv"]]
        )
    return ALIAS_SEPARATOR.join(value) if isinstance(value, list) else value


def _write_graph(db: Connection, path: Path) -> int:
    import networkx

    def legal(text: str) -> str:
        return _NOT_XML.sub(lambda found: ascii(found[0])[1:-1], text)

    graph: Any = networkx.MultiDiGraph()
    for row in db.execute(queries.FACTS.order_by(t.facts.c.id)):
        values = {"label": legal(row.relation), "relation": legal(row.relation), "score": row.score}
        values |= {
            "articles": row.sources,
            "first_seen": row.first_seen,
            "last_seen": row.last_seen,
        }
        graph.add_edge(legal(row.head), legal(row.tail), key=row.id, **values)
    for row in db.execute(t.entities.select()):
        if (node := legal(row.id)) in graph:
            graph.add_node(node, label=legal(row.name), type=legal(row.type))
    with replacing_file(path) as scratch:
        networkx.write_graphml_xml(graph, scratch, named_key_ids=False)
    return graph.number_of_edges()
