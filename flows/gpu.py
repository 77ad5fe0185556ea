"""Sending a stage to the GPU queue, as a flow run of its own."""

import time

from prefect import flow, get_client
from prefect.client.schemas.objects import FlowRun
from prefect.deployments import run_deployment
from prefect.states import Cancelled, Cancelling, Completed, State

from factloom.errors import RunError
from factloom.pipeline.orchestration import run_remote_stage
from flows.running import attempt, command_log, deployment_of, log


@flow(name="gpu-stage")
def gpu_stage(stage: str, ticket: str) -> State:
    """One stage of a `retrain` run, which starts this flow itself.

    Args:
        stage: The stage's name in DVC.
        ticket: Shows that the run which holds the project has asked for it.
    """
    abandoned: State = Cancelled(message="No run in progress has asked for this stage.")

    def work() -> State:
        return Completed() if run_remote_stage(stage, ticket, command_log()) else abandoned

    state = attempt(stage, work, after=[])
    # A new state, since the task's own would tie this run to that task.
    return State(type=state.type, message=state.message, data=state.data)


def send(stage: str, ticket: str) -> None:
    """Wait until a worker of the GPU queue has run the stage."""
    parameters = {"stage": stage, "ticket": ticket}
    if (deployment := deployment_of(gpu_stage)) is None:
        raise RunError("the GPU queue has no deployment yet. Start `factloom up` again.")
    child = run_deployment(deployment.id, parameters=parameters, flow_run_name=stage, timeout=0)
    assert isinstance(child, FlowRun)
    with get_client(sync_client=True) as client:
        try:
            log(f"Sent to the queue {child.work_queue_name}. The stage's log is in that run.")
            while not ((state := client.read_flow_run(child.id).state) and state.is_final()):
                time.sleep(2)
        except BaseException:
            client.set_flow_run_state(child.id, Cancelling())
            raise
    if not state.is_completed():
        raise RunError(state.message or f"its run on the GPU queue ended as {state.name}.")
