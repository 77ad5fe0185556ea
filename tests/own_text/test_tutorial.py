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
from factloom.datasets.tables import load_examples
from factloom.pipeline.orchestration import flow_settings
from factloom.relations.models.entailment import EntailmentModel
from factloom.store import server
from tests.projects import aliases, answer, cli, promote_by_hand, repro, set_params
from tests.relations.test_described import make_entailer
from tests.store.fakes import Desk, page_client
from tests.store.test_ingestion import ingest

TUTORIAL = (Path(__file__).parents[2] / "docs/tutorial.md").read_text(encoding="utf-8")


def shrink():
    """One epoch, a threshold at which a poor model has facts, and words that the models know."""
    assert "\n".join(blocks("csv")) == Path("relations.csv").read_text(encoding="utf-8")
    names = {"relations.datasets.mine.entities": "entities.csv"}
    quick = {"threshold": 0.001, "max_length": 64, "train.epochs": 1}
    set_params(Path(), names | {f"relations.models.facts.{k}": v for k, v in quick.items()})
    for folder, numbers in (("data/mine/articles", range(40)), ("new_articles", range(38, 41))):
        shutil.rmtree(folder)
        Path(folder).mkdir()
        for n in numbers:
            Path(folder, f"{n}.txt").write_text(f"H{n} supplies K{n} .\n\nK{n} met H{n + 1} .")
    Path("new_articles/letters.txt").write_text("C works for K .\n\nshe was born in P .")
    firms = "".join(f"{letter}{n},ORG\n" for letter in "HK" for n in range(60))
    Path("data/mine/entities.csv").write_text(f"name,type\n{firms}")


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", TUTORIAL, re.DOTALL)


def entailed(self, claims):
    """A sentence implies just what it says word for word."""
    return [9 if each.statement.rstrip(".") in each.premise else -9 for each in claims]


def corpus():
    tables = Path("outputs/corpus/relations/mine").glob("*.parquet")
    return {table.stem: list(load_examples(table)) for table in tables}


def pairs(rows):
    return {frozenset(row[:2]) for row in rows}


def asked(row):
    first = json.loads(row["data"])[0]
    return first["h"]["id"], row["relation"], first["t"]["id"]


@pytest.mark.usefixtures("_miniature_starters")
def test_the_tutorial(tmp_path, monkeypatch):
    def serve(store, *_):
        pages.append(page_client(store).get("/?q=C").text)

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(server, "serve", serve)
    monkeypatch.setattr(EntailmentModel, "entailed", entailed)
    monkeypatch.setattr("factloom.relations.models.entailment._SIMILARITY_WEIGHT", 0)
    (teacher, schedules), entailer = blocks("yaml"), make_entailer(tmp_path / "entailer", "bert")
    pages, corpora, desk = [], [], Desk(tmp_path, "store.db")
    for line in "".join(blocks("sh")).splitlines():
        match shlex.split(line):
            case ["cd", folder]:
                os.chdir(folder)
                shrink()
            case ["factloom", "relations", "describe", *words]:
                assert cli("relations", "describe", *words, "--encoder", entailer).status == 0
                params = Path("params.yaml").read_text()
                Path("params.yaml").write_text(re.sub(r" +facts: facts.csv.*\n", teacher, params))
            case ["factloom", "run"] | ["python", "-m", "flows.retrain"]:
                repro(Path())
                if not corpora:
                    promote_by_hand(Path(), "facts")  # the miniature models are too weak
                corpora.append(corpus())
            case ["factloom", "up"]:
                set_params(Path(), YAML().load(schedules))
                Path("new_articles/more.txt").write_text("H50 supplies K50 .")
                summary, _, log = ingest(**dict(flow_settings().schedules["daily"].ingest))
                assert summary.startswith("1 new articles, 0 changed, 0 reread, 0 left out")
                assert "models:/facts@champion" in log[0]
                Path("data/mine/articles/more.txt").write_text("H51 supplies K51 .")
            case ["python", "-m", "flows.ingest", "--reread"]:
                assert ", 5 reread, 0 left out" in ingest(reread=True)[0]
            case ["factloom", *words]:
                assert (done := cli(*words)).status == 0, done.err
                if "review" in words:
                    verdicts = iter(["Yes", "No"] * 10)
                    sheet = Path(words[words.index("-o") + 1])
                    answered = answer(sheet, "correct", lambda _: next(verdicts))  # noqa: B023
            case _:
                pytest.fail(f"cannot run {line}")

    assert ">employer</span>" in pages[0]
    exported = Path("facts.csv").read_text(encoding="utf-8")
    assert ('"C","employer","K"' in exported, '"supplies"' in exported) == (True, True)

    before, after = corpora
    assert all(pairs(before[split]) <= pairs(after[split]) for split in before)
    sides = list(map(pairs, after.values()))
    assert sum(map(len, sides)) == len(set().union(*sides))
    assert any(row.article == "more.txt" for rows in after.values() for row in rows)
    assert {split for split, rows in after.items() if any(r.reviewed for r in rows)} == {"train"}
    yes, no = ({asked(row) for row in answered if row["correct"] == x} for x in ("Yes", "No"))
    taught = {(r.head, name, r.tail) for r in after["train"] if r.reviewed for name in r.relations}
    assert (bool(taught & yes), taught & no) == (True, set())

    assert {relation for _, relation, _ in yes} > {"supplies"}
    assert {relation for _, relation, _ in taught} <= {"supplies", "NA"}

    assert aliases("facts") == {1: [], 2: ["champion"]}
    facts = {(f["head"], f["relation"], f["tail"]): f for f in desk.export("facts")}
    assert {triple for triple, fact in facts.items() if fact["confirmed"]} == yes
    assert not facts.keys() & no
    readers = {
        model for fact in facts.values() if not fact["confirmed"] for model in fact["models"]
    }
    assert readers == {factloom.load("models:/facts@champion").version}
