"""Starting, watching and stopping the servers behind `factloom up`."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NoReturn

import requests
from filelock import FileLock, Timeout

from factloom import access
from factloom.console import note
from factloom.environment import for_children
from factloom.errors import InputError, RunError
from factloom.files import write_json
from factloom.pipeline.servers.children import supervised
from factloom.project import Project
from factloom.settings.params import Params

_START_SECONDS = 600
_DEPLOY = "flows.deploy"
_CONSOLES = "factloom.pipeline.servers.consoles"


@dataclass(frozen=True)
class Child:
    title: str
    process: subprocess.Popen[str]
    log: Path

    def failure(self, what: str) -> RunError:
        return RunError(f"{self.title} {what}, so the rest were stopped. Its log is {self.log}")


class Servers(ExitStack):
    """Child processes, which are stopped in the reverse order of their start."""

    def __init__(self, project: Project) -> None:
        super().__init__()
        self.project = project
        self.addresses: dict[str, str] = {}
        self.links: dict[str, str] = {}  # which sign a browser in
        self._guard = access.project_guard(project)
        self._watched: list[Child] = []

    def start_mlflow(self, port: int) -> Callable[[], None]:
        """Returns a function that waits until it answers."""
        address = self.addresses["mlflow"] = access.local(port)
        self.links["mlflow"] = self._guard.link(address, "/start")
        variables = {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
        arguments = [_CONSOLES, "mlflow", str(port)]
        child = self._start("the MLflow server", "mlflow", arguments, variables)
        return partial(self._wait_for, child, partial(self._answers, f"{address}/health"))

    def start_prefect(self, port: int) -> Callable[[], None]:
        """Returns a function that waits until it answers."""
        address = self.addresses["prefect"] = access.local(port)
        self.links["prefect"] = self._guard.link(address)
        variables = access.prefect_variables(self.project, address) | {
            "PREFECT_SERVER_API_HOST": access.HOST,
            "PREFECT_SERVER_API_PORT": str(port),
            "PREFECT_SERVER_UI_API_URL": "/api",  # under whichever name and port it was opened
            "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(self.project.state / "prefect" / "ui"),
            "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
        }
        arguments = [_CONSOLES, "prefect", str(port)]
        child = self._start("the Prefect server", "prefect", arguments, variables)
        return partial(self._wait_for, child, partial(self._answers, f"{address}/api/health"))

    def deploy(self, *, is_served: bool) -> None:
        variables = access.prefect_variables(self.project, self.addresses["prefect"])
        ready = self.project.state / "deployed"
        ready.unlink(missing_ok=True)
        arguments = [_DEPLOY, "--touch", str(ready)]
        child = self._start("the deployment", "flows", arguments, variables)
        self._wait_for(child, ready.exists)
        if not is_served:  # it has nothing more to do
            self._watched.remove(child)

    def watch(self) -> NoReturn:
        while True:
            self._check_children()
            time.sleep(0.5)

    def _answers(self, url: str) -> bool:
        with requests.Session() as session, suppress(requests.RequestException):
            session.trust_env = False  # no proxy stands between us and loopback
            return session.get(url, auth=("", self._guard.secret), timeout=5).ok
        return False

    def _start(
        self, title: str, name: str, arguments: Sequence[str], variables: Mapping[str, str]
    ) -> Child:
        log = access.private_folder(self.project.state / "logs") / f"{name}.log"
        if log.exists():
            log.replace(log.with_suffix(".previous.log"))
        environment = {**for_children(), **variables, "PYTHONUNBUFFERED": "1"}
        environment.pop("PREFECT_SERVER_API_AUTH_STRING", None)  # it would refuse our secret
        with log.open("wb") as stream:
            command, folder = [sys.executable, "-m", *arguments], self.project.root
            process = self.enter_context(
                supervised(command, cwd=folder, env=environment, stdout=stream, stderr=stream)
            )
        self._watched.append(Child(title, process, log))
        return self._watched[-1]

    def _wait_for(self, child: Child, is_ready: Callable[[], bool]) -> None:
        deadline = time.monotonic() + _START_SECONDS
        while not is_ready():
            self._check_children()
            if time.monotonic() > deadline:
                raise child.failure(f"was not ready after {_START_SECONDS} seconds")
            time.sleep(0.2)

    def _check_children(self) -> None:
        for child in self._watched:
            if (status := child.process.poll()) is not None:
                raise child.failure(f"ended with status {status}")


@contextmanager
def started(project: Project, params: Params, ports: Mapping[str, int]) -> Iterator[Servers]:
    """Check what can be checked, start everything, and yield once it all answers."""
    is_own_mlflow = not os.environ.get("MLFLOW_TRACKING_URI")
    with _only_one(project), Servers(project) as servers:
        _check_ports(ports if is_own_mlflow else {"prefect": ports["prefect"]})
        if params.flows.schedules:
            _check_schedules(project)
        if named := access.named_mlflow():
            _check_named_mlflow(named)
        note(f"Starting the servers. Their logs are in {project.state / 'logs'}")
        waits = [servers.start_prefect(ports["prefect"])]
        if is_own_mlflow:
            waits.append(servers.start_mlflow(ports["mlflow"]))
        write_json(access.record_file(project), servers.addresses)
        if named:
            servers.addresses["mlflow"] = servers.links["mlflow"] = named
        for wait in waits:
            wait()
        servers.deploy(is_served=not params.flows.work_pool)
        yield servers


@contextmanager
def _only_one(project: Project) -> Iterator[None]:
    project.state.mkdir(exist_ok=True)
    try:
        lock = FileLock(access.lock_file(project), mode=0o666).acquire(timeout=1)
    except Timeout:
        places = "".join(f", {address}" for address in access.running(project).values())
        raise InputError(f"`factloom up` already runs in this project{places}.") from None
    with lock:
        access.record_file(project).unlink(missing_ok=True)
        yield


def _check_ports(ports: Mapping[str, int]) -> None:
    if len(set(ports.values())) < len(ports):
        raise InputError(f"MLflow and Prefect both have port {ports['prefect']}. Change one.")
    for name, port in ports.items():
        try:
            socket.create_server((access.HOST, port)).close()
        except OSError as error:
            raise InputError(
                f"port {port} cannot be used ({os.strerror(error.errno or 0).lower()}). Stop what "
                f"holds it, or choose another with --{name}-port or servers.{name}_port in "
                "params.yaml."
            ) from None


def _check_schedules(project: Project) -> None:
    # Only Prefect knows which cron lines it takes, and only flows/ imports it.
    command = [sys.executable, "-m", _DEPLOY, "--check"]
    done = subprocess.run(
        command, cwd=project.root, env=for_children(), capture_output=True, text=True, check=False
    )
    if done.returncode:
        kind = InputError if done.returncode == 2 else RunError
        raise kind(done.stderr.strip().removeprefix("error: "))


def _check_named_mlflow(address: str) -> None:
    try:
        requests.get(f"{address}/health", timeout=30)  # a request for a password is an answer too
    except requests.RequestException:
        raise InputError(
            f"MLFLOW_TRACKING_URI names {address}, which does not answer. Start that server, or "
            "unset the variable to use the project's own registry."
        ) from None
