"""Real stages under `factloom up`."""

import re

import pytest

import factloom
from factloom.files import write_json_lines
from tests.flows.harness import is_alive
from tests.projects import (
    GOOD_TRAINING,
    aliases,
    cli,
    promote_by_hand,
    relation_rows,
    repro,
    set_params,
)
from tests.servers.running import (
    ENDLESS,
    UNTRAINED,
    relations_project,
    scheduled_run,
    training_under,
    up,
)

pytestmark = pytest.mark.servers


def predictions():
    return factloom.load("models:/pare@champion").predict(relation_rows(4, 5000))


def test_the_life_of_a_champion(tmp_path, encoder, monkeypatch):
    root = relations_project(tmp_path / "p", encoder)
    monkeypatch.chdir(root)
    train, rows = root / "data/facts/train.jsonl", relation_rows(48)
    mislabelled = [row | {"relation": rows[n - 1]["relation"]} for n, row in enumerate(rows)]
    write_json_lines(train, mislabelled)
    schedule = {"every_seconds": 20, "model": "pare"}
    set_params(root, GOOD_TRAINING | {"flows.schedules.often": schedule})
    repro(root)
    promote_by_hand(root, "pare")
    first, params = predictions(), (root / "params.yaml").read_bytes()
    write_json_lines(train, rows)

    with up(root) as running:
        prefect = running.prefect

        # A schedule retrains on the mended data, and the better model is promoted.
        run = scheduled_run(prefect)
        assert prefect.end_of(run)["type"] == "COMPLETED"
        assert aliases() == {1: [], 2: ["champion"]}
        second = predictions()
        assert second != first
        decision = prefect.artifacts(run)["promotion-pare"]
        assert "Version 2: promoted" in decision
        linked = re.search(rf"\({running.mlflow}/#/experiments/1/runs/(\w+)\?", decision)[1]
        served = running.ask_mlflow("GET", "registered-models/alias", name="pare", alias="champion")
        assert served["model_version"]["run_id"] == linked
        described = running.ask_mlflow("GET", "runs/get", run_id=linked)["run"]["data"]["tags"]
        assert any("[Open the report](#/experiments/1/runs/" in tag["value"] for tag in described)

        # Cancelling stops the training, and takes the overrides out.
        run = prefect.start(overrides=ENDLESS)
        training = training_under(running.process)
        prefect.cancel(run)
        assert prefect.end_of(run)["type"] == "CANCELLED"
        assert not is_alive(training)
        assert (root / "params.yaml").read_bytes() == params

        # A worse model is registered and not promoted.
        run = prefect.start(overrides=UNTRAINED)
        assert prefect.end_of(run)["type"] == "COMPLETED"
        assert aliases() == {1: [], 2: ["champion"], 3: ["challenger"]}
        assert prefect.tasks(run, 9)["relations-validate@facts"]["state_name"] == "Skipped"

        # Bad data stops at validation.
        write_json_lines(train, [*rows, rows[0] | {"h": rows[0]["h"] | {"pos": [90, 99]}}])
        run = prefect.start()
        assert "train.jsonl line 49" in prefect.end_of(run)["message"]
        tasks = prefect.tasks(run, 9)
        validation = tasks["relations-validate@facts"]
        assert (validation["state_name"], validation["run_count"]) == ("Failed", 1)
        assert tasks["relations-train@pare"]["state_name"] == "NotReady"
        assert list(prefect.artifacts(run)) == ["validation-relations-facts"]
        assert predictions() == second

        assert cli("models", "rollback", "pare").status == 0
        assert predictions() == first


def test_one_run_makes_every_study_and_the_report(tmp_path, encoder, monkeypatch):
    root = relations_project(tmp_path / "p", encoder)
    monkeypatch.chdir(root)
    set_params(root, {"relations.studies": {"cross_validate": "all", "robustness": "all"}})
    kinds = ["passages", "train", "study", "register"]
    wanted = [f"relations-{kind}@pare" for kind in kinds]
    wanted += ["relations-validate@facts", "relations-report"]
    with up(root) as running:
        prefect = running.prefect
        run = prefect.start(task="relations")
        assert prefect.end_of(run)["type"] == "COMPLETED"
        tasks = prefect.tasks(run, 9)
        assert {tasks[name]["state_name"] for name in wanted} == {"Completed"}
        assert "Fold 5 of 5." in prefect.log(tasks["relations-study@pare"])
        assert f"({running.mlflow}/#/experiments/" in prefect.artifacts(run)["report-relations"]
