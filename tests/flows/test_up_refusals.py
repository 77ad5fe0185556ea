import socket

import pytest
from filelock import FileLock

from factloom.access import named_mlflow
from tests.flows.harness import free_ports, toy_project
from tests.projects import cli, set_params


@pytest.fixture
def root(tmp_path, monkeypatch):
    root = toy_project(tmp_path / "p", {})
    mlflow, prefect = free_ports(2)
    set_params(root, {"servers": {"mlflow_port": mlflow, "prefect_port": prefect}})
    monkeypatch.chdir(root)
    return root


def refusal(root, *options):
    outcome = cli("up", *options)
    assert outcome.status == 2, outcome.err
    assert not (root / ".factloom/logs").exists()
    return outcome.err


@pytest.mark.parametrize("server", ["mlflow", "prefect"])
def test_a_busy_port(root, server):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        message = refusal(root, f"--{server}-port", port)
    assert f"port {port} cannot be used" in message
    assert f"servers.{server}_port" in message


def test_one_port_for_both(root):
    (port,) = free_ports(1)
    assert "both have port" in refusal(root, "--mlflow-port", port, "--prefect-port", port)


@pytest.mark.parametrize(
    ("schedule", "message"),
    [
        ({"cron": "0 25 * * *"}, "'0 25 * * *' is not a cron line"),
        ({"cron": "0 3 * * *", "timezone": "Paris"}, "there is no time zone 'Paris'"),
    ],
)
def test_a_bad_schedule(root, schedule, message):
    set_params(root, {"flows.schedules.nightly": schedule})
    assert refusal(root).startswith(f"error: params.yaml: flows.schedules.nightly: {message}")


def test_a_second_start_in_one_project(root):
    (root / ".factloom").mkdir()
    with FileLock(root / ".factloom/servers.lock"):
        assert "already runs" in refusal(root)


def test_a_named_mlflow_server_that_is_down(root, monkeypatch):
    (port,) = free_ports(1)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://me:hush@127.0.0.1:{port}/")
    assert named_mlflow() == f"http://127.0.0.1:{port}"
    assert f"names http://127.0.0.1:{port}, which does not answer" in refusal(root)
