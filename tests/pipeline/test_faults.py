"""Each fault gives one clear message, and leaves earlier outputs and the registry whole."""

import errno
import json

import pytest

import factloom
from factloom.files import sha256
from tests.projects import aliases, process, relation_rows, repro, set_params

ROW = relation_rows(1, 900)[0]
KEPT = ("outputs/corpus", "outputs/tokens", "outputs/models", "results")


def outputs(project, folders=KEPT):
    files = (path for folder in folders for path in (project / folder).rglob("*") if path.is_file())
    return {path: sha256(path) for path in files}


def assert_one_message(failed, status, *words):
    assert failed.status == status
    assert failed.err.count("error:") == 1
    assert "Traceback" not in failed.err
    assert [word for word in words if word not in failed.err] == []
    assert aliases() == {1: ["champion"]}
    assert factloom.load("models:/pare@champion").predict([ROW])[0]["head"] == "a0900"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"text": "cut sho', "JSON"),
        (json.dumps({key: ROW[key] for key in ("text", "h", "relation")}), '"t"'),
        (json.dumps(ROW | {"h": {"id": "x", "pos": [41, 58]}}), "[41, 58)"),
    ],
    ids=["broken", "missing key", "span"],
)
def test_a_bad_row(project, line, cause):
    before = outputs(project)
    with (project / "data/facts/train.jsonl").open("a") as data:
        data.write(line + "\n")
    assert_one_message(repro(project, check=False), 2, "train.jsonl line 49", "data/facts", cause)
    assert outputs(project) == before


def test_a_bad_sheet_of_facts_is_named_where_the_user_keeps_it(project):
    (project / "data/own/articles").mkdir(parents=True)
    (project / "data/own/articles/a.txt").write_text("Ann Lee founded Acme.")
    (project / "data/own/facts.csv").write_text("who,whom\nAnn Lee,Acme\n")
    own = {"folder": "data/own", "articles": "articles", "facts": "facts.csv"}
    set_params(project, {"relations.datasets.own": own})
    failed = repro(project, "relations-fetch@own", check=False)
    assert_one_message(failed, 2, "data/own/facts.csv")
    assert "outputs/raw" not in failed.err


def test_the_sheet_of_entities_may_be_deleted(project):
    (own := project / "data/own/articles").mkdir(parents=True)
    (own / "a.txt").write_text("Ann Lee founded Acme.")
    own.with_name("facts.csv").write_text("head,relation,tail\nAnn Lee,founded,Acme\n")
    (sheet := own.with_name("entities.csv")).write_text("name,type\nAnn Lee,PER\n")
    named = {"articles": "articles", "facts": "facts.csv", "entities": "entities.csv"}
    set_params(
        project, {"relations.datasets.own": {"folder": "data/own", "sheets_only": True, **named}}
    )
    labelled = project / "outputs/labelled/own/labelled.jsonl"
    repro(project, "relations-fetch@own")
    assert '"PER"' in labelled.read_text()
    sheet = sheet.rename(sheet.with_suffix(".xlsx"))
    assert "Did you mean 'entities.xlsx'" in repro(project, "relations-fetch@own", check=False).err
    sheet.unlink()
    repro(project, "relations-fetch@own")
    assert ('"founded"' in labelled.read_text(), '"PER"' in labelled.read_text()) == (True, False)


def test_an_empty_file(project):
    before = outputs(project)
    (project / "data/facts/val.jsonl").write_text("")
    assert_one_message(repro(project, check=False), 2, "val.jsonl")
    assert outputs(project) == before


def test_a_missing_encoder(project):
    before = outputs(project)
    set_params(project, {"relations.models.pare.encoder": "./no/such/folder"})
    assert_one_message(repro(project, check=False), 2, "./no/such/folder")
    assert outputs(project) == before


def full_disk(*_, **__):
    raise OSError(errno.ENOSPC, "No space left on device")


def test_a_full_disk_while_saving_the_model(project, monkeypatch):
    before = outputs(project)
    set_params(project, {"relations.models.pare.train.seed": 1})
    monkeypatch.setattr("factloom.learning.network.save_file", full_disk)
    assert_one_message(repro(project, check=False), 1, "disk is full")
    assert outputs(project) == before


def test_a_full_disk_while_registering(project, monkeypatch):
    before = outputs(project, [".factloom/mlflow/artifacts/1/models"])
    set_params(project, {"relations.models.pare.train.seed": 1})
    with monkeypatch.context() as patch:
        patch.setattr("mlflow.MlflowClient.finalize_logged_model", full_disk)
        assert_one_message(repro(project, check=False), 1, "disk is full")
    assert outputs(project, [".factloom/mlflow/artifacts/1/models"]) == before
    repro(project)
    assert list(aliases()) == [1, 2]


def test_a_bad_setting_stops_plain_dvc_before_any_work(project):
    (project / "data/facts/test.jsonl").write_text("changed")
    set_params(project, {"events.models.esci.train.epoch": 2})
    failed = repro(project, check=False)
    assert_one_message(failed, 2, "events.models.esci.train", "Did you mean 'epochs'?")
    assert failed.ran == ["settings"]


def test_run_exits_with_the_status_of_the_stage(project):
    (project / "data/facts/val.jsonl").unlink()
    failed = process("factloom", "run", cwd=project)
    assert_one_message(failed, 2, "val.jsonl")
    assert failed.out == ""
