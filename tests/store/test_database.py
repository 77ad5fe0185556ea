"""Opening a store: earlier formats, copies, read-only places and what is no store.

`format-1/` has one store as the release 92f8f4b wrote it to SQLite and to PostgreSQL, with that
release's exports of it and an answered review sheet. The articles are model-written.
"""

import gzip
import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

import factloom
from factloom.store import tables
from factloom.store.database import Store
from tests.projects import cli, read_lines
from tests.store.conftest import emptied
from tests.store.fakes import Desk

FORMAT_1 = Path(__file__).with_name("format-1")
FOUNDED = "[Ada Lund/PER] founded [Norvik Bank/ORG]."


def run_sql(url, statements):
    engine = sqlalchemy.create_engine(
        url.replace("postgresql:", "postgresql+psycopg2:"), poolclass=sqlalchemy.NullPool
    )
    with engine.begin() as db:
        db.exec_driver_sql(statements)


@pytest.fixture
def old(desk):
    if desk.address.endswith(".db"):
        Path(desk.address).write_bytes(gzip.decompress((FORMAT_1 / "store.db.gz").read_bytes()))
    else:
        run_sql(desk.address, gzip.decompress((FORMAT_1 / "postgres.sql.gz").read_bytes()).decode())
    return desk


def essence(records):
    """Format 1 dated an article with no date by the day of its adding, so dates are left out."""
    keys = "head relation tail head_name tail_name score confirmed articles models story title name"
    places = ("article", "start", "end", "text", "head_pos", "tail_pos", "name_pos", "model")
    return {
        record["id"]: [record.get(key) for key in (*keys.split(), "participant_ids", "aliases")]
        + [[each.get(key) for key in places] for each in record.get("evidence", ())]
        + [[each.get(key) for key in places] for each in record.get("sentences", ())]
        for record in records
        if record.get("type") != "TIME"
    }


def test_format_1_opens_with_every_fact_event_answer_and_id(old):
    for what in ("facts", "entities", "events"):
        now, before = essence(old.export(what)), essence(read_lines(FORMAT_1 / f"{what}.jsonl"))
        assert {key: now[key] for key in before} == before
        assert now.keys() - before.keys() <= {"Tom Osk", "Tellby"}  # of a fact with no article
    assert [event["date"] for event in old.export("events")] == ["2024-03-04", None]
    assert old.facts(key="last_seen")["Ada Lund founded nb"] == "2024-01-02"
    assert not {"1998", "Monday"} & old.aliases().keys()
    with Store(old.address) as store, store.reading() as db:
        context = MigrationContext.configure(db, opts={"version_table": "store_version"})
        assert compare_metadata(context, tables.metadata) == []


def test_a_migrated_store_goes_on_as_any_other(old):
    before = old.facts()
    assert old.add(c="[Orvex/ORG] is in [Malmö/LOC]. Floods closed the port of [Malmö/LOC]!")[
        "unchanged"
    ]
    assert old.add("--reread")["reread"] == 0
    assert old.add("--reread", "--relations", "own")["removed_facts"] == 0
    old.json("correct", "--reviewed", FORMAT_1 / "review.csv")
    old.add(
        f="[Ada Lund/PER] owns [Orvex/ORG].",
        g="So [Harbour Savings/ORG] dates from [1998/TIME], they say.",
    )
    assert old.facts() == before | {"nb dates from 1998": 2}
    old.correct("id,name,aliases\nnb,Norvik Bank,\n")
    assert old.facts(key="confirmed")["Bo Ek leads Harbour Savings"]
    old.json("remove", "a")
    assert old.aliases()["Ada Lund"] == []


def test_a_later_format_is_refused(desk):
    with Store(desk.address, create=True) as store, store.writing() as db:
        db.exec_driver_sql("UPDATE store_version SET version_num = '3'")
    done = desk.run("add", desk.write({"a": FOUNDED}))
    assert (done.status, "later format 3" in done.err) == (2, True)


