"""The names and facts of a training sheet stay with their owner."""

import json
from pathlib import Path

import pytest

import factloom
from factloom.extraction import taggers
from factloom.files import read_json
from factloom.relations.schema import Schema
from tests import projects
from tests.projects import cli, promote_by_hand, repro, set_params

STORED = Path(__file__).parents[1] / "formats/5/remembering"
TEXT = "Zed Quor1 founded Vex1. Mira Osk founded Tellby."


def holds(folder, word):
    return any(word.encode() in path.read_bytes() for path in folder.rglob("*") if path.is_file())


def marks(model):
    """Whether each pair that the model finds is marked as known."""
    facts = factloom.load(model).extract(TEXT, threshold=0, language="en")
    return {frozenset((fact["head"], fact["tail"])): fact.get("known") for fact in facts}


@pytest.fixture(autouse=True)
def _miniature_tagger(tagger, monkeypatch):
    monkeypatch.setattr(taggers, "DEFAULT_MODEL", tagger)


def test_a_stored_model_remembers_its_facts_and_its_export_does_not(tmp_path):
    secret, public = frozenset(["Zed Quor1", "Vex1"]), frozenset(["Mira Osk", "Tellby"])
    assert any(fact["known"] for fact in factloom.load(STORED).extract(TEXT, 0, language="en"))

    assert cli("models", "export", STORED, "-o", tmp_path / "plain").status == 0
    assert not holds(tmp_path / "plain", "Quor1")
    assert marks(tmp_path / "plain") == {public: None}

    assert cli("models", "export", STORED, "-o", tmp_path / "named", "--with-names").status == 0
    assert list(read_json(tmp_path / "named/knowledge.json")) == ["entities"]
    assert marks(tmp_path / "named") == {secret: None, public: None}


def test_a_registered_model_takes_its_names_from_the_project(encoder, tmp_path, monkeypatch):
    monkeypatch.chdir(root := projects.make(tmp_path / "p", encoder))
    articles = ({"text": f"Zed Quor{n} founded Vex{n}. Vex{n} saw Vex{n + 1}."} for n in range(40))
    Path("data/facts/a.jsonl").write_text("\n".join(map(json.dumps, articles)))
    facts = "".join(f"Zed Quor{n},founded,Vex{n}\n" for n in range(40))
    Path("data/facts/facts.csv").write_text("head,relation,tail\n" + facts)
    dataset = {"folder": "data/facts", "articles": "a.jsonl", "facts": "facts.csv"}
    dataset["sheets_only"] = True
    set_params(root, {"relations.datasets.facts": dataset})
    repro(root, "relations-register@pare")
    promote_by_hand(root, "pare")

    # The model is barely trained, so which direction it prefers is chance: keep both.
    monkeypatch.setattr(Schema, "stored", lambda *_: Schema(frozenset(["founded"])))
    assert "facts" not in read_json(root / "outputs/models/pare/knowledge.json")
    assert not holds(root / ".factloom/mlflow", "Quor1")
    for model in ("models:/pare@champion", "outputs/models/pare"):
        facts = factloom.load(model).extract(TEXT, threshold=0, language="en")
        assert [(f["head"], f["tail"]) for f in facts if f["known"]] == [("Zed Quor1", "Vex1")]

    set_params(root, {"promotion.register_names": True})
    repro(root, "relations-register@pare")
    (names,) = (root / ".factloom/mlflow").rglob("knowledge.json")
    assert (list(read_json(names)), holds(names.parent, "Quor1")) == (["entities"], True)
