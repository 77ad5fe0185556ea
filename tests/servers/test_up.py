"""Starting and stopping `factloom up`."""

import signal

import pytest

from tests.flows.harness import eventually, family, is_alive, toy_project, webhook
from tests.projects import process, set_params
from tests.servers.running import listening_hosts, up

pytestmark = pytest.mark.servers

YEARLY = {"cron": "0 3 1 1 *"}
EDITS = {"tags": ["weekly"], "description": "Ours.", "enforce_parameter_schema": False}


def schedules(prefect):
    found = prefect.deployment()["schedules"]
    return {s["slug"]: (s["schedule"]["cron"], s["active"]) for s in found}


def long_run(running, root):
    (root / "started").unlink(missing_ok=True)
    run = running.prefect.start()
    eventually((root / "started").exists)
    return run


def test_a_restart_keeps_changes_made_in_the_ui_and_each_stop_leaves_no_child(tmp_path):
    root = toy_project(tmp_path / "my project", {"long": {"cmd": "touch started; sleep 600"}})
    names = ("kept", "Edited_1", "changed", "removed")
    set_params(root, {"flows.schedules": {name: dict(YEARLY) for name in names}})
    with up(root) as running:
        assert listening_hosts(running.process) == {"127.0.0.1"}
        assert {d["name"] for d in running.prefect.find("deployments")} == {"retrain", "ingest"}
        prefect, deployment = running.prefect, running.prefect.deployment()
        path = f"deployments/{deployment['id']}/schedules"
        for schedule in deployment["schedules"]:
            if schedule["slug"] != "kept":
                change = {"active": False, "schedule": {"cron": "0 4 1 1 *"}}
                prefect.call("PATCH", f"{path}/{schedule['id']}", change)
        prefect.call("POST", path, [{"schedule": {"cron": "0 5 1 1 *"}}])
        prefect.call("PATCH", f"deployments/{deployment['id']}", EDITS | {"concurrency_limit": 3})
        # A deployment under its earlier name keeps that name and its parameters.
        ingest = prefect.deployment("ingest")
        prefect.call("DELETE", f"deployments/{ingest['id']}")
        earlier = {"name": "factloom", "parameters": {"store": "a.db"}}
        prefect.call("POST", "deployments/", earlier | {"flow_id": ingest["flow_id"]})
        run = long_run(running, root)
        children = family(running.process)
        running.process.send_signal(signal.SIGTERM)
        assert running.process.wait() == 0
        assert not list(filter(is_alive, children))

    later = {"kept": dict(YEARLY), "Edited_1": dict(YEARLY), "changed": {"cron": "0 6 1 1 *"}}
    set_params(root, {"flows.schedules": later})
    with up(root) as running:
        assert running.prefect.state(run)["type"] == "CANCELLED"
        saved = {each["name"]: each["parameters"] for each in running.prefect.find("deployments")}
        assert saved == {"retrain": {}, "factloom": {"store": "a.db"}}
        deployment = running.prefect.deployment()
        assert {key: deployment[key] for key in EDITS} == EDITS
        assert deployment["global_concurrency_limit"]["limit"] == 3
        assert schedules(running.prefect) == {
            "kept": ("0 3 1 1 *", True),
            "Edited_1": ("0 4 1 1 *", False),
            "changed": ("0 6 1 1 *", True),
            None: ("0 5 1 1 *", True),
        }
        children = family(running.process)
        running.process.send_signal(signal.SIGINT)
        assert running.process.wait() == 0
        assert not list(filter(is_alive, children))


def test_a_killed_run_notifies_and_a_dead_server_stops_the_rest(tmp_path):
    root = toy_project(tmp_path / "p", {"long": {"cmd": "touch started; sleep 600"}})
    with up(root) as running, webhook() as (url, received):
        set_params(root, {"flows.notify": running.prefect.add_webhook("team", url)})
        run = long_run(running, root)
        (flow,) = (p for p in family(running.process) if "prefect.engine" in p.cmdline())
        flow.kill()
        assert running.prefect.end_of(run)["type"] == "CRASHED"
        assert "failed" in eventually(lambda: received, patience=120)[0]["subject"]

        # A run from the command line finds the server by itself.
        assert process("flows.retrain", "--model", "absent", cwd=root).status == 2
        assert "no model 'absent'" in running.prefect.state(running.prefect.newest_run())["message"]

        children = family(running.process)
        next(p for p in children if "mlflow" in p.cmdline() and not p.children()).kill()
        assert running.process.wait() == 1
        assert "the MLflow server ended" in (message := running.process.stderr.read())
        assert str(root / ".factloom/logs/mlflow.log") in message
        assert not list(filter(is_alive, children))


def test_the_flow_runs_once_with_no_server(tmp_path):
    root = toy_project(tmp_path / "p", {"one": {"cmd": "touch ran"}})
    done = process("flows.retrain", cwd=root / "stages", PYTHONPATH=str(root))
    assert done.status == 0, done.err
    assert (root / "ran").exists()
    assert (root / ".factloom/prefect/prefect.db").exists()
