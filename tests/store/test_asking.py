"""Facts that change, and the ways to ask about them."""

import datetime
from itertools import permutations

import openpyxl
import pyarrow.parquet
import pytest

import factloom
from factloom.datasets.labelled import whole_texts_of
from factloom.datasets.reviewed import reviewed_mentions
from factloom.store.database import Store
from tests.store import fakes
from tests.store.fakes import Desk, edit

TELLBY, NORVIK = "[Tellby Systems/ORG]", "[Norvik Bank/ORG]"
OSK = "Tellby Systems chief executive officer Mira Osk"
DAHL = "Tellby Systems chief executive officer Jon Dahl"
BID = "Tellby Systems parent organization Norvik Bank"
NEWS = {
    "a": {
        "date": "2024-01-10",
        "url": "https://news.example/a",
        "text": f"{TELLBY} soon parent organization {NORVIK}! {NORVIK} country [Norway/LOC]. "
        f"{TELLBY} chief executive officer [Mira Osk/PER].",
    },
    "b": {
        "date": "2024-03-02",
        "text": f"{TELLBY} no longer chief executive officer [Mira Osk/PER]! "
        f"{TELLBY} chief executive officer [Jon Dahl/PER]. [Mira Osk/PER] country [Norway/LOC].",
    },
    "c": {"date": "2024-05-20", "text": f"{TELLBY} never parent organization {NORVIK}!"},
}


def add(desk, **articles):
    return desk.add("--relations", "status", **articles)


@pytest.fixture
def filled(desk):
    add(desk, **NEWS)
    return desk


def changes(desk, name):
    with factloom.open_store(desk.address) as store:
        items = [item for item in store.timeline(name) if item["kind"] == "fact"]
    return sorted((i["date"], i["tail"], i["status"], i["previous"]) for i in items)


@pytest.mark.parametrize("order", list(permutations(NEWS)))
def test_a_status_is_that_of_the_latest_article_in_any_order(desk, order):
    for name in order:
        add(desk, **{name: NEWS[name]})
    add(desk, undated=f"Some say {TELLBY} chief executive officer [Mira Osk/PER].")
    statuses = desk.facts("--about", "tellby", key="status")
    assert statuses == {OSK: "former", DAHL: "current", BID: "cancelled"}
    assert changes(desk, "Tellby") == [
        ("2024-01-10", "Mira Osk", "current", None),
        ("2024-01-10", "Norvik Bank", "planned", None),
        ("2024-03-02", "Jon Dahl", "current", None),
        ("2024-03-02", "Mira Osk", "former", "current"),
        ("2024-05-20", "Norvik Bank", "cancelled", "planned"),
    ]
    assert [e["date"] for e in desk.export("events")] == ["2024-05-20", "2024-03-02", "2024-01-10"]


def test_a_status_follows_removals_and_a_persons_edit(filled):
    filled.json("remove", "c")
    assert filled.facts(key="status")[BID] == "planned"
    sheet = edit(filled.review(), {"tail": "Norvik Bank"}, status="current", correct="yes")
    filled.json("correct", "--reviewed", sheet)
    (bid,) = filled.export("facts", ".jsonl", "--relation", "parent organization")
    assert [each["status"] for each in (bid, *bid["evidence"])] == ["current", "current"]
    add(filled, c=NEWS["c"])
    assert filled.facts(key="status")[BID] == "cancelled"


REWORDED = NEWS["c"]["text"].replace("!", " after all!")


