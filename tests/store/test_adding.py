import multiprocessing
import os
import signal

import pytest

from factloom.store import adding, events
from tests.projects import process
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


def test_a_fact_keeps_its_evidence_dates_addresses_and_model(desk):
    text, url = f"Old news. {FOUNDED}", "https://news.example/b"
    first = desk.add("--relations", "1", b={"text": text, "date": "2024-03-05", "url": url})
    assert (first["new_articles"], first["top_facts"]) == (1, ["Ada Lund | founded | Norvik Bank"])
    second = desk.add(
        a={"text": f"{FOUNDED} Rain fell. {FOUNDED}", "date": "2 Jan 2024"},
        c="It is said that [Ada Lund/PER] founded [NORVIK BANK/ORG] alone.",
    )
    assert (second["new_articles"], second["new_facts"]) == (2, 0)
    (fact,) = desk.export("facts")
    assert (fact["articles"], fact["score"], fact["models"]) == (3, 0.9, ["1", "starter"])
    assert (fact["first_seen"], fact["last_seen"]) == ("2024-01-02", "2024-03-05")
    assert [(each["article"], each["date"], each["url"]) for each in fact["evidence"]] == [
        ("b", "2024-03-05", url),
        *[("a", "2024-01-02", None)] * 2,
        ("c", None, None),
    ]
    told = fact["evidence"][0]
    assert text[told["start"] : told["end"]] == told["text"] == FOUNDED
    assert told["text"][slice(*told["tail_pos"])] == "Norvik Bank"


def test_adding_again_changes_nothing_and_a_revision_replaces(desk):
    articles = {"a": f"{WIRE} [Tellby/ORG] was robbed!"}
    desk.add(**articles)
    before = desk.everything()
    again = desk.add("--relations", "2", **articles)
    assert (again["unchanged"], again["new_articles"], desk.everything()) == (1, 0, before)
    report = desk.add(a=WIRE.replace("Ada Lund", "Bo Ek"))
    counts = ("changed", "removed_facts", "removed_events", "removed_entities")
    assert [report[key] for key in counts] == [1, 1, 1, 2]
    assert report["top_removed"] == ["Ada Lund | founded | Norvik Bank"]
    assert (desk.facts(), desk.export("events")) == ({"Bo Ek founded Norvik Bank": 1}, [])
    assert desk.aliases().keys() == {"Bo Ek", "Norvik Bank"}


FOOTER = " " + " ".join(f"This is line number {word} of the small print." for word in "abcdef")


@pytest.mark.parametrize(
    ("monday", "tuesday"),
    [
        (FOUNDED, "[Bo Ek/PER] leads [Tellby/ORG]."),
        (FOUNDED + FOOTER, "[Bo Ek/PER] leads [Norvik Bank/ORG]." + FOOTER),
        (
            {"text": FOUNDED + FOOTER, "date": "2024-01-01"},
            {"text": FOUNDED.replace("Ada Lund", "Bo Ek") + FOOTER, "date": "2024-01-02"},
        ),
        (
            {"text": FOUNDED + FOOTER, "url": "https://news.example"},
            {"text": "[Bo Ek/PER] leads [Tellby/ORG]." + FOOTER, "url": "https://news.example"},
        ),
        (
            {"text": WIRE, "url": "https://news.example/1"},
            {"text": WIRE.replace("Ada Lund", "Bo Ek"), "url": "https://news.example/2"},
        ),
    ],
)
def test_an_unrelated_text_under_a_known_id_is_a_new_article(desk, monday, tuesday):
    desk.add(**{"1.txt": monday})
    report = desk.add(**{"1.txt": tuesday})
    assert (report["new_articles"], report["removed_facts"], len(desk.facts())) == (1, 0, 2)
    assert [desk.add(**{"1.txt": each})["unchanged"] for each in (monday, tuesday)] == [1, 1]
    ids = {each["article"] for fact in desk.export("facts") for each in fact["evidence"]}
    desk.json("remove", (ids - {"1.txt"}).pop())
    assert list(desk.facts()) == ["Ada Lund founded Norvik Bank"]


