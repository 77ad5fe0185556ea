"""Entity sheets and answers to reviews, in the store and in training."""

import shutil

import openpyxl
import pytest

from factloom.datasets.reviewed import reviewed_mentions
from factloom.errors import InputError
from factloom.store.corrections import answer_fact
from factloom.store.database import Store
from tests.projects import cli
from tests.store.fakes import edit, rows_of

BANKS = {
    "a": "[Ada Lund/PER] founded [Norvik Bank/ORG].",
    "b": "Long ago [Ada Lund/PER] founded [Harbour Savings/ORG]. [Harbour Savings/ORG] burned!",
}
MERGE, APART = "name,aliases\nNorvik Bank,Harbour Savings\n", "name,aliases\nNorvik Bank,\n"


def taught(*sheets):
    rows = reviewed_mentions([], [], sheets)
    return {(row.head, *row.relations, row.text[row.tail_start : row.tail_end]) for row in rows}


def test_the_sheet_merges_splits_and_outlasts_a_rereading(desk):
    desk.add(
        **BANKS, c="[Acme Inc/ORG] is in [Oslo/LOC].", d="So [Acme Ltd/ORG] is in [Leeds/LOC]."
    )
    assert "Acme Inc is in Leeds" in desk.facts()
    sheet = "id,name,aliases\nnb,Norvik Bank,Harbour Savings\n,Acme Inc,\n,Acme Ltd,\n"
    assert desk.correct(sheet)["moved_mentions"] == 3
    wanted = {"Ada Lund founded nb": 2, "Acme Inc is in Oslo": 1, "Acme Ltd is in Leeds": 1}
    assert desk.facts() == wanted
    assert desk.export("events")[0]["participants"] == ["Norvik Bank"]
    before = desk.everything()
    assert (desk.correct(sheet)["moved_mentions"], desk.everything()) == (0, before)
    desk.add("--reread", "--relations", "2", e="[HARBOUR SAVINGS/ORG] is in [Oslo/LOC].")
    assert desk.facts() == wanted | {"nb is in Oslo": 1}
    desk.correct("name\nHarbour Savings\n")
    assert desk.facts()["Ada Lund founded nb"] == desk.facts()["Harbour Savings is in Oslo"] == 1


@pytest.mark.parametrize(
    "sheet",
    [
        MERGE,
        MERGE + "Harbour Savings,\n",
        'name,aliases\nNorvik Bank,"Harbour Savings; NB"\n',
        'name,aliases\nNorvik Bank,"NB\nHarbour Savings"\n',
    ],
)
def test_deleting_an_alias_undoes_its_merge(desk, sheet):
    desk.add(**BANKS, both="[Norvik Bank/ORG] and [Harbour Savings/ORG] are old.")
    before = desk.facts(), desk.everything()[1:]
    desk.correct(sheet)
    assert desk.facts() == {"Ada Lund founded Norvik Bank": 2}
    assert desk.json("show", "Harbour Savings")["articles"] == 3
    desk.correct(APART)
    assert (desk.facts(), desk.everything()[1:]) == before
    desk.correct(sheet)
    assert desk.facts() == {"Ada Lund founded Norvik Bank": 2}


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", "without the exported column"])
def test_an_unedited_export_changes_nothing_however_old(desk, tmp_path, suffix):
    desk.add(**BANKS, c="[Gordon Brown/PER] spoke. [Brown/PER] owns [=Orvex; A|B/ORG].")
    sheet = desk.export("entities", suffix if suffix[0] == "." else ".csv")
    if suffix[0] != ".":
        edit(sheet, {}, exported="")
    desk.add(d="[Ada Lund/PER] sang. [Lund/PER] left [NORVIK BANK/ORG].")
    desk.correct(MERGE)
    before = desk.everything()
    assert (desk.json("correct", "--entities", sheet)["moved_mentions"], desk.everything()) == (
        0,
        before,
    )
    desk.add(e="Striker [Brown/PER] leads [Fulham/ORG].")
    assert "Brown leads Fulham" in desk.facts()


