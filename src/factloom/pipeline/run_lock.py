"""One run at a time in a project, also when that run lends a stage to another machine."""

import fcntl
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from factloom.locks import holding, is_held
from factloom.project import Project


@contextmanager
def taking_turn(project: Project, say: Callable[[str], None]) -> Iterator[str]:
    """Wait for the project to be free. Yields a ticket that lets a helper work in this turn."""
    with holding(
        project.state / "run.lock", "Waiting for another run in this project to end.", say
    ):
        ticket = uuid.uuid4().hex
        (project.state / "run.ticket").write_text(ticket, encoding="ascii")
        for lock in ("helper.lock", "stages.lock"):
            with holding(project.state / lock, "Waiting for an earlier run's stage to stop.", say):
                pass
        yield ticket


@contextmanager
def working(project: Project) -> Iterator[int]:
    """Yields a locked descriptor. A process that inherits it keeps the next turn waiting."""
    with (project.state / "stages.lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_SH)
        yield lock.fileno()


@contextmanager
def helping(project: Project, ticket: str) -> Iterator[Callable[[], bool]]:
    """Work in another process's turn. Yields a test of whether that turn still lasts."""

    def lasts() -> bool:
        is_taken = is_held(project.state / "run.lock")
        return is_taken and (project.state / "run.ticket").read_text("ascii") == ticket

    with holding(project.state / "helper.lock", "Waiting for another stage of this run to end."):
        yield lasts
