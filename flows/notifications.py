"""Telling people, through the Prefect block that `flows.notify` names."""

from typing import Any

from prefect.blocks.core import Block
from prefect.client.schemas.objects import FlowRun
from prefect.logging.loggers import flow_run_logger
from prefect.states import State

from factloom.pipeline.orchestration import flow_settings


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
