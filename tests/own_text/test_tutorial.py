"""The tutorial's commands, in this process and with miniature models.

What needs Prefect is done without it here. tests/servers/ has the flows and their schedules.
"""

import json
import os
import re
import shlex
import shutil
from pathlib import Path

import pytest
from ruamel.yaml import YAML

import factloom
from factloom import starters
from factloom.datasets.tables import load_examples
from factloom.extraction import taggers as tagging
from factloom.files import write_json_lines
from factloom.pipeline.orchestration import flow_settings
from factloom.store import server
from tests.projects import aliases, answer, cli, promote_by_hand, repro, set_params
from tests.relations.test_document import document, train
from tests.store.fakes import Desk
from tests.store.test_ingestion import ingest

TUTORIAL = (Path(__file__).parents[2] / "docs/tutorial.md").read_text(encoding="utf-8")


@pytest.fixture
def _miniature_starters(encoder, tagger, tmp_path, monkeypatch):
    folder = tmp_path / "starters"
    shutil.copytree(Path(__file__).parents[1] / "formats/1/events", folder / "events")
    write_json_lines(folder / "train.jsonl", map(document, range(60)))
    rates = {"train.learning_rate": 3e-3, "train.head_learning_rate": 3e-3, "train.epochs": 12}
    assert train(folder / "train.jsonl", folder / "relations", encoder=encoder, **rates).status == 0
    monkeypatch.setattr(starters, "__file__", str(folder / "__init__.py"))
    monkeypatch.setattr(tagging, "DEFAULT_MODEL", tagger)


def shrink(encoder):
    """One epoch, two new articles, and a threshold at which a poor model has facts to review."""
    quick = {"dataset": "mine", "encoder": encoder, "threshold": 0.001, "train": {"epochs": 1}}
    models = {
        "pare": dict(quick),
        "document": quick | {"architecture": "document", "start_from": "starter"},
    }
    set_params(Path(), {"relations.models": models, "relations.contests.facts": [*models]})
    for path in sorted(Path("new_articles").iterdir())[1:]:
        path.unlink()
    shutil.copy(min(Path("data/mine/articles").iterdir()), "new_articles")
    Path("new_articles/letters.txt").write_text("B founded H near C . the office is in N .")


def corpus():
    tables = Path("outputs/corpus/relations/mine").glob("*.parquet")
    return {table.stem: list(load_examples(table)) for table in tables}


def pairs(rows):
    return {frozenset(row[:2]) for row in rows}


def asked(row):
    first = json.loads(row["data"])[0]
    return first["h"]["id"], row["relation"], first["t"]["id"]


@pytest.mark.usefixtures("_miniature_starters")
def test_the_tutorial(encoder, tmp_path, monkeypatch):
    def serve(store, *_):
        pages.append(server.application(store).test_client().get("/?q=B").text)

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(server, "serve", serve)
    pages, corpora, desk = [], [], Desk(tmp_path, "store.db")
    for line in "".join(re.findall(r"```sh\n(.*?)```", TUTORIAL, re.DOTALL)).splitlines():
        match shlex.split(line):
            case ["cd", folder]:
                os.chdir(folder)
                shrink(encoder)
            case ["factloom", "run"] | ["python", "-m", "flows.retrain"]:
                repro(Path())
                promote_by_hand(Path(), "facts")  # the miniature models are too weak
                corpora.append(corpus())
            case ["factloom", "up"]:
                (section,) = re.findall(r"```yaml\n(.*?)```", TUTORIAL, re.DOTALL)
                set_params(Path(), YAML().load(section))
                Path("new_articles/more.txt").write_text("Mira Osk founded Tellby.")
                summary, _, log = ingest(**dict(flow_settings().schedules["daily"].ingest))
                assert summary.startswith("1 new articles, 0 changed, 0 reread, 0 left out")
                assert "models:/facts@champion for relations and starter for events" in log[0]
                Path("data/mine/articles/more.txt").write_text("Ida Lun founded Orvex.")
                with Path("data/mine/facts.csv").open("a") as facts:
                    facts.write("Ida Lun,founded,Orvex\n")
            case ["python", "-m", "flows.ingest", "--reread"]:
                assert ", 4 reread, 0 left out" in ingest(reread=True)[0]
            case ["factloom", *words]:
                assert (done := cli(*words)).status == 0, done.err
                if "review" in words:
                    verdicts = iter(["Yes", "No"] * 10)
                    sheet = Path(words[words.index("-o") + 1])
                    answered = answer(sheet, "correct", lambda _: next(verdicts))  # noqa: B023
            case _:
                pytest.fail(f"cannot run {line}")

    assert ">founded</span>" in pages[0]
    assert '"B","founded","H"' in Path("facts.csv").read_text(encoding="utf-8")

    before, after = corpora
    assert all(pairs(before[split]) <= pairs(after[split]) for split in before)
    sides = list(map(pairs, after.values()))
    assert sum(map(len, sides)) == len(set().union(*sides))
    assert any(row.article == "more.txt" for rows in after.values() for row in rows)
    assert {split for split, rows in after.items() if any(r.reviewed for r in rows)} == {"train"}
    yes, no = ({asked(row) for row in answered if row["correct"] == x} for x in ("Yes", "No"))
    taught = {(r.head, name, r.tail) for r in after["train"] if r.reviewed for name in r.relations}
    assert (bool(taught & yes), taught & no) == (True, set())

    assert aliases("facts") == {1: [], 2: ["champion"]}
    facts = {(f["head"], f["relation"], f["tail"]): f for f in desk.export("facts")}
    assert {triple for triple, fact in facts.items() if fact["confirmed"]} == yes
    assert not facts.keys() & no
    readers = {
        model for fact in facts.values() if not fact["confirmed"] for model in fact["models"]
    }
    assert readers == {factloom.load("models:/facts@champion").version}
