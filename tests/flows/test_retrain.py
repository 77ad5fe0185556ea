"""The flow against a real Prefect server, on stages that are one line of shell."""

import subprocess
import sys

import psutil
import pytest
import requests

from factloom.access import project_secret
from factloom.environment import for_children
from factloom.files import write_json
from factloom.pipeline.servers.up import Servers
from factloom.project import Project
from tests.flows.harness import (
    TOY_PARAMS,
    Prefect,
    eventually,
    exits_with,
    free_ports,
    is_alive,
    toy_project,
    webhook,
)
from tests.projects import process, set_params

VERDICT = "outputs/verdicts/relations/facts.json"
EPOCHS = "relations.models.pare.train.epochs"


@pytest.fixture(scope="module")
def prefect(tmp_path_factory):
    project = Project(toy_project(tmp_path_factory.mktemp("prefect"), {}))
    with Servers(project) as servers:
        servers.start_prefect(*free_ports(1))()
        yield Prefect(servers.addresses["prefect"], project_secret(project))


@pytest.fixture
def variables(prefect, tmp_path):
    return prefect.variables | {"PREFECT_HOME": str(tmp_path / "home")}


def stage(command, needs=(), makes=None):
    outs = [{makes: {"cache": False, "persist": True}}] if makes else []
    return {"cmd": command, "deps": list(needs), "outs": outs}


def test_stages_become_tasks_with_logs_edges_and_artifacts(prefect, variables, tmp_path):
    metrics, receipt = "results/pare/metrics.json", ".factloom/receipts/pare.json"
    stages = {
        "relations-validate": {"foreach": ["facts"], "do": stage("true", ["flows"], VERDICT)},
        "relations-evaluate": {
            "foreach": ["pare"],
            "do": stage("grep -o 'epochs.*' .factloom/run-overrides.json", [VERDICT], metrics),
        },
        "relations-register": {"foreach": ["pare"], "do": stage("true", [metrics], receipt)},
    }
    root = toy_project(tmp_path / "p", stages)
    write_json(root / VERDICT, {"passed": True, "warnings": ["label ``` <b>[x](y)"]})
    write_json(root / metrics, {"val": {"auc": 0.75, "by_label": {"a|`b": 1}}})
    decision = {"outcome": "promoted", "reason": "Better.", "evidence": {}}
    place = {"name": "pare", "version": 2, "experiment_id": "1", "run_id": "abc"}
    write_json(root / receipt, decision | place)
    assert process("dvc", "repro", "relations-validate", cwd=root).status == 0
    with webhook(status=500) as (url, received):
        set_params(root, {"flows.notify": prefect.add_webhook("broken", url)})
        before = (root / "params.yaml").read_bytes()
        done = process("flows.retrain", "--set", f"{EPOCHS}=7", cwd=root, **variables)

    assert done.status == 0, done.err
    assert (root / "params.yaml").read_bytes() == before
    assert [m["subject"] for m in received] == ["factloom: pare version 2 is the new champion"]
    assert "No notification was sent" in done.err
    run = prefect.newest_run()
    tasks = prefect.tasks(run, 3)
    assert {name: task["state_name"] for name, task in tasks.items()} == {
        "relations-validate@facts": "Skipped",
        "relations-evaluate@pare": "Completed",
        "relations-register@pare": "Completed",
    }
    evaluate = tasks["relations-evaluate@pare"]
    assert 'epochs": 7' in prefect.log(evaluate)
    edges = tasks["relations-register@pare"]["task_inputs"]["wait_for"]
    assert [edge["id"] for edge in edges] == [evaluate["id"]]
    artifacts = prefect.artifacts(run)
    assert all("(http://127.0.0.1:5000/#/experiments/1/runs/abc?" in a for a in artifacts.values())
    assert "\n````\nlabel ``` <b>[x](y)\n````\n" in artifacts["validation-relations-facts"]
    assert "| `auc` | 0.7500 |\n| `by_label.a??b` | 1 |" in artifacts["metrics-pare"]
    assert "Version 2: promoted" in artifacts["promotion-pare"]