def test_removing_an_article_takes_all_that_only_it_gave(desk):
    desk.add(a={"text": f"{FOUNDED} [Norvik Bank/ORG] opened!", "date": "2024-01-02"})
    before = desk.everything()
    text = (
        f"Yes, {FOUNDED} [Lund/PER] owns [Orvex/ORG]. [Orvex/ORG] dates from [1998/TIME]. "
        "Rain flooded [Oslo/LOC]!"
    )
    desk.add(b={"text": text, "date": "2024-05-06"})
    assert desk.run("remove", "b", "typo").status == 2
    report = desk.json("remove", "b")
    assert [report[f"removed_{what}"] for what in ("facts", "events", "entities")] == [2, 1, 2]
    assert desk.everything() == before
    assert desk.run("show", "Orvex").status == 2


def test_an_entity_outlives_the_article_that_gave_its_name(desk):
    desk.add(a="[NORVIK BANK/ORG] is in [Oslo/LOC].", b="[Bo Ek/PER] leads [Norvik Bank/ORG].")
    desk.json("remove", "a")
    desk.add(c="[Ada Lund/PER] founded [Norvik Bank/ORG].")
    assert desk.aliases() == {"NORVIK BANK": [], "Bo Ek": [], "Ada Lund": []}


def test_a_date_is_given_only_to_articles_that_have_none(desk):
    articles = {"a": f"{FOUNDED} Rain fell!", "b": {"text": "Snow melted!", "date": "2020-02-03"}}

    def days():
        return [event["date"] for event in desk.export("events")]

    desk.add(**articles)
    assert days() == ["2020-02-03", None]
    assert desk.add("--date", "2024-01-31", **articles)["unchanged"] == 1
    for options in (["--date", "2025-01-01"], []):
        assert desk.add(*options, **articles)["unchanged"] == 2
    assert days() == ["2024-01-31", "2020-02-03"]
    assert desk.facts(key="first_seen") == {"Ada Lund founded Norvik Bank": "2024-01-31"}
    assert desk.run("add", desk.write(articles), "--date", "soon").status == 2


def test_a_reprint_is_not_independent(desk):
    desk.add(wire=WIRE)
    report = desk.add(
        copy=WIRE.replace(". ", ".\n\n"),
        framed=f"OSLO (Coast Post). {WIRE} All rights reserved.",
        cut=WIRE[: WIRE.index("Fishermen")],
        own=f"A historian has shown in a long book about northern trade that {FOUNDED}",
    )
    assert (report["reprints"], desk.facts()) == (3, {"Ada Lund founded Norvik Bank": 2})
    desk.json("remove", "wire")
    assert desk.facts() == {"Ada Lund founded Norvik Bank": 2}


def test_articles_without_ids_do_not_replace_yesterdays(desk, tmp_path):
    for text in (FOUNDED, "[Bo Ek/PER] leads [Tellby/ORG].", FOUNDED):
        (tmp_path / "today.csv").write_text(f"text\n{text}\n")
        report = desk.run("add", tmp_path / "today.csv", "--json").json
    assert (report["unchanged"], len(desk.facts())) == (1, 2)


def test_a_row_without_an_id_is_removed_by_the_id_that_a_sheet_shows(desk, tmp_path):
    (tmp_path / "today.csv").write_text(f"text\n{FOUNDED}\n")
    desk.json("add", tmp_path / "today.csv")
    cited = desk.export("facts", ".csv").read_text().rpartition("[")[2].partition("]")[0]
    assert desk.json("remove", cited)["removed_facts"] == 1


def test_a_row_is_removed_by_its_number_unless_several_articles_have_had_it(desk, tmp_path):
    for texts in (["Snow fell."], ["Rain fell.", FOUNDED]):
        (tmp_path / "today.csv").write_text("\n".join(["text", *texts]))
        desk.json("add", tmp_path / "today.csv")
    refused = desk.run("remove", "today.csv#2", "today.csv#1")
    assert (refused.status, "Snow fell." in refused.err, len(desk.facts())) == (2, True, 1)
    assert desk.json("remove", "today.csv#2")["removed_facts"] == 1
    assert desk.run("remove", "today.csv#2").status == 2


def test_a_firm_goes_by_its_name_without_its_trade(desk):
    desk.add(a="[Ada Lund/PER] owns [Pellam Dairies/ORG]. [Pellam/ORG] is in [Carlisle/LOC].")
    assert "Pellam Dairies is in Carlisle" in desk.facts()


