"""`factloom up` and other servers as child processes."""

import json
import subprocess
import sys
from contextlib import contextmanager, suppress
from typing import NamedTuple

import psutil
import requests
from ruamel.yaml import YAML

from factloom.environment import for_children
from factloom.pipeline.servers.children import supervised
from factloom.settings.params import read_values
from tests import projects
from tests.flows.harness import Prefect, eventually, family, free_ports

ENDLESS = {"relations.models.pare.train.epochs": 1_000_000}
UNTRAINED = {
    "relations.models.pare.train.epochs": 1,
    "relations.models.pare.train.learning_rate": 1e-6,
    "relations.models.pare.train.head_learning_rate": 1e-6,
}


def relations_project(root, encoder):
    projects.make(root, encoder)
    params = read_values(root / "params.yaml")
    del params["events"]
    YAML().dump(params, root / "params.yaml")
    return root


class Up(NamedTuple):
    process: subprocess.Popen
    mlflow: str
    prefect: Prefect
    sign_in: dict

    def ask_mlflow(self, method, path, **values):
        sent = {"params" if method == "GET" else "json": values}
        url, auth = f"{self.mlflow}/api/2.0/mlflow/{path}", ("", self.prefect.secret)
        response = requests.request(method, url, auth=auth, timeout=120, **sent)
        assert response.ok, response.text
        return response.json()


@contextmanager
def up(root):
    mlflow, prefect = map(str, free_ports(2))
    command = [sys.executable, "-m", "factloom", "up", "--json"]
    with subprocess.Popen(
        [*command, "--mlflow-port", mlflow, "--prefect-port", prefect],
        cwd=root,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            line = process.stdout.readline()
            assert line, process.stderr.read()
            addresses = json.loads(line)
            prefect = Prefect(addresses["prefect"], (root / ".factloom/secret").read_text())
            yield Up(process, addresses["mlflow"], prefect, addresses["sign_in"])
        finally:
            process.terminate()
            process.wait()  # before its pipes are closed


@contextmanager
def server(command, log, is_ready=lambda: True, variables=None, **options):
    environment = for_children() | (variables or {})
    with (
        log.open("w") as stream,
        supervised(
            list(map(str, command)), env=environment, stdout=stream, stderr=stream, **options
        ) as process,
    ):
        eventually(lambda: process.poll() is not None or is_ready())
        assert process.poll() is None, log.read_text()
        yield process


def scheduled_run(prefect, flow="retrain"):
    """The first run that an interval schedule starts. That is then deleted with its backlog."""
    begun = {"state": {"type": {"any_": ["RUNNING", "COMPLETED", "FAILED", "CRASHED"]}}}

    def find():
        runs = prefect.find("flow_runs", flow_runs=begun, sort="START_TIME_ASC")
        return next((run["id"] for run in runs if run["auto_scheduled"]), None)

    run, deployment = eventually(find), prefect.deployment(flow)
    (schedule,) = (each for each in deployment["schedules"] if "interval" in each["schedule"])
    prefect.call("DELETE", f"deployments/{deployment['id']}/schedules/{schedule['id']}")
    return run


def answers(url):
    try:
        return requests.get(url, timeout=5).status_code < 500
    except requests.RequestException:
        return False


def listening_hosts(process):
    connections = []
    for member in family(process):
        with suppress(psutil.NoSuchProcess):  # such as the one that answered the readiness probe
            connections += member.net_connections()
    return {c.laddr.ip for c in connections if c.status == psutil.CONN_LISTEN}


def training_under(process):
    def find():
        with suppress(psutil.NoSuchProcess):
            return next((p for p in family(process) if "stages.train" in p.cmdline()), None)

    return eventually(find)
