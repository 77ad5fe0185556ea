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
from typing import Any, NoReturn

import requests
from filelock import FileLock, Timeout

from factloom.console import note
from factloom.environment import for_children
from factloom.errors import InputError, RunError
from factloom.files import write_json
from factloom.pipeline.servers import addresses
from factloom.pipeline.servers.addresses import HOST
from factloom.pipeline.servers.children import supervised
from factloom.project import Project
from factloom.registry import connection
from factloom.registry.versions import CHALLENGER, is_challenger_crowned
from factloom.settings.params import Params

_START_SECONDS = 600
_DEPLOY = "flows.deploy"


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
        self._watched: list[Child] = []
        self._has_own_mlflow = False

    def start_mlflow(self, port: int) -> Callable[[], None]:
        """Returns a function that waits until it answers."""
        arguments = [
            *("mlflow", "server", "--host", HOST, "--port", str(port), "--workers", "1"),
            *("--backend-store-uri", connection.embedded_uri(self.project), "--no-serve-artifacts"),
            *("--default-artifact-root", connection.artifact_root(self.project)),
        ]
        variables = {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
        child = self._start("the MLflow server", "mlflow", arguments, variables)
        self._has_own_mlflow = True
        address = self.addresses["mlflow"] = addresses.local(port)
        return partial(self._wait_for, child, partial(_is_healthy, f"{address}/health"))

    def start_prefect(self, port: int) -> Callable[[], None]:
        """Returns a function that waits until it answers."""
        address = self.addresses["prefect"] = addresses.local(port)
        variables = addresses.prefect_variables(self.project, address) | {
            "PREFECT_SERVER_API_HOST": HOST,
            "PREFECT_SERVER_API_PORT": str(port),
            "PREFECT_SERVER_UI_API_URL": f"{address}/api",
            "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(self.project.state / "prefect" / "ui"),
            "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
            # By default Prefect lets a page of any site call it from the user's browser.
            "PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS": f"{address},http://localhost:{port}",
        }
        arguments = ["factloom.pipeline.servers.prefect_server", str(port)]
        child = self._start("the Prefect server", "prefect", arguments, variables)
        return partial(self._wait_for, child, partial(_is_healthy, f"{address}/api/health"))

    def deploy(self, *, is_served: bool) -> None:
        variables = addresses.prefect_variables(self.project, self.addresses["prefect"])
        ready = self.project.state / "deployed"
        ready.unlink(missing_ok=True)
        arguments = [_DEPLOY, "--touch", str(ready)]
        child = self._start("the deployment", "flows", arguments, variables)
        self._wait_for(child, ready.exists)
        if not is_served:  # it has nothing more to do
            self._watched.remove(child)

    def watch(self) -> NoReturn:
        registry, seen = connection.database(self.project), None
        while True:
            self._check_children()
            if self._has_own_mlflow and (changed := registry.stat().st_mtime_ns) != seen:
                with suppress(requests.RequestException):
                    _drop_crowned_challengers(self.addresses["mlflow"])
                    seen = changed
            time.sleep(0.5)

    def _start(
        self, title: str, name: str, arguments: Sequence[str], variables: Mapping[str, str]
    ) -> Child:
        log = self.project.state / "logs" / f"{name}.log"
        log.parent.mkdir(parents=True, exist_ok=True)
        if log.exists():
            log.replace(log.with_suffix(".previous.log"))
        environment = {**for_children(), **variables, "PYTHONUNBUFFERED": "1"}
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
        if named := addresses.named_mlflow():
            _check_named_mlflow(named)
            servers.addresses["mlflow"] = named
        note(f"Starting the servers. Their logs are in {project.state / 'logs'}")
        waits = [servers.start_prefect(ports["prefect"])]
        if is_own_mlflow:
            waits.append(servers.start_mlflow(ports["mlflow"]))
        write_json(addresses.record_file(project), servers.addresses)
        for wait in waits:
            wait()
        servers.deploy(is_served=not params.flows.work_pool)
        yield servers


@contextmanager
def _only_one(project: Project) -> Iterator[None]:
    project.state.mkdir(exist_ok=True)
    try:
        lock = FileLock(addresses.lock_file(project), mode=0o666).acquire(timeout=1)
    except Timeout:
        places = "".join(f", {address}" for address in addresses.running(project).values())
        raise InputError(f"`factloom up` already runs in this project{places}.") from None
    with lock:
        addresses.record_file(project).unlink(missing_ok=True)
        yield


def _check_ports(ports: Mapping[str, int]) -> None:
    if len(set(ports.values())) < len(ports):
        raise InputError(f"MLflow and Prefect both have port {ports['prefect']}. Change one.")
    for name, port in ports.items():
        try:
            socket.create_server((HOST, port)).close()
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


def _ask(method: str, url: str, **options: Any) -> requests.Response:
    with requests.Session() as session:
        session.trust_env = False  # no proxy stands between us and loopback
        response = session.request(method, url, timeout=5, **options)
    response.raise_for_status()
    return response


def _is_healthy(url: str) -> bool:
    try:
        return _ask("GET", url).ok
    except requests.RequestException:
        return False


def _drop_crowned_challengers(mlflow: str) -> None:
    """Complete a promotion made in MLflow's UI. Over HTTP, which spares importing MLflow."""
    url = f"{mlflow}/api/2.0/mlflow/registered-models"
    found = _ask("GET", f"{url}/search", params={"max_results": 1000}).json()
    for model in found.get("registered_models", ()):
        if is_challenger_crowned({a["alias"]: a["version"] for a in model.get("aliases", ())}):
            _ask("DELETE", f"{url}/alias", json={"name": model["name"], "alias": CHALLENGER})