def test_a_new_model_rereads_and_ids_stay(desk):
    desk.add(a=f"{FOUNDED} [Ada Lund/PER] owns [Tellby/ORG]. Thieves robbed [Norvik Bank/ORG]!")
    (founded, _), *others = desk.everything()
    report = desk.add("--reread", "--relations", "2")
    assert (report["reread"], report["new_facts"], report["new_events"]) == (1, 0, 0)
    assert (report["removed_facts"], report["top_removed"]) == (1, ["Ada Lund | owns | Tellby"])
    (fact,), *now = desk.everything()
    assert (fact["id"], fact["score"], fact["models"], now) == (founded["id"], 0.95, ["2"], others)
    assert desk.add("--reread", "--relations", "2")["reread"] == 0


def test_models_of_different_relations_fill_one_store(desk):
    text = f"{WIRE} [Tellby/ORG] supplies [Orvex/ORG]."
    both = {"Ada Lund founded Norvik Bank": 1, "Tellby supplies Orvex": 1}
    desk.add(a=text)
    assert (desk.add("--reread", "--relations", "own")["removed_facts"], desk.facts()) == (0, both)
    assert (desk.add("--reread")["reread"], desk.facts()) == (0, both)
    text = f"Updated at noon. {text}"
    assert desk.add(a=text)["changed"] == 1
    (told,) = desk.export("facts", ".jsonl", "--relation", "supplies")[0]["evidence"]
    assert (desk.facts(), text[told["start"] : told["end"]]) == (both, told["text"])
    new = "[Bo Ek/PER] leads [Acme/ORG]. [Acme/ORG] supplies [Orvex/ORG]."
    report = desk.add("--relations", "starter", "--relations", "own", b=new)
    assert report["top_facts"] == ["Bo Ek | leads | Acme", "Acme | supplies | Orvex"]


def test_an_earlier_model_can_take_back_what_a_later_one_replaced(desk):
    desk.add("--relations", "1", a=FOUNDED)
    for version in ("1b", "1"):
        assert desk.add("--reread", "--relations", version)["reread"] == 1
        assert list(desk.facts(key="models").values()) == [[version]]


def test_bad_articles_are_named_and_the_rest_go_in(desk, monkeypatch):
    link = events.link
    monkeypatch.setattr(
        events, "link", lambda db, a, *rest: 1 / (a.name != "w") and link(db, a, *rest)
    )
    articles = {"a": FOUNDED, "model": "POISON", "rust": "PANIC", "typed": {"text": 5}}
    articles |= {"w": "[Bo Ek/PER] leads [Tellby/ORG].", "nul": "Odd\0text.", "x" * 400: "Long id."}
    done = desk.run("add", desk.write(articles | {"day": {"text": "A.", "date": "soon"}}))
    assert (done.status, len(desk.facts())) == (0, 1)
    causes = ("'model': IndexError", "'rust': Panic", "line 4", "'w': ZeroDivisionError")
    assert all(cause in done.err for cause in causes), done.err
    assert "Among the new facts:\n  Ada Lund | founded | Norvik Bank" in done.out
    again = desk.add(**articles | {"model": "Mended.", "day": "A."})
    assert (again["new_articles"], again["unchanged"]) == (1, 4)
    assert desk.run("add", desk.write({"typed": {"text": 5}})).status == 2


def test_a_full_gpu_is_no_fault_of_an_article(desk):
    done = desk.run("add", desk.write({"a": "HUGE"}))
    assert (done.status, "out of memory" in done.err) == (1, True)


def test_a_terminal_gets_no_escapes_and_only_what_it_can_show(desk):
    done = desk.run(
        "add", desk.write({"\x1b[2J": "[Renée\x1b]0;x\x07 Dupré/PER] leads [Acme/ORG]!"})
    )
    shown = process("factloom", "store", "show", desk.address, "Acme", PYTHONIOENCODING="ascii")
    assert (shown.status, "Dupr\\xe9" in shown.out) == (0, True), shown.err
    assert not {"\x1b", "\x07"} & set(done.out + done.err + shown.out)


def in_processes(*works):
    processes = [multiprocessing.get_context("fork").Process(target=work) for work in works]
    for each in processes:
        each.start()
    for each in processes:
        each.join(120)
    return [each.exitcode for each in processes]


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
