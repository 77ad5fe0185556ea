import multiprocessing
import os
import signal
import sqlite3
from datetime import date

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from factloom.store import adding, events, tables
from factloom.store.database import Store
from tests.projects import cli
from tests.store.fakes import Desk

FOUNDED = "[Ada Lund/PER] founded [Norvik Bank/ORG]."
WIRE = (
    f"{FOUNDED} The lender opened its doors beside the harbour, with twelve clerks and one safe. "
    "Fishermen were its first customers, and still hold most of the accounts."
)
MANY = {
    f"a{n}": f"[Firm{n}/ORG] owns [Mill{n % 7}/ORG]. Flood{n % 5} shut [Mill{n % 7}/ORG]!"
    for n in range(14)
}


def test_a_fact_keeps_its_evidence_dates_and_model(desk):
    first = desk.add("--relations", "1", b={"text": f"Old news. {FOUNDED}", "date": "2024-03-05"})
    assert (first["new_articles"], first["top_facts"]) == (1, ["Ada Lund | founded | Norvik Bank"])
    second = desk.add(
        a={"text": f"{FOUNDED} Rain fell. {FOUNDED}", "date": "2 Jan 2024"},
        c="It is said that [Ada Lund/PER] founded [NORVIK BANK/ORG] alone.",
    )
    assert (second["new_articles"], second["new_facts"]) == (2, 0)
    (fact,) = desk.export("facts")
    assert (fact["articles"], fact["score"], fact["models"]) == (3, 0.9, ["1", "starter"])
    assert (fact["first_seen"], fact["last_seen"]) == ("2024-01-02", date.today().isoformat())
    assert [each["article"] for each in fact["evidence"]] == ["b", "a", "a", "c"]
    told = fact["evidence"][0]
    assert f"Old news. {FOUNDED}"[told["start"] : told["end"]] == told["text"] == FOUNDED
    assert told["text"][slice(*told["tail_pos"])] == "Norvik Bank"


def test_adding_again_changes_nothing_and_a_change_replaces(desk):
    articles = {"a": f"{FOUNDED} [Norvik Bank/ORG] was robbed!", "b": WIRE}
    desk.add(**articles)
    before = desk.everything()
    again = desk.add("--relations", "2", **articles)
    assert (again["unchanged"], again["new_articles"], desk.everything()) == (2, 0, before)
    assert desk.add(a="[Bo Ek/PER] leads [Norvik Bank/ORG].")["changed"] == 1
    assert desk.facts() == {"Ada Lund founded Norvik Bank": 1, "Bo Ek leads Norvik Bank": 1}
    desk.add(b="Withdrawn.")
    assert desk.facts() == {"Bo Ek leads Norvik Bank": 1}
    assert {entity["id"] for entity in desk.export("entities")} == {"Bo Ek", "Norvik Bank"}
    assert desk.export("events") == []


def test_a_reprint_is_not_independent(desk):
    desk.add(wire=WIRE)
    report = desk.add(
        copy=WIRE.replace(". ", ".\n\n"),
        framed=f"OSLO (Coast Post). {WIRE} All rights reserved.",
        cut=WIRE[: WIRE.index("Fishermen")],
        own=f"A historian has shown in a long book about northern trade that {FOUNDED}",
    )
    assert (report["reprints"], desk.facts()) == (3, {"Ada Lund founded Norvik Bank": 2})
    desk.add(wire="Withdrawn.")
    assert desk.facts() == {"Ada Lund founded Norvik Bank": 2}


def test_articles_without_ids_do_not_replace_yesterdays(desk, tmp_path):
    for text in (FOUNDED, "[Bo Ek/PER] leads [Tellby/ORG].", FOUNDED):
        (tmp_path / "today.csv").write_text(f"text\n{text}\n")
        report = desk.run("add", tmp_path / "today.csv", "--json").json
    assert (report["unchanged"], len(desk.facts())) == (1, 2)


def test_a_new_model_rereads_and_ids_stay(desk):
    desk.add(a=f"{FOUNDED} [Ada Lund/PER] owns [Tellby/ORG]. Thieves robbed [Norvik Bank/ORG]!")
    (founded, _), *others = desk.everything()
    report = desk.add("--reread", "--relations", "2")
    assert (report["reread"], report["new_facts"], report["new_events"]) == (1, 0, 0)
    (fact,), *now = desk.everything()
    assert (fact["id"], fact["score"], fact["models"], now) == (founded["id"], 0.95, ["2"], others)
    assert desk.add("--reread", "--relations", "2")["reread"] == 0


