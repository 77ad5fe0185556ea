"""Pulling from the DVC remote, without losing any file that was added or edited here."""

from pathlib import Path

from factloom.errors import RunError
from factloom.files import replacing_file
from factloom.pipeline import dvc, graph
from factloom.pipeline.graph import Stage
from factloom.project import Project

_REFUSAL = "unsaved files"  # in DVC's message, which goes on to advise deleting them


def pull(project: Project, stages: list[Stage], log: dvc.Log) -> None:
    def pulled(*arguments: str) -> bool:
        said: list[str] = []
        try:
            dvc.call(project, ["pull", *arguments], said.append)
        except RunError:
            if any(_REFUSAL in line for line in said):
                return False
            raise
        for line in said:
            log(line)
        return True

    # Added data must arrive. An output that was never pushed need not: its stage will run.
    for stage in stages:
        if stage.name.endswith(".dvc") and not pulled("--", stage.name):
            for name in stage.outputs:
                _add_missing(project, name)
                log(f"warning: {name} has changes of its own. It only gained the files it lacked.")
    own = [stage.name for stage in stages if not stage.name.endswith(".dvc")]
    if own and not pulled("--allow-missing", "--", *own):
        log("warning: some outputs have changes of their own, so their stages run again.")


def _add_missing(project: Project, name: str) -> None:
    with graph.repository(project) as repository:
        from dvc.api import DVCFileSystem

        tracked = DVCFileSystem(repo=repository)
        for file in tracked.find(name, dvc_only=True):
            if not (path := Path(file.lstrip("/"))).exists():
                with replacing_file(path) as scratch:
                    tracked.get_file(file, str(scratch))
