"""What the `ingest` flow does, apart from Prefect."""

import json
import re
import shutil
from pathlib import Path

import pytest

from factloom.errors import InputError
from factloom.pipeline import ingestion
from factloom.pipeline.ingestion import open_ingestion
from factloom.project import Project
from factloom.registry import loading
from factloom.registry.connection import connected
from factloom.settings.params import load_params
from tests.flows.harness import toy_project
from tests.projects import answer, cli, set_params
from tests.store import fakes


def ingest(**parameters):
    log = []
    with open_ingestion(parameters, log.append) as run:
        for shard in run.shards():
            run.write(shard.read())
        summary, report = run.finish()
    return summary, report.markdown, log


@pytest.fixture
def root(tmp_path, monkeypatch):
    root = toy_project(tmp_path / "p", {})
    (root / "new_articles").mkdir()
    monkeypatch.chdir(root / "stages")
    monkeypatch.setattr(loading, "load_extractor", fakes.Extractor)
    monkeypatch.setattr(ingestion, "_version", lambda model, task: model)
    ingestion._extractor.cache_clear()
    return root


def test_new_articles_go_in_and_a_bad_one_is_reported(root):
    folder, desk = root / "new_articles", fakes.Desk(root, str(root / "store.db"))
    assert ingest(relations="1")[0].startswith("0 new articles")
    (folder / "a.txt").write_text("[Ada Lund/PER] founded [``` Bank/ORG]. Thieves struck!")
    (folder / "b.txt").write_text("[Ada Lund/PER] owns [Tellby/ORG].")
    (folder / "c.txt").write_text("POISON")
    (folder / "d.txt").write_bytes(b"A\0B\0")
    summary, artifact, log = ingest(relations="1")
    assert summary.startswith("2 new articles, 0 changed, 0 reread, 2 left out. 2 new facts, 1 new")
    assert "relations: 1 (version 1)\nevents: starter (version starter)" in artifact
    assert "````\nAda Lund | founded | ``` Bank\nAda Lund | owns | Tellby\n````" in artifact
    assert all(part in artifact for part in ("Thieves struck!", "'c.txt'", "d.txt is not UTF-8"))
    assert log[0] == "Reading with 1 for relations and starter for events."
    assert "Ada Lund" not in ingest(relations="2")[1]
    summary, artifact, _ = ingest(relations="2", reread=True)
    assert ", 2 reread" in summary
    assert "Removed facts:\n\n```\nAda Lund | owns | Tellby" in artifact
    assert desk.facts() == {"Ada Lund founded ``` Bank": 1}


def test_the_answers_that_training_reads_also_correct_the_store(root):
    desk, sheet = fakes.Desk(root, str(root / "store.db")), root / "data/facts/reviews/first.csv"
    desk.add(a="[Ada Lund/PER] founded [Tellby/ORG]. [Ada Lund/PER] owns [Orvex/ORG].")
    set_params(root, {"relations.datasets.facts.reviews": "reviews/*"})
    assert desk.run("review", "-o", sheet).status == 0
    shutil.copy(sheet, other := sheet.with_name("other.csv"))
    answer(sheet, "correct", lambda row: "yes" if row["relation"] == "owns" else "no")
    answer(other, "correct", lambda row: "perhaps")
    assert ("other.csv" in ingest()[1], len(desk.facts())) == (True, 2)
    other.unlink()
    ingest()
    assert [(f["relation"], f["confirmed"]) for f in desk.export("facts")] == [("owns", True)]


@pytest.mark.parametrize(
    ("dataset", "model"),
    [("facts", "models:/{}@champion"), ("toy", "starter"), ("sample_en", "starter")],
)
def test_a_champion_that_learnt_from_the_sample_is_passed_over(root, dataset, model):
    set_params(root, {"relations.datasets.toy": {"catalog": "sample_en", "folder": "data/toy"}})
    (name, _), *_ = load_params(root / "params.yaml").relations.registry_names()
    with connected(Project.find()) as client:
        client.create_registered_model(name)
        tags = {"factloom.data": json.dumps({f"outputs/raw/relations/{dataset}": "0"})}
        version = client.create_model_version(name, "unused", tags=tags).version
        client.set_registered_model_alias(name, "champion", version)
    (root / "new_articles/a.txt").write_text("Rain fell.")
    named = re.findall(r"^relations: (\S+) ", ingest()[1], re.MULTILINE)
    assert named == list(dict.fromkeys(["starter", model.format(name)]))


def test_what_cannot_work_is_refused_before_a_store_is_made(root):
    with pytest.raises(InputError, match="has no inbox"):
        ingest(articles="inbox")
    assert not list(root.glob("store.db*"))
    set_params(root, {"flows.schedules.daily": {"every_seconds": 9, "ingest": {}, "pull": True}})
    assert "`ingest` does not retrain" in cli("run").err
    set_params(root, {"flows.schedules.daily.pull": False})
    Path(root, "stages/settings.py").write_text("PROJECT_FORMAT = 4\n")
    with pytest.raises(InputError, match="factloom upgrade"):
        ingest()
