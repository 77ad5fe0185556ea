"""Calling DVC."""

import subprocess
import sys
import tempfile
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from factloom.console import note, warn
from factloom.environment import for_children
from factloom.errors import TRY_AGAIN_STATUS, InputError, PassingError, RunError
from factloom.pipeline.estimates import announce
from factloom.pipeline.overrides import restore
from factloom.pipeline.run_lock import taking_turn
from factloom.pipeline.stage import STATUS_FILE_VARIABLE
from factloom.pipeline.stamps import link_library
from factloom.project import Project
from factloom.servers.children import supervised
from factloom.settings.datasets import Task
from factloom.settings.params import TASKS, Params

COMMAND = (sys.executable, "-m", "dvc", "--wait-for-lock")

_Entry = tuple[Task, str]  # a dataset or a model


@contextmanager
def exclusive_run(project: Project, say: Callable[[str], None] = warn) -> Iterator[str]:
    """Let one run at a time work in a project. Yields the ticket of its turn."""
    with taking_turn(project) as ticket:
        restore(project, say)
        link_library(project)
        yield ticket


def reproduce(project: Project, arguments: Sequence[str]) -> int:
    """Run `dvc repro` with its log on standard error. Returns the failed stage's status, or 0."""
    with tempfile.TemporaryDirectory() as folder:
        environment = for_children() | {STATUS_FILE_VARIABLE: f"{folder}/status"}
        command = [*COMMAND, "repro", *arguments]
        done = subprocess.run(command, cwd=project.root, env=environment, stdout=2, check=False)
        return _stage_status(folder) if done.returncode else 0


def _stage_status(folder: str) -> int:
    return min((int(path.suffix[1:]) for path in Path(folder).iterdir()), default=1)


def bring_up_to_date(
    project: Project, params: Params, stages: list[str], *, force: bool, only_plan: bool = False
) -> int:
    """Reproduce the stages, or all of them. Returns the failed stage's status, or 0."""
    if stages:
        return reproduce(project, [*(["--force", "--single-item"] if force else []), "--", *stages])
    datasets = {(t, n): dataset for t in TASKS for n, dataset in params.of(t).datasets.items()}
    absent = _unfetched(project, datasets)
    status = _fetch_each(project, absent) if absent else 0
    absent = _unfetched(project, absent)
    if status:
        if not absent or not all(datasets[key].optional for key in absent):
            return status
        if len(absent) == len(datasets):
            note(
                "error: no dataset is here, so there is nothing to plan or train. Get one as above."
            )
            return status
        warn(f"going on without {', '.join(name for _, name in absent)}.")
    present = [key for key in datasets if key not in absent]
    if only_plan or any(dataset.optional for dataset in datasets.values()):
        if status := reproduce(project, _each("validate", present)):
            return status
        announce(project, params, present, force)
    if only_plan:
        return 0
    forcing = ["--force"] if force else []
    if absent:
        return _reproduce_only(project, params, present, forcing)
    return reproduce(project, forcing)


def _fetch_each(project: Project, datasets: list[_Entry]) -> int:
    """Try every dataset before any training, so that all that is missing is reported at once."""
    # As single items, or DVC buries each message under a list of the stages that it skips.
    fetching = ["--keep-going", "--single-item", *_each("fetch", datasets)]
    return reproduce(project, ["settings"]) or reproduce(project, fetching)


def _unfetched(project: Project, datasets: Iterable[_Entry]) -> list[_Entry]:
    return [key for key in datasets if not project.raw(*key).exists()]


def _each(kind: str, entries: Iterable[_Entry]) -> list[str]:
    return [f"{task}-{kind}@{name}" for task, name in entries]


def _reproduce_only(
    project: Project, params: Params, datasets: list[_Entry], forcing: list[str]
) -> int:
    """The report depends on every dataset, so it is made apart, from those that are here."""
    models = [(task, model) for task, name in datasets for model in params.of(task).models_of(name)]
    targets = _each("register", models) + _each("mcnemar", datasets) + _each("contest", datasets)
    reports = ["--single-item", *(f"{task}-report" for task in TASKS)]
    return reproduce(project, forcing + targets) or reproduce(project, forcing + reports)


def call(
    project: Project,
    arguments: Sequence[str],
    log: Callable[[str], None],
    is_wanted: Callable[[], bool] | None = None,
) -> None:
    """Run DVC and log its lines as they come. A failure is raised as the stage itself raised it."""
    last_lines: deque[str] = deque(maxlen=40)
    with tempfile.TemporaryDirectory() as folder:
        variables = {STATUS_FILE_VARIABLE: f"{folder}/status", "PYTHONUNBUFFERED": "1"}
        with supervised(
            [*COMMAND, *arguments],
            cwd=project.root,
            env=for_children() | variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        ) as process:
            if is_wanted:
                threading.Thread(target=_watch, args=(process, is_wanted), daemon=True).start()
            for line in filter(None, map(str.rstrip, process.stdout or ())):
                log(line)
                last_lines.append(line)
        if process.returncode:
            kind = {2: InputError, TRY_AGAIN_STATUS: PassingError}.get(_stage_status(folder))
            raise (kind or RunError)(_cause(list(last_lines)))


def _watch(process: subprocess.Popen[str], is_wanted: Callable[[], bool]) -> None:
    while process.poll() is None and is_wanted():
        time.sleep(1)
    process.terminate()


def _cause(lines: list[str]) -> str:
    """The stage's own message if it gave one, or else the end of the output."""
    for start, line in enumerate(lines):
        if line.startswith("error: "):
            own = (line for line in lines[start:] if not line.startswith("ERROR: "))
            return "\n".join(own).removeprefix("error: ")
    return "\n".join(lines[-5:]) or "it was stopped."
