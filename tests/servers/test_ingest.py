"""The `ingest` flow on a schedule of `factloom up`, with a Dask cluster of two workers."""

import os
from pathlib import Path

import pytest
from distributed import Client, LocalCluster

from factloom.registry import loading
from factloom.store.adding import BATCH
from tests.flows.harness import eventually, toy_project
from tests.projects import process, set_params
from tests.servers.running import up
from tests.store import fakes

pytestmark = pytest.mark.servers

STORED = Path(__file__).parents[1] / "formats/1"


def follow_rules(meeting):
    """On a worker: models whose version is its process, and that wait for the other worker's."""

    def load(model, *, task):
        (meeting / str(os.getpid())).touch()
        eventually(lambda: len(list(meeting.iterdir())) == 2)
        return fakes.load_predictor(str(os.getpid()), task=task)

    loading.load_predictor = load
    return str(os.getpid())


def test_a_schedule_spreads_the_shards_over_two_workers(tmp_path):
    root, count = toy_project(tmp_path / "p", {}), 3 * BATCH
    desk, inbox, meeting = fakes.Desk(root), root / "inbox", tmp_path / "meeting"
    inbox.mkdir()
    meeting.mkdir()
    for n in range(count):
        (inbox / f"{n}.txt").write_text(f"[Firm{n}/ORG] owns [Mill{n}/ORG].")
    (inbox / "bad.txt").write_text("POISON")
    given = {task: str(STORED / task) for task in ("relations", "events")}
    given |= {"articles": "inbox", "store": "news.db"}
    schedules = {"often": {"every_seconds": 15, "ingest": given}, "yearly": {"cron": "0 3 1 1 *"}}
    places = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=1, **places) as cluster:
        with Client(cluster) as client:
            workers = set(client.run(follow_rules, meeting).values())
        set_params(root, {"flows.dask": cluster.scheduler_address, "flows.schedules": schedules})
        with up(root) as running:
            prefect = running.prefect
            assert [each["slug"] for each in prefect.deployment()["schedules"]] == ["yearly"]
            begun = {"state": {"type": {"any_": ["RUNNING", "COMPLETED", "FAILED", "CRASHED"]}}}
            run, *_ = eventually(
                lambda: prefect.find("flow_runs", flow_runs=begun, sort="START_TIME_ASC")
            )
            deployment = prefect.call("GET", "deployments/name/ingest/factloom")
            (schedule,) = deployment["schedules"]
            prefect.call("DELETE", f"deployments/{deployment['id']}/schedules/{schedule['id']}")

            end = prefect.end_of(run["id"])
            assert (end["type"], run["auto_scheduled"]) == ("COMPLETED", True), end["message"]
            assert f"1 left out. {count} new facts" in end["message"]
            assert set(prefect.tasks(run["id"], 4)) == {f"shard {n}" for n in (1, 2, 3, 4)}
            artifact = prefect.artifacts(run["id"])["new-in-the-store"]
            assert ("Firm7 | owns | Mill7" in artifact, "'bad.txt'" in artifact) == (True, True)
            facts = desk.export("facts")
            assert (len(facts), {fact["models"][0] for fact in facts}) == (count, workers)

            done = process("flows.ingest", "--articles", "absent", cwd=root)
            assert (done.status, "Traceback" in done.err) == (2, False), done.err
