"""`factloom store`: facts, entities and events over many articles."""

import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from factloom.cli import options, output
from factloom.console import note
from factloom.errors import InputError

app = typer.Typer(help="Keep facts and events over many articles.", no_args_is_help=True)

Address = Annotated[
    str, typer.Argument(metavar="STORE", help="A SQLite file, or a postgresql:// URL.")
]

_MODEL_HELP = "A folder, a registry URI or starter."
_HEADINGS = {
    "top_facts": "Among the new facts",
    "top_events": "Among the new events",
    "top_removed": "Among the removed facts",
}
_CONTROL = re.compile("[\0-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_SHOWN_FACTS, _SHOWN_TIMELINE = 10, 40  # under each heading, and in all


@app.command()
def add(
    address: Address,
    articles: Annotated[
        Path | None, typer.Argument(help="A file of articles, or a folder of them.")
    ] = None,
    relations: Annotated[
        list[str] | None,
        typer.Option(metavar="MODEL", help=f"{_MODEL_HELP} May be repeated.  [default: starter]"),
    ] = None,
    events: Annotated[str, typer.Option(metavar="MODEL", help=_MODEL_HELP)] = "starter",
    reread: Annotated[
        bool, typer.Option("--reread", help="Also read the stored articles that a model has not.")
    ] = False,
    date: Annotated[
        str | None, typer.Option(metavar="DAY", help="The date of the articles that have none.")
    ] = None,
    language: options.Language = None,
    device: options.Device = "auto",
    precision: options.Precision = "auto",
    as_json: options.Json = False,
) -> None:
    """Read the new and revised articles, and tell what is new and what was removed."""
    if not (articles or reread):
        raise InputError("name the articles to add, or give --reread.")
    if date and not articles:
        raise InputError("--date dates the articles that you name. Name them.")
    if articles and not articles.exists():  # before a store is made, and the slow imports
        raise InputError(f"cannot read {articles}: there is no such file or folder.")
    from factloom.io.dates import given_day
    from factloom.registry.loading import load_extractor
    from factloom.store.adding import Addition
    from factloom.store.database import Store
    from factloom.store.findings import read

    day = given_day(date, "--date") if date else ""
    with Store(address, create=bool(articles)) as store:
        addition = Addition(store, day)
        unread = addition.unread(articles, language or "") if articles else ()
        if unread or reread:
            models = relations or ["starter"], events
            extractor = load_extractor(*models, device, precision, language or "")
            for batch in addition.batches(unread, extractor.versions if reread else None):
                addition.write(read(batch.documents, extractor), batch.is_rereading)
        _show_report(addition.report(), as_json)


@app.command()
def remove(
    address: Address,
    ids: Annotated[list[str], typer.Argument(metavar="ID...", help="As commands show them.")],
    as_json: options.Json = False,
) -> None:
    """Take articles out, with all that only they gave."""
    from factloom.store import adding
    from factloom.store.database import Store

    with Store(address) as store:
        _show_report(adding.remove(store, ids), as_json)


@app.command()
def show(
    address: Address,
    name: Annotated[str, typer.Argument(help="An entity's name, a part of it, or its id.")],
    as_json: options.Json = False,
) -> None:
    """Print an entity's profile and timeline."""
    from factloom.store import profiles, queries, search
    from factloom.store.database import Store

    # One more than is printed tells whether there are more.
    count, latest = (None, None) if as_json else (_SHOWN_FACTS + 1, _SHOWN_TIMELINE + 1)
    with Store(address) as store, store.reading() as db:
        entity = search.entity_named(db, name)
        wanted, page = queries.Filter(entity.id), queries.Page(0, latest)
        record = queries.entity_record(db, entity)
        record["profile"] = profiles.profile(db, entity.id, count, None if as_json else 1)
        record["timeline"] = profiles.timeline(db, wanted, page, None if as_json else 3)[::-1]
        others = [row.id for row in search.search(db, name) if row.id != entity.id]
    if as_json:
        return output.show(record, as_json)
    _print_lines(*_profile_lines(record), *_timeline_lines(record["timeline"]))
    if others:
        _print_lines("", f"Other matches: {'; '.join(others)}")
    return None


@app.command()
def serve(
    address: Address,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free one.")] = 8001,
    allow_marks: Annotated[
        bool, typer.Option("--allow-marks", help="Show buttons that mark a fact right or wrong.")
    ] = False,
) -> None:
    """Search and browse, on loopback. Prints a link that signs you in."""
    from factloom.store import server
    from factloom.store.database import Store

    with Store(address) as store, suppress(KeyboardInterrupt):
        server.serve(store, port, allow_marks)


@app.command()
def export(
    address: Address,
    what: Annotated[Literal["facts", "entities", "events", "graph", "marks"], typer.Argument()],
    path: Annotated[
        Path,
        typer.Option(
            "--output",
            "-o",
            help=".jsonl, .csv, .xlsx, .parquet or .html; .graphml for the graph; .csv for marks.",
        ),
    ],
    about: Annotated[str | None, typer.Option(metavar="NAME", help="Of one entity.")] = None,
    relation: Annotated[str | None, typer.Option(help="Of one relation.")] = None,
    status: Annotated[
        Literal["current", "former", "planned", "cancelled"] | None,
        typer.Option(help="Of facts with this status."),
    ] = None,
    since: Annotated[
        str | None, typer.Option(metavar="DAY", help="Reported on this day or later.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Write the facts, the entities, the events, the graph or the page's marks to a file."""
    from factloom.store import export
    from factloom.store.database import Store
    from factloom.store.reader import filter_for

    with Store(address) as store, store.reading() as db:
        options.check_outputs([path], [store.path])
        wanted = filter_for(db, about, relation, status, since)
        if about and about != wanted.entity:
            note(f"Taking {about!r} to mean {wanted.entity!r}.")
        count = export.export(db, what, path, wanted)
    output.show({"facts" if what == "graph" else what: count}, as_json)


@app.command()
def review(
    address: Address,
    path: Annotated[Path, typer.Option("--output", "-o", help="The CSV to write.")],
    size: options.ReviewSize = 100,
    about: Annotated[str | None, typer.Option(help="Only the facts of this name.")] = None,
    relation: Annotated[str | None, typer.Option(help="Only the facts of this relation.")] = None,
) -> None:
    """Write the least certain facts, and doubtful merges, to a sheet for you to judge."""
    from factloom.store import answers, reader, search
    from factloom.store.database import Store

    with Store(address) as store, store.reading() as db:
        options.check_outputs([], [store.path], review=path)
        matches = (
            [] if about is None else [search.entity_named(db, about), *search.search(db, about)]
        )
        wanted = reader.filter_for(db, relation=relation)
        answers.write_review(db, path, size, [row.id for row in matches], wanted.relation)


@app.command()
def correct(
    address: Address,
    entities: Annotated[
        list[Path] | None,
        typer.Option(help="A sheet with name, and perhaps id, type and aliases. May be repeated."),
    ] = None,
    reviewed: Annotated[
        list[Path] | None, typer.Option(help="An answered review sheet. May be repeated.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Overrule the models with entity sheets, or with answers to reviews."""
    from factloom.store import corrections
    from factloom.store.database import Store

    if not (entities or reviewed):
        raise InputError("give --entities, --reviewed or both.")
    with Store(address) as store:
        output.show(corrections.correct(store, entities or [], reviewed or []), as_json)


def _print_lines(*lines: str) -> None:
    """Print what articles said, with an escape for what a terminal would obey or cannot show."""
    encoding = sys.stdout.encoding or "utf-8"
    for line in lines:
        inert = _CONTROL.sub(lambda found: ascii(found[0])[1:-1], line)
        print(inert.encode(encoding, "backslashreplace").decode(encoding))


def _show_report(report: dict[str, Any], as_json: bool) -> None:
    lists = {} if as_json else {key: report.pop(key, []) for key in _HEADINGS}
    output.show(report, as_json)
    for key, lines in lists.items():
        if lines:
            _print_lines("", f"{_HEADINGS[key]}:", *(f"  {line}" for line in lines))


def _profile_lines(entity: dict[str, Any]) -> Iterator[str]:
    count = f"{entity['articles']:,} article{'s' * (entity['articles'] != 1)}"
    details = ", ".join(filter(None, (entity["type"], entity["qualifier"], count)))
    yield f"{entity['name']} ({details})"
    if entity["aliases"]:
        yield f"Also called {'; '.join(entity['aliases'][:_SHOWN_FACTS])}"
    for heading, facts in entity["profile"].items():
        yield from ("", heading.capitalize())
        for fact in facts[:_SHOWN_FACTS]:
            state = " ".join(
                filter(None, (fact["status"], fact["status_date"] or fact["last_seen"]))
            )
            yield f"  {_triple(fact)}" + (f" ({state})" if state else "")
        if facts[_SHOWN_FACTS:]:
            yield "  There are more, which --json gives."


def _timeline_lines(timeline: list[dict[str, Any]]) -> Iterator[str]:
    if timeline:
        yield from ("", "Timeline")
    if timeline[_SHOWN_TIMELINE:]:
        yield "  There is more before this, which --json gives."
    for item in timeline[-_SHOWN_TIMELINE:]:
        if item["kind"] == "event":
            words, sentences = item["title"], item["sentences"]
        else:
            was = f", was {item['previous']}" if item["previous"] else ""
            words, sentences = f"{_triple(item)} ({item['status']}{was})", item["evidence"]
        source = next((each["url"] or each["article"] for each in sentences), "a review")
        yield f"  {item['date'] or 'no date':10}  {words} [{source}]"


def _triple(fact: dict[str, Any]) -> str:
    return f"{fact['head_name']} | {fact['relation']} | {fact['tail_name']}"