@pytest.mark.parametrize(
    ("row", "cells"),
    [
        ({"name": "Norvik Bank"}, {"aliases": "Harbour Savings"}),
        ({"name": "Harbour Savings"}, {"id": "Norvik Bank"}),
    ],
)
def test_an_edit_of_an_export_merges_and_can_be_taken_back(desk, row, cells):
    desk.add(**BANKS)
    before, sheet = (desk.facts(), desk.aliases()), desk.export("entities", ".csv")
    original = sheet.read_bytes()
    for _ in range(2):
        desk.json("correct", "--entities", edit(sheet, row, **cells))
        assert desk.facts() == {"Ada Lund founded Norvik Bank": 2}
    sheet.write_bytes(original)
    desk.json("correct", "--entities", sheet)
    assert (desk.facts(), desk.aliases()) == before


def test_deleting_an_alias_from_an_export_splits_what_the_rules_joined(desk):
    desk.add(a="[Bernard Holt/PER] founded [Tellby/ORG].", b="Now [Holt/PER] owns [Tellby/ORG].")
    assert "Bernard Holt owns Tellby" in desk.facts()
    sheet = edit(desk.export("entities", ".csv"), {"name": "Bernard Holt"}, aliases="")
    desk.json("correct", "--entities", sheet)
    desk.add("--reread", "--relations", "1", c="And [Holt/PER] leads [Tellby/ORG].")
    assert {*desk.facts()} == {
        "Bernard Holt founded Tellby",
        "Holt owns Tellby",
        "Holt leads Tellby",
    }
    desk.json("correct", "--entities", edit(sheet, {"name": "Bernard Holt"}, aliases="Holt"))
    assert desk.aliases() == {"Bernard Holt": ["Holt"], "Tellby": []}


def test_several_sheets_all_apply_and_only_to_a_store(desk, tmp_path):
    desk.add(**BANKS)
    (first := tmp_path / "first.csv").write_text(MERGE)
    (second := tmp_path / "second.csv").write_text('id,name,aliases\nada,Ada Lund,"Ada, A. Lund"\n')
    done = desk.run("correct", "--entities", first, "--entities", second)
    assert ("separated by |" in done.err, desk.facts()) == (True, {"ada founded Norvik Bank": 2})
    assert cli("store", "correct", tmp_path / "typo.db", "--entities", first).status == 2
    assert not (tmp_path / "typo.db").exists()


def test_answers_outlast_models_and_merges_and_go_into_training(desk):
    desk.add(
        a="[Ada Lund/PER] founded [Tellby/ORG]. [Lund/PER] owns [Orvex/ORG].",
        b="[Orvex/ORG] is in [Oslo/LOC].",
    )
    owned = desk.review("--relation", "owns", name="owns.csv")
    assert [row["relation"] for row in rows_of(owned)] == ["owns"]
    assert "Did you mean 'owns'?" in desk.run("review", "-o", "x.csv", "--relation", "own").err
    sheet = desk.review("--about", "lund")
    assert desk.run("review", "-o", sheet).status == 2
    asked = [(row["head"], row["relation"]) for row in rows_of(sheet)]
    assert asked == [("Ada Lund", "owns"), ("Ada Lund", "founded")]
    edit(edit(sheet, {}, correct="no"), {"relation": "owns"}, correct="yes")
    report = desk.json("correct", "--reviewed", sheet)
    assert (report["confirmed"], report["rejected"]) == (1, 1)
    again = desk.add("--reread", "--relations", "2", c="Yes, [Ada Lund/PER] founded [Tellby/ORG].")
    desk.correct("id,name\nada,Ada Lund\n")
    assert desk.run("correct", "--reviewed", sheet).status == 0
    assert (again["new_facts"], desk.facts()) == (0, {"ada owns Orvex": 1, "Orvex is in Oslo": 1})
    assert desk.facts(key="confirmed") == {"ada owns Orvex": True, "Orvex is in Oslo": False}
    assert taught(sheet) == {("Ada Lund", "owns", "Orvex"), ("Ada Lund", "NA", "Tellby")}