@pytest.mark.parametrize("is_answered_late", [False, True])
@pytest.mark.parametrize(
    "steps",
    [
        [None],
        [None, {}],
        [None, {"text": REWORDED}],
        [{"text": REWORDED}],
        [{"date": "2024-05-21"}, None, {"date": "2024-05-21", "text": REWORDED}],
    ],
)
def test_a_corrected_status_outlasts_its_article(filled, steps, is_answered_late):
    """Each step removes the article, or adds it in another form."""
    sheet = edit(filled.review(), {"tail": "Norvik Bank"}, status="current", correct="yes")
    if not is_answered_late:
        filled.json("correct", "--reviewed", sheet)
    for step in steps:
        filled.json("remove", "c") if step is None else add(filled, c=NEWS["c"] | step)
    filled.json("correct", "--reviewed", sheet)
    (bid,) = filled.export("facts", ".jsonl", "--relation", "parent organization")
    of_article = [each["status"] for each in bid["evidence"] if each["article"] == "c"]
    assert (bid["status"], of_article) == ("current", [] if step is None else ["current"])
    assert "Norvik Bank (current, was planned)" in filled.run("show", "Tellby").out
    with Store(filled.address) as store:
        assert "was planned" in fakes.page_client(store).get("/?q=tellby").text
    filled.json("correct", "--reviewed", edit(sheet, {}, correct=""))
    assert filled.facts(key="status")[BID] == ("planned" if step is None else "cancelled")


def test_a_later_article_under_a_removed_id_changes_a_corrected_status(filled):
    sheet = edit(filled.review(), {"tail": "Norvik Bank"}, status="current", correct="yes")
    filled.json("correct", "--reviewed", sheet)
    filled.json("remove", "c")
    add(filled, c={"date": "2025-01-01", "text": REWORDED.replace("never", "no longer")})
    assert filled.facts(key="status")[BID] == "former"


def test_a_model_that_knows_no_status_gives_none(desk):
    desk.add(a="[Ada Lund/PER] founded [Tellby/ORG].")
    (fact,) = desk.export("facts")
    assert (fact["status"], fact["evidence"][0]["status"], changes(desk, "Ada")) == (None, None, [])


def test_what_is_new_leads_with_changes_and_ends_with_geography(desk):
    add(desk, a=NEWS["a"])
    report = add(desk, b=NEWS["b"])
    assert (report["changed_facts"], report["new_facts"]) == (1, 2)
    assert report["top_facts"] == [
        "Tellby Systems | chief executive officer | Mira Osk (former, was current)",
        "Tellby Systems | chief executive officer | Jon Dahl",
        "Mira Osk | country | Norway",
    ]


def test_what_changed_within_one_run_leads_too(desk):
    assert add(desk, **NEWS)["top_facts"][:2] == [
        "Tellby Systems | parent organization | Norvik Bank (cancelled, was planned)",
        "Tellby Systems | chief executive officer | Mira Osk (former, was current)",
    ]


def test_a_symmetric_fact_is_one_in_either_order(desk):
    add(desk, a="[Ada Lund/PER] spouse [Bo Ek/PER].", b="Yes, [Bo Ek/PER] spouse [Ada Lund/PER].")
    (fact,) = desk.export("facts")
    heads = [each["text"][slice(*each["head_pos"])] for each in fact["evidence"]]
    assert (fact["articles"], heads) == (2, ["Ada Lund", "Ada Lund"])


def test_show_gives_a_profile_and_a_timeline(filled):
    shown = filled.json("show", "tellby")
    profile = {part: [f["other"] for f in facts] for part, facts in shown["profile"].items()}
    assert profile == {"run by": ["Jon Dahl", "Mira Osk"], "owned by": ["Norvik Bank"]}
    days = [item["date"] for item in shown["timeline"]]
    assert (days == sorted(days), len(days)) == (True, 8)
    text = filled.run("show", "norvik").out
    assert text.startswith("Norvik Bank (ORG, 2 articles)\n\nOwns\n  Tellby Systems | parent org")
    assert "Norvik Bank (planned) [https://news.example/a]" in text
    assert filled.run("show", "Nobody").status == 2


