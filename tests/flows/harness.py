"""Watching Prefect and processes from outside, and a project whose stages cost nothing."""

import json
import logging
import socket
import time
from contextlib import contextmanager

import psutil
import requests
from ruamel.yaml import YAML

from factloom.scaffold import create_project
from tests.loopback import QuietHandler, listening


def free_ports(count):
    listeners = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [listener.getsockname()[1] for listener in listeners]
    for listener in listeners:
        listener.close()
    return ports


def eventually(find, patience=600):
    """What `find` returns once that is true. The limit only keeps a broken test from hanging."""
    deadline = time.monotonic() + patience
    while not (found := find()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.25)
    return found


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def family(process):
    return list(filter(is_alive, psutil.Process(process.pid).children(recursive=True)))


class Prefect:
    """The server's REST API, which its UI uses too."""

    def __init__(self, address, secret):
        self.url, self.secret = f"{address}/api", secret
        self.variables = {"PREFECT_API_URL": self.url, "PREFECT_API_AUTH_STRING": secret}

    def call(self, method, path, body=None):
        url, auth = f"{self.url}/{path}", ("", self.secret)
        response = requests.request(method, url, json=body, auth=auth, timeout=120)
        assert response.ok, response.text
        return response.json() if response.content else None

    def find(self, kind, **filters):
        return self.call("POST", f"{kind}/filter", filters)

    def deployment(self, flow="retrain"):
        return self.call("GET", f"deployments/name/{flow}/{flow}")

    def start(self, **parameters):
        path = f"deployments/{self.deployment()['id']}/create_flow_run"
        return self.call("POST", path, {"parameters": parameters})["id"]

    def cancel(self, run):
        self.call("POST", f"flow_runs/{run}/set_state", {"state": {"type": "CANCELLING"}})

    def state(self, run):
        return self.call("GET", f"flow_runs/{run}")["state"]

    def end_of(self, run):
        final = ("COMPLETED", "FAILED", "CRASHED", "CANCELLED")
        return eventually(lambda: (state := self.state(run))["type"] in final and state)

    def newest_run(self):
        return self.find("flow_runs", sort="START_TIME_DESC", limit=1)[0]["id"]

    def tasks(self, run, count):
        """By name, once the server has recorded the end of that many."""

        def settled():
            tasks = self.find("task_runs", flow_runs={"id": {"any_": [run]}})
            ends = ("Completed", "Skipped", "Failed", "NotReady")
            return len(tasks) >= count and all(t["state_name"] in ends for t in tasks) and tasks

        return {task["name"]: task for task in eventually(settled, patience=120)}

    def log(self, task):
        """The level of each line."""
        lines = self.find("logs", logs={"task_run_id": {"any_": [task["id"]]}})
        return {line["message"]: logging.getLevelName(line["level"]) for line in lines}

    def artifacts(self, run):
        found = self.find("artifacts", artifacts={"flow_run_id": {"any_": [run]}})
        return {artifact["key"]: artifact["data"] for artifact in found}

    def add_webhook(self, name, url):
        kind = self.call("GET", "block_types/slug/custom-webhook")["id"]
        schema = self.find("block_schemas", block_schemas={"block_type_id": {"any_": [kind]}})[0]
        data = {
            "name": name,
            "url": url,
            "json_data": {"subject": "{{subject}}", "body": "{{body}}"},
        }
        block = {"name": name, "data": data, "block_type_id": kind, "block_schema_id": schema["id"]}
        self.call("POST", "block_documents/", block)
        return f"custom-webhook/{name}"


@contextmanager
def webhook(status=200):
    """Yields its URL and the list of what it is sent."""
    received = []

    class Handler(QuietHandler):
        def do_POST(self):
            received.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(status)
            self.end_headers()

    with listening(Handler) as server:
        yield f"{server.url}/", received


TOY_PARAMS = """\
# Mine.
relations:
  datasets:
    facts: {folder: data/facts, train: train.jsonl}
  models:
    pare: {dataset: facts, encoder: none, train: {epochs: 1}}   # for now
promotion: {}
flows: {retries: 2, retry_seconds: 0}
"""


def toy_project(root, stages):
    create_project(root, "sample")
    (root / "params.yaml").write_text(TOY_PARAMS)
    YAML().dump({"stages": stages}, root / "dvc.yaml")
    return root


def exits_with(status):
    """Shell that fails as a stage does."""
    return f'touch "$FACTLOOM_STATUS_FILE.{status}"; exit {status}'
