"""`factloom models`."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Annotated, Any

import typer

from factloom.cli import options
from factloom.cli.output import show, show_table
from factloom.project import Project

app = typer.Typer(help="The registry of trained models.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(help="A registered model, such as pare.")]


@contextmanager
def _registered(name: str) -> Iterator[Any]:
    from factloom.registry.connection import connected
    from factloom.registry.versions import RegisteredModel

    with connected(Project.around_here()) as client:
        yield RegisteredModel(client, name)


@app.command("list")
def list_versions(as_json: options.Json = False) -> None:
    """List every version with its aliases, and say why each challenger is not champion."""
    from factloom.registry.connection import connected
    from factloom.registry.versions import CHALLENGER, listing

    with connected(Project.around_here()) as client:
        rows = listing(client)
    if as_json:
        show({"models": rows}, as_json)
    elif rows:
        reasons = [row.pop("reason") for row in rows]
        show_table(rows)
        for row, reason in zip(rows, reasons, strict=True):
            if reason and CHALLENGER in row["aliases"]:
                print(f"\n{row['name']} {row['version']}: {reason}")
    else:
        print("The registry is empty. `factloom run` trains and registers the models.")


@app.command()
def promote(
    name: Name,
    version: Annotated[str, typer.Argument(help="A number or an alias.")] = "challenger",
    as_json: options.Json = False,
) -> None:
    """Make a version the champion."""
    with _registered(name) as model:
        number = model.resolve(version)
        model.promote(number, by_hand=True)
    show({"name": name, "champion": number}, as_json)


@app.command()
def rollback(name: Name, as_json: options.Json = False) -> None:
    """Return to the champion before this one."""
    with _registered(name) as model:
        number = model.roll_back()
    show({"name": name, "champion": number}, as_json)


@app.command()
def export(
    model: options.Model,
    output: options.ModelOut,
    with_names: Annotated[
        bool, typer.Option("--with-names", help="Include the entity names that it was trained on.")
    ] = False,
    compact: Annotated[
        bool,
        typer.Option(
            "--compact", help="Keep only rounded changes to the encoder, as a starter does."
        ),
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Write a model as a folder that loads with no project and no network."""
    from factloom.registry import loading

    options.check_model_output(output)
    (loading.export_compact if compact else loading.export)(model, output, with_names=with_names)
    show({"model": str(output)}, as_json)


@app.command("import")
def import_checkpoint(
    checkpoint: Annotated[Path, typer.Argument(help="A .pth.tar file of the PARE authors' code.")],
    output: options.ModelOut,
    labels: Annotated[Path, typer.Option(help="The rel2id file that it was trained with.")],
    encoder: Annotated[str, typer.Option(help="Its encoder.")] = "bert-base-uncased",
    first_marker: Annotated[
        int, typer.Option(min=0, max=1, help="0 for the first release, which marks with [unused0].")
    ] = 1,
    as_json: options.Json = False,
) -> None:
    """Make a model folder from a checkpoint of the PARE authors' code."""
    from factloom.relations import importing

    options.check_model_output(output)
    importing.import_checkpoint(checkpoint, labels, encoder, first_marker, output)
    show({"model": str(output)}, as_json)


@app.command()
def prune(
    name: Annotated[str | None, typer.Argument(help="A registered model. Default: all.")] = None,
    keep: Annotated[int, typer.Option(min=0, help="Also spare this many newest versions.")] = 3,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only list what would go.")] = False,
    as_json: options.Json = False,
) -> None:
    """Delete old versions, and the old outputs in DVC's cache.

    It spares versions with an alias, the rollback target, their data, and all that the workspace,
    a branch, a tag or an experiment needs.
    """
    from factloom.console import note
    from factloom.pipeline.dvc import exclusive_run
    from factloom.registry import pruning
    from factloom.registry.connection import connected
    from factloom.registry.versions import RegisteredModel, model_names

    project = Project.around_here()
    alone = exclusive_run(project, note) if project and not dry_run else nullcontext()
    with alone, connected(project) as client:
        models = [
            RegisteredModel(client, each) for each in ([name] if name else model_names(client))
        ]
        old = {model.name: pruning.prunable(model, keep) for model in models}
        cached = (
            pruning.unneeded_in_cache(project, pruning.data_of_kept(client, old)) if project else []
        )
        size = sum(path.stat().st_size for path in cached)
        if not dry_run:
            for model in models:
                pruning.delete_versions(model, old[model.name])
            for path in cached:
                path.unlink()
    deleted = {"would_delete" if dry_run else "deleted": old[name] if name else old}
    named = {"name": name} if name else {}
    show({**named, **deleted, "cache_files": len(cached), "cache_bytes": size}, as_json)
