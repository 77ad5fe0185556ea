"""Calling DVC."""

import subprocess
import sys
import tempfile
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from factloom import console
from factloom.environment import for_children
from factloom.errors import TRY_AGAIN_STATUS, InputError, RunError, TransientError
from factloom.pipeline.entry import STATUS_FILE_VARIABLE
from factloom.pipeline.overrides import restore
from factloom.pipeline.run_lock import taking_turn, working
from factloom.pipeline.servers.children import supervised
from factloom.pipeline.stamps import link_library
from factloom.project import Project

COMMAND = (sys.executable, "-m", "dvc", "--wait-for-lock")

Log = Callable[[str], None]


@contextmanager
def exclusive_run(project: Project, say: Log = console.note) -> Iterator[str]:
    """Let one run at a time work in a project. Yields the ticket of its turn."""
    with taking_turn(project, say) as ticket:
        restore(project, say)
        link_library(project)
        yield ticket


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
    with tempfile.TemporaryDirectory() as folder, working(project) as lock:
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
