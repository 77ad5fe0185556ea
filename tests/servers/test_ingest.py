"""The `ingest` flow on a schedule of `factloom up`, with a Dask cluster of two workers."""

import os
from contextlib import closing
from pathlib import Path
from unittest import mock

import psycopg2
import pytest
from distributed import Client, LocalCluster

from factloom.registry import loading
from factloom.store.adding import BATCH
from tests.flows.harness import eventually, toy_project
from tests.projects import process, set_params
from tests.servers.running import scheduled_run, up
from tests.store import fakes

pytestmark = pytest.mark.servers

STORED = Path(__file__).parents[1] / "formats/1"


def follow_rules(meeting):
    """On a worker: models whose version is its process, and that wait for the other worker's."""

    def load(*_):
        (meeting / str(os.getpid())).touch()
        eventually(lambda: len(list(meeting.iterdir())) == 2)
        return fakes.Extractor([str(os.getpid())], "events")

    loading.load_extractor = load
    return str(os.getpid())


@mock.patch.dict(os.environ)  # which Dask's scheduler changes here, when it imports the flows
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
            end = prefect.end_of(run := scheduled_run(prefect, "ingest"))
            assert end["type"] == "COMPLETED", end["message"]
            assert f"1 left out. {count} new facts" in end["message"]
            assert set(prefect.tasks(run, 4)) == {f"shard {n}" for n in (1, 2, 3, 4)}
            artifact = prefect.artifacts(run)["new-in-the-store"]
            assert ("Firm7 | owns | Mill7" in artifact, "'bad.txt'" in artifact) == (True, True)
            facts = desk.export("facts")
            assert (len(facts), {fact["models"][0] for fact in facts}) == (count, workers)

            done = process("flows.ingest", "--articles", "absent", cwd=root)
            assert (done.status, "Traceback" in done.err) == (2, False), done.err


def test_a_password_in_a_schedule_is_used_and_not_stored(tmp_path, postgres, monkeypatch):
    monkeypatch.setenv("PREFECT_SERVER_API_AUTH_STRING", "of another server")
    with closing(psycopg2.connect(postgres.replace("+psycopg2", ""))) as db, db.cursor() as cursor:
        db.autocommit = True
        cursor.execute("CREATE ROLE desk SUPERUSER LOGIN PASSWORD 'hush-hush'")
        cursor.execute("SHOW hba_file")
        Path(cursor.fetchone()[0]).write_text("host all all 127.0.0.1/32 scram-sha-256")
        cursor.execute("SELECT pg_reload_conf()")
    root, store = toy_project(tmp_path / "p", {}), postgres.replace("mlflow@", "desk:hush-hush@")
    (root / "new_articles").mkdir()
    set_params(root, {"flows.schedules.often": {"every_seconds": 15, "ingest": {"store": store}}})
    with up(root) as running:
        end = running.prefect.end_of(scheduled_run(running.prefect, "ingest"))
        assert end["type"] == "COMPLETED", end["message"]
    written = [*root.glob(".factloom/prefect/prefect.db*"), *root.glob(".factloom/logs/*")]
    assert written
    assert not [path for path in written if b"hush-hush" in path.read_bytes()]
