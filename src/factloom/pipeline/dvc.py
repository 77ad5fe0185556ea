"""Calling DVC, one run at a time in a project, also when a stage runs on another machine."""

import fcntl
import re
import subprocess
import sys
import tempfile
import threading
import time
import uuid
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from factloom import console
from factloom.environment import for_children
from factloom.errors import TRY_AGAIN_STATUS, InputError, RunError, TransientError
from factloom.files import replacing_file
from factloom.locks import holding, is_held
from factloom.pipeline import graph
from factloom.pipeline.servers.children import supervised
from factloom.pipeline.stage import STATUS_FILE_VARIABLE
from factloom.project import Project

COMMAND = (sys.executable, "-m", "dvc", "--wait-for-lock")

Log = Callable[[str], None]

# What DVC says after every stage, whatever happened in it.
_ADVICE = re.compile(
    r"(Updating|Generating) lock file|To track the changes|To enable auto staging|Use `dvc push`|"
    r"\t(git add|dvc config) "
)
_PULL_REFUSAL = "unsaved files"  # in DVC's message, which goes on to advise deleting them


@contextmanager
def exclusive_run(project: Project, say: Log = console.note) -> Iterator[str]:
    """Wait for the project to be free. Yields a ticket that lets a remote worker join this run."""
    with holding(project.run_lock, "Waiting for another run in this project to end.", say):
        ticket = uuid.uuid4().hex
        (project.state / "run.ticket").write_text(ticket, encoding="ascii")
        for lock in ("worker.lock", "stages.lock"):
            with holding(project.state / lock, "Waiting for an earlier run's stage to stop.", say):
                pass
        project.overrides.unlink(missing_ok=True)  # those of a run that was killed
        yield ticket


@contextmanager
def _working(project: Project) -> Iterator[int]:
    """Yields a locked descriptor. A process that inherits it keeps the next run waiting."""
    with (project.state / "stages.lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_SH)
        yield lock.fileno()


@contextmanager
def joining_run(project: Project, ticket: str) -> Iterator[Callable[[], bool]]:
    """Work in another process's run. Yields a test of whether that run still lasts."""

    def lasts() -> bool:
        is_taken = is_held(project.run_lock)
        return is_taken and (project.state / "run.ticket").read_text("ascii") == ticket

    with holding(project.state / "worker.lock", "Waiting for another stage of this run to end."):
        yield lasts


def _stage_status(folder: str) -> int:
    return min((int(path.suffix[1:]) for path in Path(folder).iterdir()), default=1)


def call(
    project: Project,
    arguments: Sequence[str],
    log: Log,
    is_wanted: Callable[[], bool] | None = None,
    *,
    keep_warm: bool = False,
) -> None:
    """Run DVC and log its lines as they come. A failure is raised as the stage itself raised it."""
    last_lines: deque[str] = deque(maxlen=400)
    host = [sys.executable, "-m", "factloom.pipeline.warm"] if keep_warm and _can_fork() else []
    with tempfile.TemporaryDirectory() as folder, _working(project) as lock:
        variables = {STATUS_FILE_VARIABLE: f"{folder}/status", "PYTHONUNBUFFERED": "1"}
        variables |= {console.PACE_VARIABLE: "1"} if sys.stderr.isatty() else {}
        with supervised(
            [*host, *COMMAND, *arguments],
            pass_fds=[lock],
            cwd=project.root,
            env=for_children() | variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        ) as process:
            if is_wanted:
                threading.Thread(target=_watch, args=(process, is_wanted), daemon=True).start()
            for line in filter(None, map(str.rstrip, process.stdout or ())):
                if not _ADVICE.match(line):
                    log(line)
                    last_lines.append(line)
        if process.returncode:
            kind = {2: InputError, TRY_AGAIN_STATUS: TransientError}.get(_stage_status(folder))
            raise (kind or RunError)(_cause(list(last_lines)))


def _can_fork() -> bool:
    """Neither macOS's system libraries nor a GPU's driver survive a fork."""
    drivers = ("/dev/nvidiactl", "/dev/kfd", "/dev/dxg")
    return sys.platform == "linux" and not any(Path(path).exists() for path in drivers)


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


def pull(project: Project, stages: list[graph.Stage], log: Log) -> None:
    """Pull from the DVC remote, without losing any file that was added or edited here."""

    def pulled(*arguments: str) -> bool:
        said: list[str] = []
        try:
            call(project, ["pull", *arguments], said.append)
        except RunError:
            if any(_PULL_REFUSAL in line for line in said):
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
