"""The commands that act on a whole project."""

import os
import shlex
import shutil
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from factloom.cli import options
from factloom.cli.output import show, show_table
from factloom.errors import InputError
from factloom.project import Project

app = typer.Typer()

_NEXT = {  # what to do first in a new project, where that is not a run
    "articles": "factloom store add store.db new_articles\n\n"
    "That is step 2 of factloom's docs/tutorial.md, which goes on to train a model of your own."
}
_LEGEND = (
    "A baseline is the best answer that reads no text. `validation` is the score on all the\n"
    "validation data, whose selection half picks a model and whose promotion half then judges it."
)


@app.command()
def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")],
    preset: Annotated[
        str, typer.Option(help="sample, articles, starter, open, studies or paper.")
    ] = "sample",
    as_json: options.Json = False,
) -> None:
    """Make a project folder, with git and DVC set up."""
    from factloom.scaffold import create_project

    create_project(folder, preset)
    if as_json:
        show({"project": str(folder), "preset": preset}, as_json)
    else:
        print(f"Made {folder} with the {preset} preset. Next:\n")
        print(f"  cd {shlex.quote(str(folder))} && {_NEXT.get(preset, 'factloom run')}")


@app.command()
def run(
    stages: Annotated[
        list[str] | None, typer.Argument(metavar="[STAGE]...", help="Default: all of them.")
    ] = None,
    force: Annotated[
        bool, typer.Option("--force", help="Run the named stages, or all, even if up to date.")
    ] = False,
    plan: Annotated[
        bool, typer.Option("--plan", help="Only check the data, and list the trainings to come.")
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Bring the pipeline up to date, as `dvc repro` does, in this Python environment."""
    from factloom.console import note
    from factloom.pipeline.command import run_all
    from factloom.pipeline.orchestration import open_run
    from factloom.report.findings import summarise

    if plan and stages:
        raise InputError("--plan lists the whole pipeline. Leave the stages out.")
    with open_run(None, None, {}, False, note) as turn:
        project = turn.project
        run_all(turn, stages or [], force=force, only_plan=plan)
        summary = {"models": [], "contests": []} if plan else summarise(project, turn.params)
    if as_json:
        show(summary, as_json)
    elif rows := summary["models"]:
        print()
        show_table([{key: row[key] for key in row if key != "task"} for row in rows])
        print(f"\n{_LEGEND}")
        for contest in summary["contests"]:
            print(f"\nThe contest for {contest['name']}: {contest['reason']}")
        reports = (project.report(task) for task in {row["task"]: None for row in rows})
        if written := [os.path.relpath(path) for path in reports if path.exists()]:
            print(f"\nReports: {', '.join(written)}")
        _suggest(project, rows)


@app.command()
def upgrade(as_json: options.Json = False) -> None:
    """Bring a project of an earlier format to today's. Your edited files are kept as NAME.old."""
    from factloom.pipeline.upgrade import upgrade

    done = asdict(upgrade(Project.find()))
    if as_json:
        show(done, as_json)
        return
    if not any(done.values()):
        print("The project has today's format already.")
        return
    counts = (len(done[outcome]) for outcome in ("replaced", "added", "removed"))
    print("Replaced {} files, added {} and removed {}.".format(*counts))
    leads = {
        "settings": "params.yaml now states these, so that its models and data stay what they were",
        "stages": "Your own stages are in the new dvc.yaml",
        "edited": "You had edited these. Carry over to the new files what you still need",
        "outdated": "These of yours use names that are gone. The new scripts show today's",
    }
    for outcome, lead in leads.items():
        if done[outcome]:
            print(f"{lead}:", *done[outcome], sep="\n  ")


def _suggest(project: Project, rows: list[dict[str, Any]]) -> None:
    if any(row["version"] for row in rows):
        script = Path(sys.executable).with_name("factloom")
        if script.is_relative_to(project.root):
            script = script.relative_to(project.root)
        command = "factloom" if shutil.which("factloom") else shlex.quote(str(script))
        print(f"\nNext:\n\n  {command} models list")
