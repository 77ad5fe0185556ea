"""What every flow needs: its deployment, logs, tasks that retry, and notifications."""

import logging
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from prefect import Flow, Task, get_client, get_run_logger
from prefect.blocks.core import Block
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas.objects import FlowRun
from prefect.client.schemas.responses import DeploymentResponse
from prefect.context import FlowRunContext
from prefect.exceptions import ObjectNotFound
from prefect.logging.loggers import flow_run_logger
from prefect.states import Failed, State

from factloom.errors import InputError, RunError, TransientError, reported
from factloom.pipeline.orchestration import flow_settings, project_folder

Log = Callable[[str], None]


def deployment_of(flow: Flow) -> DeploymentResponse | None:
    """A deployment is named as its flow. One made as `factloom` keeps that name and its history."""
    with get_client(sync_client=True) as client:
        for name in (flow.name, "factloom"):
            with suppress(ObjectNotFound):
                return client.read_deployment_by_name(f"{flow.name}/{name}")
    return None


def or_saved(**parameters: Any) -> dict[str, Any]:
    """In a scheduled run, a parameter that is empty takes the value saved with the deployment.

    Prefect's form for a schedule starts empty, and sends each field, which would override it.
    """
    context = FlowRunContext.get()
    if not (context and (run := context.flow_run) and run.auto_scheduled and run.deployment_id):
        return parameters
    with get_client(sync_client=True) as client:
        saved = client.read_deployment(run.deployment_id).parameters
    empty = [key for key, value in parameters.items() if not value]
    if taken := {key: saved[key] for key in empty if saved.get(key)}:
        log(f"From the deployment's saved parameters: {taken}")
    return parameters | taken


def log(line: str, level: int = logging.INFO) -> None:
    """Write to the log of the present task or flow. A warning is logged as one."""
    if line.startswith(("warning: ", "WARNING: ")):
        level = max(level, logging.WARNING)
    get_run_logger().log(level, "%s", line)


def command_log() -> Log:
    """A log for one command's output. From its first error on, every line is part of the error."""
    level = logging.INFO

    def log_line(line: str) -> None:
        nonlocal level
        if line.startswith(("error: ", "ERROR: ", "Traceback ")):
            level = logging.ERROR
        log(line, level)

    return log_line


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
