"""One run at a time in a project, also when that run lends a stage to another machine."""

import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from factloom.locks import holding, is_held
from factloom.project import Project

WAITING = "Waiting for another run in this project to end."


def is_taken(project: Project) -> bool:
    return is_held(project.state / "run.lock")


@contextmanager
def taking_turn(project: Project) -> Iterator[str]:
    """Wait for the project to be free. Yields a ticket that lets a helper work in this turn."""
    with holding(project.state / "run.lock", WAITING):
        ticket = uuid.uuid4().hex
        (project.state / "run.ticket").write_text(ticket, encoding="ascii")
        with holding(project.state / "helper.lock", "Waiting for an earlier run's stage to stop."):
            pass
        yield ticket


@contextmanager
def helping(project: Project, ticket: str) -> Iterator[Callable[[], bool]]:
    """Work in another process's turn. Yields a test of whether that turn still lasts."""

    def lasts() -> bool:
        return is_taken(project) and (project.state / "run.ticket").read_text("ascii") == ticket

    with holding(project.state / "helper.lock", "Waiting for another stage of this run to end."):
        yield lasts
