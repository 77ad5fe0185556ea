"""The pipeline as a flow, with a task for each of DVC's stages. `python -m flows.retrain`."""

import argparse
from functools import partial
from typing import Any, Literal

from prefect import flow
from prefect.artifacts import create_markdown_artifact
from prefect.context import FlowRunContext
from prefect.states import Completed, State

from factloom.errors import InputError, RunError
from factloom.pipeline.graph import Stage
from factloom.pipeline.orchestration import flow_settings, open_run, parse_overrides
from factloom.pipeline.runner import Run
from flows import gpu
from flows.running import (
    as_command,
    attempt,
    command_log,
    error_of,
    failed,
    log,
    notify,
    notify_of_failure,
    or_saved,
)


@flow(on_failure=[notify_of_failure], on_crashed=[notify_of_failure], persist_result=False)
def retrain(
    task: Literal["relations", "events"] | None = None,
    model: str | None = None,
    overrides: dict[str, Any] | None = None,
    pull: bool = False,
    push: bool = False,
    settings: list[str] = [],  # noqa: B006  # Prefect's form can draw a list, but no dict
) -> State:
    """Bring the pipeline up to date, and promote each model that beats its champion.

    Args:
        task: Only the stages of this task.
        model: Only the stages of this model in params.yaml, such as pare.
        overrides: Settings for this run alone, such as {"relations.models.pare.train.epochs": 8}.
        pull: Run `dvc pull` first.
        push: Run `dvc push` if every stage succeeds.
        settings: More overrides, each as KEY=VALUE, such as relations.models.pare.train.epochs=8.
    """
    try:
        given = or_saved(task=task, model=model, overrides=overrides, settings=settings)
        changes = (given["overrides"] or {}) | parse_overrides(given["settings"])
        with open_run(given["task"], given["model"], changes, pull or push, log) as run:
            states = _run_stages(run, pull, push)
            for report in run.reports():
                create_markdown_artifact(report.markdown, report.key, report.title)
    except (InputError, RunError) as error:
        return failed(error)
    return _conclusion(states)


def _run_stages(run: Run, pull: bool, push: bool) -> dict[str, State]:
    states: dict[str, State] = {}
    if pull:
        states["dvc pull"] = attempt("dvc pull", lambda: run.transfer("pull", command_log()), [])
    start = list(states.values())
    for stage in run.stages:
        after = [states[name] for name in stage.needs] or start
        states[stage.name] = attempt(stage.name, partial(_run_stage, run, stage), after)
        if (promotion := run.promotion_by(stage)) and (context := FlowRunContext.get()):
            assert context.flow_run is not None
            notify(context.flow_run, *promotion)
    if push:
        needed = {name for stage in run.stages for name in stage.needs}
        last = [states[stage.name] for stage in run.stages if stage.name not in needed]
        states["dvc push"] = attempt("dvc push", lambda: run.transfer("push", command_log()), last)
    return states


def _run_stage(run: Run, stage: Stage) -> State:
    is_sent = stage.wants_gpu and flow_settings().gpu_queue
    elsewhere = partial(gpu.send, stage.name, run.ticket) if is_sent else None
    if run.bring_up_to_date(stage, command_log(), elsewhere):
        return Completed()
    reason = "Its dataset is absent." if run.leaves_out(stage) else "Up to date."
    return Completed(name="Skipped", message=reason)


def _conclusion(states: dict[str, State]) -> State:
    errors = {name: error_of(s) for name, s in states.items() if s.is_failed() or s.is_crashed()}
    if errors:
        is_input = all(isinstance(error, InputError) for error in errors.values())
        message = "\n".join(f"{name} failed: {error}" for name, error in errors.items())
        return failed(InputError(message) if is_input else RunError(message))
    skipped = sum(state.name == "Skipped" for state in states.values())
    return Completed(message=f"{len(states) - skipped} ran, {skipped} up to date.")


def main() -> None:
    parser = argparse.ArgumentParser("python -m flows.retrain", description="Run the flow once.")
    parser.add_argument("--task", choices=["relations", "events"], help="only this task")
    parser.add_argument("--model", help="only this model")
    parser.add_argument("--set", action="append", metavar="KEY=VALUE", help="for this run alone")
    parser.add_argument("--pull", action="store_true", help="run `dvc pull` first")
    parser.add_argument("--push", action="store_true", help="run `dvc push` afterwards")
    given = parser.parse_args()
    with as_command():
        overrides = parse_overrides(given.set or [])
        retrain(given.task, given.model, overrides, given.pull, given.push)


if __name__ == "__main__":
    main()
