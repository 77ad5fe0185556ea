"""What every flow needs: logs, tasks that retry after a transient error, and notifications."""

import logging
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from prefect import Task, get_run_logger
from prefect.blocks.core import Block
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas.objects import FlowRun
from prefect.logging.loggers import flow_run_logger
from prefect.states import Failed, State

from factloom.errors import InputError, RunError, TransientError, reported
from factloom.pipeline.orchestration import flow_settings, project_folder

Log = Callable[[str], None]


def log(line: str) -> None:
    """Write to the log of the present task or flow."""
    get_run_logger().info("%s", line)


def failed(error: Exception) -> State:
    """A failure that explains itself, and so is logged with no traceback."""
    return Failed(message=str(error), data=error)


def _is_unexplained(record: logging.LogRecord) -> bool:
    return not (record.exc_info and isinstance(record.exc_info[1], InputError | RunError))


# A deployed run raises its failure once more after it has ended, and logs that as unexpected.
for _logger in ("prefect.flow_runs", "prefect.engine"):
    logging.getLogger(_logger).addFilter(_is_unexplained)


def error_of(state: State) -> Any:
    return state.data if isinstance(state.data, Exception) else state.result(raise_on_failure=False)


def attempt(name: str, work: Callable[[], State | None], after: list[State]) -> State:
    """Do the work as a task, unless one of the tasks that it comes after did not complete."""
    # Called, not submitted: in the main thread, a cancellation interrupts the work at once.
    return as_task(name, work)(wait_for=after, return_state=True)


def as_task(name: str, work: Callable[[], Any]) -> Task[[], Any]:
    def step() -> Any:
        try:
            return work()
        except (InputError, RunError) as error:
            return failed(error)

    settings = flow_settings()
    return Task(
        step,
        name=name,
        task_run_name=name.replace("{", "{{").replace("}", "}}"),
        cache_policy=NO_CACHE,  # DVC, or the store, decides what is up to date
        persist_result=False,
        retries=settings.retries,
        retry_delay_seconds=settings.retry_seconds,
        retry_condition_fn=lambda task, task_run, state: isinstance(state.data, TransientError),
    )


def notify(flow_run: FlowRun, subject: str, body: str) -> None:
    try:
        if name := flow_settings().notify:
            block: Any = Block.load(name)
            block.notify(body, subject=f"factloom: {subject}")
    except Exception as error:  # each kind of block fails in its own way, and none may end a run
        # Not the error's text, which may hold the webhook's secret address.
        flow_run_logger(flow_run).warning(
            "No notification was sent (%s). Check the block that flows.notify names.",
            type(error).__name__,
        )


def notify_of_failure(flow: Any, flow_run: FlowRun, state: State) -> None:
    notify(flow_run, f"run {flow_run.name} failed", state.message or "It left no message.")


@contextmanager
def as_command() -> Iterator[None]:
    # An orderly exit also stops the temporary server that Prefect may have started.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    with reported():
        project_folder()  # refuse before a server is started
        yield
