"""`factloom store`: facts, entities and events over many articles."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal

import typer

from factloom.cli import options
from factloom.cli.output import show
from factloom.errors import InputError

app = typer.Typer(help="Keep facts and events over many articles.", no_args_is_help=True)

Address = Annotated[
    str, typer.Argument(metavar="STORE", help="A SQLite file, or a postgresql:// URL.")
]
Model = Annotated[str, typer.Option(metavar="MODEL", help="A folder, a registry URI or starter.")]


@app.command()
def add(
    address: Address,
    articles: Annotated[
        Path | None, typer.Argument(help="A folder of .txt files, JSON Lines, a sheet or Parquet.")
    ] = None,
    relations: Model = "starter",
    events: Model = "starter",
    reread: Annotated[
        bool, typer.Option("--reread", help="Also read again what other models have read.")
    ] = False,
    language: options.Language = None,
    device: options.Device = "auto",
    precision: options.Precision = "auto",
    as_json: options.Json = False,
) -> None:
    """Read the new and changed articles, and tell what is new."""
    if not (articles or reread):
        raise InputError("name the articles to add, or give --reread.")
    if articles and not articles.exists():  # before a store is made, and the slow imports
        raise InputError(f"cannot read {articles}: there is no such file or folder.")
    from factloom.extraction.steps import Extractor
    from factloom.registry.loading import load_model
    from factloom.store.adding import Addition
    from factloom.store.database import Store

    with Store(address, create=bool(articles)) as store:
        addition = Addition(store)
        unread = addition.unread(articles, language or "") if articles else []
        if unread or reread:
            models = {"relations": relations, "events": events}
            loaded = [load_model(m, device, precision, task=task) for task, m in models.items()]
            addition.run(unread, Extractor(loaded[:1], loaded[1], language=language or ""), reread)
        report = addition.report()
    lists = {} if as_json else {key: report.pop(key) for key in ("top_facts", "top_events")}
    show(report, as_json)
    for key, lines in lists.items():
        if lines:
            print(f"\nAmong the new {key.removeprefix('top_')}:", *lines, sep="\n  ")


@app.command()
def serve(
    address: Address,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free one.")] = 8001,
) -> None:
    """Search and browse, on loopback. Prints the address."""
    from factloom.store import server
    from factloom.store.database import Store

    with Store(address) as store, suppress(KeyboardInterrupt):
        server.serve(store, port)


@app.command()
def export(
    address: Address,
    what: Annotated[Literal["facts", "entities", "events", "graph"], typer.Argument()],
    output: Annotated[
        Path, typer.Option("--output", "-o", help=".jsonl, .csv or .html; .graphml for the graph.")
    ],
    as_json: options.Json = False,
) -> None:
    """Write the facts, the entities, the events or the graph to a file."""
    from factloom.store import export
    from factloom.store.database import Store

    with Store(address) as store:
        options.check_outputs([output], [store.path])
        show({"facts" if what == "graph" else what: export.export(store, what, output)}, as_json)


@app.command()
def review(
    address: Address,
    output: Annotated[Path, typer.Option("--output", "-o", help="The CSV to write.")],
    size: options.ReviewSize = 100,
    about: Annotated[str | None, typer.Option(help="Only the facts of this name.")] = None,
) -> None:
    """Write the least certain facts to a sheet, for you to judge."""
    from factloom.store.corrections import write_review
    from factloom.store.database import Store

    with Store(address) as store:
        options.check_outputs([], [store.path], review=output)
        write_review(store, output, size, about)


@app.command()
def correct(
    address: Address,
    entities: Annotated[
        Path | None, typer.Option(help="A sheet with name, and perhaps id, type and aliases.")
    ] = None,
    reviewed: Annotated[
        list[Path] | None, typer.Option(help="An answered review sheet. May be repeated.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Overrule the models with an entity sheet, or with answers to a review."""
    from factloom.store import corrections
    from factloom.store.database import Store

    if not (entities or reviewed):
        raise InputError("give --entities, --reviewed or both.")
    with Store(address, create=not reviewed) as store:
        show(corrections.correct(store, entities, reviewed or []), as_json)