@pytest.mark.parametrize(
    ("cells", "fact", "lessons"),
    [
        ({"relation": "leads"}, "Ada Lund leads Tellby", {("Ada Lund", "leads", "Tellby")}),
        (
            {"tail": "Orvex"},
            "Ada Lund owns Orvex",
            {("Ada Lund", "owns", "Orvex"), ("Ada Lund", "NA", "Tellby")},
        ),
        (
            {"head": "Tellby", "tail": "Ada Lund"},
            "Tellby owns Ada Lund",
            {("Tellby", "owns", "Ada Lund"), ("Ada Lund", "NA", "Tellby")},
        ),
        ({"tail": "Acme Group"}, "Ada Lund owns Acme Group", {("Ada Lund", "NA", "Tellby")}),
    ],
)
def test_an_edited_row_means_what_it_says(desk, cells, fact, lessons):
    desk.add(a=(text := "[Ada Lund/PER] owns [Tellby/ORG], a rival of [Orvex/ORG]."))
    before, sheet = desk.everything(), edit(desk.review(), {}, correct="yes", **cells)
    desk.json("correct", "--reviewed", sheet)
    desk.add("--reread", "--relations", "1")
    assert desk.facts(key="confirmed") == {fact: True}
    assert [each["text"] for each in desk.export("facts")[0]["evidence"]] == [text]
    assert taught(sheet) == lessons
    assert desk.json("correct", "--reviewed", edit(sheet, {}, correct=""))["withdrawn"] == 1
    desk.add("--reread")
    assert desk.everything() == before


def test_a_date_that_a_spreadsheet_reformatted_is_no_correction(desk):
    desk.add(a="[Acme/ORG] dates from [March 1998/TIME].")
    done = desk.run("correct", "--reviewed", edit(desk.review(), {}, correct="yes", tail="Mar-98"))
    assert (done.status, "spreadsheet" in done.err) == (2, True)


def test_an_answer_survives_a_merge_and_a_split(desk):
    desk.add(**BANKS)
    sheet = edit(edit(desk.review(), {}, correct="yes"), {"tail": "Harbour Savings"}, correct="no")
    desk.json("correct", "--reviewed", sheet)
    (desk.folder / "merge.csv").write_text(MERGE)
    assert "both a yes and a no" in desk.run("correct", "--entities", desk.folder / "merge.csv").err
    assert desk.facts() == {"Ada Lund founded Norvik Bank": 2}
    desk.correct(APART)
    assert desk.facts(key="confirmed") == {"Ada Lund founded Norvik Bank": True}


def test_contradictory_answers_are_never_settled_in_silence(desk):
    desk.add(a=BANKS["a"])
    first, second, blank = (desk.review(name=f"{n}.csv") for n in range(3))
    edit(first, {}, correct="yes")
    edit(second, {}, correct="no")
    done = desk.run("correct", "--reviewed", first, "--reviewed", second)
    assert (done.status, "contradict" in done.err) == (2, True)
    with pytest.raises(InputError, match=r"0.csv line 2 and .*1.csv line 2 contradict"):
        taught(first, second)
    desk.json("correct", "--reviewed", first)
    assert "contradict earlier" in desk.run("correct", "--reviewed", second).err
    for sheet in (first, blank, shutil.copy(second, desk.folder / "renamed.csv")):
        desk.json("correct", "--reviewed", sheet)
        assert desk.facts() == {}