@pytest.mark.parametrize(
    ("filters", "facts", "days", "entities"),
    [
        ({"about": "Dahl"}, {DAHL}, [], {"Jon Dahl"}),
        ({"status": "former"}, {OSK}, ["2024-03-02"], {"Tellby Systems", "Mira Osk"}),
        ({"since": "2024-04-01"}, {BID}, ["2024-05-20"], {"Tellby Systems", "Norvik Bank"}),
        (
            {"about": "Norvik", "relation": "parent organization"},
            {BID},
            ["2024-05-20", "2024-01-10"],
            {"Tellby Systems", "Norvik Bank"},
        ),
        ({"relation": "spouse"}, set(), [], set()),
    ],
)
def test_exports_and_python_filter_alike(filled, filters, facts, days, entities):
    options = [part for key, value in filters.items() for part in (f"--{key}", value)]
    with factloom.open_store(filled.address) as store:
        asked = {what: getattr(store, what)(**filters) for what in ("facts", "events", "entities")}
    assert asked == {what: filled.export(what, ".jsonl", *options) for what in asked}
    assert set(filled.facts(*options)) == facts
    assert [event["date"] for event in asked["events"]] == days
    assert {entity["id"] for entity in asked["entities"]} == entities


def test_a_slip_in_a_filter_is_not_an_empty_result(filled):
    with factloom.open_store(filled.address) as store:
        for slip in ({"about": "Zed"}, {"relation": "spuse"}, {"status": "old"}, {"since": "May"}):
            with pytest.raises(factloom.InputError):
                store.facts(**slip)
        assert len(store.facts(since=datetime.date(2024, 4, 1))) == 1


@pytest.mark.parametrize("what", ["facts", "entities", "events"])
def test_parquet_has_the_records_and_a_workbook_has_no_formula(filled, what):
    filled.add(odd="[=1+1 \x01/ORG] owns [#N/ORG]!")
    records = filled.export(what)
    assert pyarrow.parquet.read_table(filled.export(what, ".parquet")).to_pylist() == records
    header, *rows = openpyxl.load_workbook(filled.export(what, ".xlsx")).active.rows
    assert (header[0].value, rows[0][0].value) == ("id", records[0]["id"])
    texts = [cell for row in rows for cell in row if "=1+1" in str(cell.value)]
    assert (len(rows), {cell.data_type for cell in texts}) == (len(records), {"s"})


def test_opening_a_store_makes_and_changes_no_file(tmp_path, desk):
    with pytest.raises(factloom.InputError):
        factloom.open_store(tmp_path / "typo.db")
    add(own := Desk(tmp_path), **NEWS)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert len(factloom.open_store(own.address).profile("Tellby")["run by"]) == 2
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def taught_statuses(sheet):
    texts = whole_texts_of(reviewed_mentions([], [], [sheet]))
    return {(t.sentences[s.sentence], s.relation, s.status) for t in texts for s in t.statements}


@pytest.mark.parametrize("status", ["cancelled", "former"])
def test_a_reviewed_status_is_of_the_latest_article_in_the_store_and_in_training(
    filled, monkeypatch, status
):
    sheet = edit(filled.review(), {"tail": "Norvik Bank"}, status=status, correct="yes")
    filled.json("correct", "--reviewed", sheet)
    monkeypatch.setitem(fakes.STATUSES, "never", "current")
    monkeypatch.setitem(fakes.MODELS, "status 2", fakes.MODELS["status"])
    assert filled.add("--reread", "--relations", "status 2")["reread"] == 3
    assert changes(filled, "Norvik") == [
        ("2024-01-10", "Norvik Bank", "planned", None),
        ("2024-05-20", "Norvik Bank", status, "planned"),
    ]
    assert taught_statuses(sheet) == {(NEWS["c"]["text"], "parent organization", status)}


def test_two_statuses_for_one_sentence_are_a_contradiction(filled):
    first, second = (filled.review(name=f"{n}.csv") for n in range(2))
    edit(first, {"tail": "Mira Osk"}, correct="yes")
    edit(second, {"tail": "Mira Osk"}, correct="yes", status="current")
    done = filled.run("correct", "--reviewed", first, "--reviewed", second)
    assert (done.status, "contradict" in done.err) == (2, True)
