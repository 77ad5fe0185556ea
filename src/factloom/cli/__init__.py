"""The `factloom` command. Each command imports what it needs when it runs, so help is instant."""

import io
import sys
from typing import Annotated

import typer

from factloom import __version__
from factloom.cli import events, models, project, relations, store, up
from factloom.environment import share_cores, switch_off_telemetry
from factloom.errors import reported

app = typer.Typer(
    help="Turn text into facts and events, and keep the models that do it current.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.add_typer(project.app)
app.add_typer(up.app)
app.add_typer(relations.app, name="relations")
app.add_typer(events.app, name="events")
app.add_typer(store.app, name="store")
app.add_typer(models.app, name="models")


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"factloom {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    switch_off_telemetry()
    share_cores()


def main(arguments: list[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a locale may lack the letters of a name
        sys.stdout.reconfigure(errors="backslashreplace")
    with reported():
        app(arguments, prog_name="factloom")
