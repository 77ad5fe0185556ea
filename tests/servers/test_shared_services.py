"""MLflow on PostgreSQL and S3, an S3 remote for DVC, and Prefect workers."""

import shutil
import sys
from contextlib import ExitStack

import pytest

import factloom
from tests.flows.harness import eventually, family, free_ports, is_alive
from tests.projects import (
    GOOD_TRAINING,
    aliases,
    cli,
    process,
    promote_by_hand,
    relation_rows,
    repro,
    set_params,
)
from tests.servers.running import ENDLESS, answers, relations_project, server, training_under, up

pytestmark = pytest.mark.servers


def keys(s3, bucket):
    return [entry["Key"] for entry in s3.list_objects_v2(Bucket=bucket).get("Contents", [])]


def stored_models(s3):
    return sum(key.endswith("/MLmodel") for key in keys(s3, "mlflow"))


@pytest.fixture
def mlflow(postgres, s3, tmp_path, monkeypatch):
    (port,) = free_ports(1)
    address = f"http://127.0.0.1:{port}"
    s3.create_bucket(Bucket="mlflow")
    command = [
        *(sys.executable, "-m", "mlflow", "server", "--host", "127.0.0.1", "--port", port),
        *("--backend-store-uri", postgres, "--artifacts-destination", "s3://mlflow"),
        *("--workers", 1),
    ]
    variables = {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    log = tmp_path / "mlflow.log"
    with server(command, log, lambda: answers(f"{address}/health"), variables, cwd=tmp_path):
        monkeypatch.setenv("MLFLOW_TRACKING_URI", address)
        yield address


@pytest.fixture
def root(tmp_path, encoder, monkeypatch):
    monkeypatch.chdir(relations_project(tmp_path / "p", encoder))
    return tmp_path / "p"


def test_the_registry_compares_loads_and_prunes(mlflow, s3, root):
    rows = relation_rows(4, 5000)
    for change in ({}, {"relations.models.pare.train.seed": 1}, GOOD_TRAINING):
        set_params(root, {"promotion.margin": 0.2, **change})
        repro(root)
        if not change:
            promote_by_hand(root, "pare")
    assert aliases() == {1: [], 2: [], 3: ["champion"]}
    trained = factloom.load(root / "outputs/models/pare").predict(rows)
    assert factloom.load("models:/pare@champion").predict(rows) == trained
    assert stored_models(s3) == 3
    assert cli("models", "prune", "pare", "--keep", 0, "--json").json["deleted"] == [2]
    assert stored_models(s3) == 2
    assert cli("models", "rollback", "pare", "--json").json["champion"] == 1
    assert factloom.load("models:/pare@champion").predict(rows) != trained
    assert not (root / ".factloom/mlflow").exists()


def test_workers_pull_train_on_the_gpu_queue_and_push(mlflow, s3, root, tmp_path):
    s3.create_bucket(Bucket="dvc")
    for command in (
        ("remote", "add", "-d", "store", "s3://dvc/project"),
        ("remote", "modify", "store", "endpointurl", s3.meta.endpoint_url),
        ("add", "data/facts"),
        ("push", "data/facts.dvc"),
    ):
        assert (done := process("dvc", *command)).status == 0, done.err
    for folder in ("data/facts", ".dvc/cache"):
        shutil.rmtree(root / folder)
    flows = {"work_pool": "machines", "gpu_queue": "gpu", "retries": 0}
    set_params(root, GOOD_TRAINING | {"flows": flows})

    with up(root) as running, ExitStack() as stack:
        assert running.mlflow == mlflow
        assert not [p for p in family(running.process) if "mlflow" in p.cmdline()]
        prefect = running.prefect
        variables = prefect.variables | {"PREFECT_HOME": str(tmp_path / "worker")}
        variables["PREFECT_WORKER_QUERY_SECONDS"] = "2"
        start = [sys.executable, "-m", "prefect", "worker", "start", "-p", "machines", "-q"]
        workers = {
            queue: stack.enter_context(
                server(
                    [*start, queue], tmp_path / f"{queue}.log", variables=variables, cwd=tmp_path
                )
            )
            for queue in ("default", "gpu")
        }

        run = prefect.start(pull=True, push=True)
        assert (state := prefect.end_of(run))["type"] == "COMPLETED", state["message"]
        assert aliases() == {1: ["champion"]}
        assert f"({mlflow}/#/experiments/" in prefect.artifacts(run)["metrics-pare"]
        on_gpu = {"work_queue_name": {"any_": ["gpu"]}}
        (sent,) = prefect.find("flow_runs", flow_runs=on_gpu)
        assert (sent["name"], sent["state_type"]) == ("relations-train@pare", "COMPLETED")
        for folder in ("outputs", ".dvc/cache"):
            shutil.rmtree(root / folder)
        assert process("dvc", "pull").status == 0
        assert factloom.load(root / "outputs/models/pare").predict(relation_rows(1))

        run = prefect.start(overrides=ENDLESS)
        training = training_under(workers["gpu"])
        prefect.cancel(run)
        (child,) = (r for r in prefect.find("flow_runs", flow_runs=on_gpu) if r["id"] != sent["id"])
        assert prefect.end_of(run)["type"] == prefect.end_of(child["id"])["type"] == "CANCELLED"
        eventually(lambda: not is_alive(training), patience=120)