def test_bad_articles_are_named_and_the_rest_go_in(desk):
    articles = {"a": FOUNDED, "model": "POISON", "typed": {"text": 5}, "nul": "Odd\0text."}
    done = desk.run("add", desk.write(articles | {"day": {"text": "A.", "date": "01/02/2024"}}))
    assert (done.status, len(desk.facts())) == (0, 1)
    assert all(part in done.err for part in ("'model': IndexError", "line 3", "'01/02/2024'"))
    assert "Among the new facts:\n  Ada Lund | founded | Norvik Bank" in done.out
    assert desk.add(model="Mended.", nul="Odd\0text.")["new_articles"] == 1
    assert desk.run("add", desk.write({"typed": {"text": 5}})).status == 2


@pytest.mark.parametrize(
    ("written", "day"),
    [
        *[(each, "2024-02-03") for each in ("2024-02-03T23:10:00-05:00", "2024/2/3", 20240203)],
        *[(each, "2024-02-03") for each in ("Sat, 03 Feb 2024 10:00:00 GMT", 1706954400000)],
        *[(each, "2024-02-13") for each in ("13/02/2024", "2/13/2024", "February 13th, 2024")],
        *[(each, None) for each in ("02.03.2024", "March 2024", "3 May", "2024-02-30", "soon")],
    ],
)
def test_a_date_is_one_certain_day_or_refused(written, day, tmp_path):
    path, refused = Desk(tmp_path).write({"a": {"text": "A.", "date": written}}), []
    days = [document.date for document in adding.articles_in(path, "", refused.append)]
    assert (days, len(refused)) == (([day], 0) if day else ([], 1))


def in_processes(*works):
    processes = [multiprocessing.get_context("fork").Process(target=work) for work in works]
    for process in processes:
        process.start()
    for process in processes:
        process.join(120)
    return [process.exitcode for process in processes]


def without_ids(desk):
    sentences = sorted([s["article"] for s in e["sentences"]] for e in desk.export("events"))
    evidence = sum(len(fact["evidence"]) for fact in desk.export("facts"))
    return desk.facts(), desk.export("entities"), sentences, evidence


@pytest.fixture
def undisturbed(desk, tmp_path, monkeypatch):
    monkeypatch.setattr(adding, "BATCH", 4)
    (tmp_path / "calm").mkdir()
    (calm := Desk(tmp_path / "calm")).add(**MANY)
    return without_ids(calm)


def test_a_kill_in_the_middle_of_a_batch_loses_and_doubles_nothing(desk, undisturbed):
    def killed():
        link = events.link
        events.link = lambda db, article, *rest: (
            os.kill(os.getpid(), signal.SIGKILL)
            if article.name == "a6"
            else link(db, article, *rest)
        )
        desk.add(**MANY)

    assert in_processes(killed) == [-signal.SIGKILL]
    assert len(desk.facts()) == 4
    report = desk.add(**MANY)
    assert (report["unchanged"], report["new_articles"], without_ids(desk)) == (4, 10, undisturbed)


def test_two_adds_at_once_make_one_store(desk, undisturbed):
    path, start = desk.write(MANY), multiprocessing.get_context("fork").Barrier(2)

    def add():
        start.wait()
        assert desk.run("add", path).status == 0

    assert in_processes(add, add) == [0, 0]
    assert without_ids(desk) == undisturbed


def test_the_migrations_make_the_tables_and_a_later_format_is_refused(desk):
    with Store(desk.address, create=True) as store, store.writing() as db:
        context = MigrationContext.configure(db, opts={"version_table": "store_version"})
        assert compare_metadata(context, tables.metadata) == []
        db.exec_driver_sql("UPDATE store_version SET version_num = '2'")
    done = desk.run("add", desk.write({"a": FOUNDED}))
    assert (done.status, "later format 2" in done.err) == (2, True)


def test_what_is_not_a_store_is_left_alone(tmp_path):
    articles = Desk(tmp_path).write({"a": FOUNDED * 9})
    sqlite3.connect(tmp_path / "other.db").execute("CREATE TABLE runs (id)").connection.close()
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for address in (articles, tmp_path / "other.db", tmp_path, "mysql://ada:secret@127.0.0.1/x"):
        done = cli("store", "add", address, articles)
        assert (done.status, "secret" in done.err) == (2, False), done.err
    assert cli("store", "export", tmp_path / "no.db", "facts", "-o", tmp_path / "f.csv").status == 2
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