def test_only_transient_errors_are_retried_and_a_failure_notifies(prefect, variables, tmp_path):
    said = "printf 'Reading.\\nwarning: odd.\\nerror: line 3 is bad.\\nMend it.\\n'"
    refuse = f"echo try >> tries; {said}; {exits_with(2)}"
    stages = {
        "download": stage(f"test -e once && exit 0; touch once; {exits_with(75)}"),
        "relations-validate": {"foreach": ["facts"], "do": stage(refuse, makes=VERDICT)},
        "train": stage("touch trained", [VERDICT]),
    }
    root = toy_project(tmp_path / "p", stages)
    with webhook() as (url, received):
        set_params(root, {"flows.notify": prefect.add_webhook("team", url)})
        done = process("flows.retrain", cwd=root, **variables)

    assert done.status == 2, done.err
    assert "Traceback" not in done.err
    (message,) = received
    assert message["body"] == "relations-validate@facts failed: line 3 is bad.\nMend it."
    assert (root / "tries").read_text() == "try\n"
    assert not (root / "trained").exists()
    run = prefect.newest_run()
    tasks = prefect.tasks(run, 3)
    download, levels = tasks["download"], prefect.log(tasks["relations-validate@facts"])
    lines = "Reading.", "warning: odd.", "error: line 3 is bad.", "Mend it."
    assert [levels[line] for line in lines] == ["INFO", "WARNING", "ERROR", "ERROR"]
    assert not [line for line in prefect.log(download) if "git add" in line]
    assert (download["state_name"], download["run_count"]) == ("Completed", 2)
    assert "line 3 is bad." in prefect.artifacts(run)["validation-relations-facts"]


@pytest.mark.parametrize("headers", [{"Origin": "http://site.example"}, {"Host": "site.example"}])
def test_the_server_refuses_other_sites_and_those_without_the_secret(prefect, headers):
    def status(**options):
        return requests.post(f"{prefect.url}/flows/", '{"name": "x"}', **options).status_code

    assert (status(), status(headers=headers, auth=("", prefect.secret))) == (401, 403)
    assert not prefect.find("flows", flows={"name": {"any_": ["x"]}})


def test_a_password_stays_out_of_prefect_and_of_messages(prefect, variables, tmp_path):
    root, (closed,) = toy_project(tmp_path / "p", {}), free_ports(1)
    (root / "new_articles").mkdir()
    bare, url = (f"postgresql://me{part}@127.0.0.1:{closed}/news" for part in ("", ":hu@sh"))
    done = process("flows.ingest", "--store", url, cwd=root, **variables)
    assert (done.status, "hu@" in done.err, "sh@" in done.err) == (1, False, False), done.err
    run = prefect.call("GET", f"flow_runs/{prefect.newest_run()}")
    assert (run["parameters"]["store"], "refused" in run["state"]["message"]) == (bare, True)
    with pytest.raises(AssertionError, match="would store this password"):
        prefect.call("PATCH", f"flow_runs/{run['id']}", {"parameters": {"store": url}})


def test_a_second_run_waits_and_then_cleans_up_after_a_killed_one(variables, tmp_path):
    hang_once = "test -e pid && ls .factloom > seen && exit 0; echo $$ > p; mv p pid; sleep 600"
    root = toy_project(tmp_path / "p", {"long": stage(hang_once)})
    command = [sys.executable, "-m", "flows.retrain"]
    options = {"cwd": root, "env": for_children() | variables, "text": True}
    first = subprocess.Popen([*command, "--set", f"{EPOCHS}=7"], **options)
    try:
        eventually((root / "pid").exists, patience=120)
        training = psutil.Process(int((root / "pid").read_text()))
        second = subprocess.Popen(command, stderr=subprocess.PIPE, **options)
        assert any("Waiting for another run" in line for line in second.stderr)
        assert Project(root).overridden() == {EPOCHS: 7}
    finally:
        first.kill()
        first.wait()
    second.communicate()
    assert second.returncode == 0
    assert not is_alive(training)
    assert "overrides" not in (root / "seen").read_text()
    assert (root / "params.yaml").read_text() == TOY_PARAMS