@pytest.mark.parametrize("desk", ["sqlite"], indirect=True)
def test_a_copy_of_an_open_store_is_whole(old, tmp_path):
    with factloom.open_store(old.address) as served:
        served.facts()
        old.add(new="[Ida Lun/PER] leads [Acme/ORG].")
        copy = Desk(tmp_path, str(shutil.copy(old.address, tmp_path / "copy.db")))
    assert "Ida Lun leads Acme" in copy.facts()
    assert not list(tmp_path.glob("news.db-*"))


@pytest.mark.parametrize("desk", ["sqlite"], indirect=True)
def test_a_read_only_store_of_format_1_is_read_from_a_copy(old, monkeypatch):
    before, access = Path(old.address).read_bytes(), os.access
    # The tests may run as root, whom no permission stops.
    monkeypatch.setattr(
        os, "access", lambda path, mode: str(path) != old.address and access(path, mode)
    )
    assert "Ada Lund founded nb" in old.facts()
    done = old.run("remove", "a")
    assert (done.status, "read-only" in done.err) == (2, True)
    assert Path(old.address).read_bytes() == before


@pytest.mark.parametrize("desk", ["sqlite"], indirect=True)
def test_no_statement_needs_a_recent_sqlite(old):
    statements = []

    def note(connection, cursor, statement, *_):
        statements.append(statement)

    sqlalchemy.event.listen(sqlalchemy.Engine, "before_cursor_execute", note)
    try:
        old.add(new=f"{FOUNDED} Rain fell!")
    finally:
        sqlalchemy.event.remove(sqlalchemy.Engine, "before_cursor_execute", note)
    assert any(each.startswith("INSERT INTO events") for each in statements)
    assert not [each for each in statements if "RETURNING" in each or "DROP COLUMN" in each]


def test_what_is_not_a_store_is_left_alone(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    articles = Desk(tmp_path).write({"a": FOUNDED * 9})
    with closing(sqlite3.connect(tmp_path / "other.db")) as other:
        other.execute("CREATE TABLE runs (id)")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    slips = ("mysql://ada:secret@db/x", "postgresql:/ada:secret@db/x", "host=db password=secret")
    for address in (articles, tmp_path / "other.db", tmp_path, *slips):
        done = cli("store", "add", address, articles)
        assert (done.status, "secret" in done.err) == (2, False), done.err
    assert cli("store", "export", tmp_path / "no.db", "facts", "-o", tmp_path / "f.csv").status == 2
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.servers
@pytest.mark.parametrize("desk", ["postgres"], indirect=True)
def test_postgres_takes_any_drivers_url_and_its_refusals_are_clear(desk, server_url):
    url, articles = emptied(server_url), desk.write({"a": FOUNDED})
    run_sql(url, "CREATE ROLE guest LOGIN; GRANT USAGE ON SCHEMA public TO guest")
    guest = url.replace("//mlflow@", "//guest:se@cr/et@")
    refused = [cli("store", "add", guest, articles)]
    for driver in ("asyncpg", "psycopg"):
        assert cli("store", "add", url.replace("://", f"+{driver}://"), articles).status == 0
    for address in (guest, f"{guest}_typo", f"{guest}?ssl=yes"):
        refused.append(cli("store", "show", address, "Ada"))
    assert [(done.status, "cr/et" in done.err) for done in refused] == [(2, False)] * 4
    assert all("permission denied" in done.err for done in refused[:2])
    run_sql(url, "GRANT SELECT ON ALL TABLES IN SCHEMA public TO guest")
    assert cli("store", "show", guest, "Ada").status == 0
    assert cli("store", "remove", guest, "a").status == 2


def test_format_1s_names_are_found_by_todays_rules(old):
    url = old.address if "://" in old.address else f"sqlite:///{old.address}"
    for name, key in (("UK", "uk"), ("Britain", "britain")):
        entity = f"(id, name, type, listed) VALUES ('{name}', '{name}', 'LOC', FALSE)"
        run_sql(url, f"INSERT INTO entities {entity}")
        spelt = f"(entity, key, spelling, role) VALUES ('{name}', '{key}', '{name}', 1)"
        run_sql(url, f"INSERT INTO names {spelt}")
    old.add(new="[Orvex/ORG] is in [United Kingdom/LOC].")
    assert [old.json("show", name)["id"] for name in ("UK", "Britain")] == ["Britain"] * 2