def test_one_answer_can_be_recorded_and_overrules_a_sheet_that_is_given_again(desk):
    desk.add(a=BANKS["a"])
    (fact,), sheet = desk.export("facts"), edit(desk.review(), {}, correct="yes")
    desk.json("correct", "--reviewed", sheet)
    with Store(desk.address) as store:
        for correct, confirmed in ((False, []), (True, [True]), (None, [False])):
            answer_fact(store, fact["id"], correct)
            desk.json("correct", "--reviewed", sheet)
            assert list(desk.facts(key="confirmed").values()) == confirmed
        with pytest.raises(InputError, match="no fact 99"):
            answer_fact(store, 99, True)


def test_marks_go_into_training_and_their_export_never_overrules_the_page(desk):
    desk.add(**BANKS, c="[Bo Ek/PER] owns [Orvex/ORG].")
    ids = {fact["tail"]: fact["id"] for fact in desk.export("facts")}
    with Store(desk.address) as store:
        answer_fact(store, ids["Norvik Bank"], True)
        answer_fact(store, ids["Orvex"], False)
        sheet = desk.export("marks", ".csv")
        assert taught(sheet) == {("Ada Lund", "founded", "Norvik Bank"), ("Bo Ek", "NA", "Orvex")}
        answer_fact(store, ids["Orvex"], None)
    before = desk.everything()
    desk.json("correct", "--reviewed", sheet)
    assert desk.everything() == before
    assert taught(desk.export("marks", ".csv")) == {("Ada Lund", "founded", "Norvik Bank")}
    assert desk.json("correct", "--reviewed", edit(sheet, {}, correct="no"))["rejected"] == 1
    assert taught(desk.export("marks", ".csv")) == set()


def test_an_answer_outlasts_its_article(desk):
    desk.add(a=BANKS["a"])
    desk.json("correct", "--reviewed", edit(desk.review(), {}, correct="no"))
    desk.json("remove", "a")
    assert desk.export("entities") == []
    desk.add(a=BANKS["a"])
    assert desk.facts() == {}


@pytest.mark.parametrize("is_merged", [False, True])
def test_a_confirmed_fact_goes_and_returns_with_its_article(desk, is_merged):
    desk.add(a=BANKS["a"], other="[Harbour Savings/ORG] is old.")
    sheet = edit(desk.review(), {}, correct="yes")
    desk.json("correct", "--reviewed", sheet)
    assert desk.json("remove", "a")["removed_facts"] == 1
    desk.json("correct", "--reviewed", sheet)
    if is_merged:
        desk.correct("name,aliases\nHarbour Savings,Norvik Bank\n")
    assert (desk.facts(), list(desk.aliases())) == ({}, ["Harbour Savings"])
    assert desk.add(a=BANKS["a"])["new_facts"] == 1
    assert list(desk.facts(key="confirmed").values()) == [True]


def test_a_fact_that_a_person_wrote_in_a_workbook_outlasts_its_article(desk):
    desk.add(a=BANKS["a"])
    (row,), book = (
        rows_of(edit(desk.review(), {}, correct="yes", tail="Orvex")),
        openpyxl.Workbook(),
    )
    for cells in (row.keys(), row.values()):
        book.worksheets[0].append(list(cells))
    book.save(desk.folder / "review.xlsx")
    desk.json("correct", "--reviewed", desk.folder / "review.xlsx")
    desk.json("remove", "a")
    assert desk.facts() == {"Ada Lund founded Orvex": 0}


@pytest.mark.parametrize("kept", ["Norvik Bank,Harbour Savings", "Harbour Savings,Norvik Bank"])
def test_a_row_corrected_to_a_merged_name_rejects_nothing(desk, kept):
    desk.add(a=f"{BANKS['a']} [Harbour Savings/ORG] is old.")
    sheet = edit(desk.review(), {}, correct="yes", tail="Harbour Savings")
    (merge := desk.folder / "merge.csv").write_text(f"name,aliases\n{kept}\n")
    for _ in range(2):
        done = desk.run("correct", "--reviewed", sheet, "--entities", merge, "--json")
        assert (done.json["confirmed"], done.json["rejected"], done.err) == (1, 0, "")
        assert list(desk.facts(key="confirmed").values()) == [True]
