"""`factloom up`."""

import shlex
import signal
import sys
from typing import TYPE_CHECKING, Annotated

import typer

from factloom.cli import options
from factloom.cli.output import show
from factloom.project import Project

if TYPE_CHECKING:
    from factloom.settings.operations import FlowSettings

app = typer.Typer()

Port = Annotated[
    int | None, typer.Option(min=1, max=65535, help="Default: that of `servers` in params.yaml.")
]
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


@app.command()
def up(mlflow_port: Port = None, prefect_port: Port = None, as_json: options.Json = False) -> None:
    """Run MLflow, Prefect and the scheduled flows on this machine, until Ctrl-C."""
    from factloom.console import note
    from factloom.pipeline.servers.up import started
    from factloom.pipeline.stage import check_settings

    project = Project.find()
    params = check_settings(project)
    ports = {
        "mlflow": mlflow_port or params.servers.mlflow_port,
        "prefect": prefect_port or params.servers.prefect_port,
    }
    former = {number: signal.signal(number, _interrupt_once) for number in _STOP_SIGNALS}
    try:
        with started(project, params, ports) as running:
            addresses = {name: running.addresses.get(name) for name in ports}
            show(addresses | {"sign_in": running.links} if as_json else running.links, as_json)
            sys.stdout.flush()
            note(_next_steps(project, params.flows, running.addresses["prefect"]))
            running.watch()
    except KeyboardInterrupt:
        note("Stopped.")
    finally:
        for number, handler in former.items():
            signal.signal(number, handler)


def _interrupt_once(*_: object) -> None:
    """A second signal would cut short the wait for the children."""
    for number in _STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    raise KeyboardInterrupt


def _next_steps(project: Project, flows: "FlowSettings", prefect: str) -> str:
    from factloom.access import secret_file

    lines = [
        "These links sign you in, so keep them to yourself.",
        "Start a run under Deployments in Prefect. Ctrl-C stops everything.",
    ]
    if flows.work_pool:
        lines.append("Runs wait for workers, which you start:")
        secret = f'"$(cat {shlex.quote(str(secret_file(project)))})"'
        lines.append(f"  export PREFECT_API_URL={prefect}/api PREFECT_API_AUTH_STRING={secret}")
        for queue in filter(None, ("default", flows.gpu_queue)):
            lines.append(
                f"  prefect worker start {shlex.join(['-p', flows.work_pool, '-q', queue])}"
            )
    return "\n".join(lines)
