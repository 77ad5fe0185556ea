import json
import subprocess
import sys

import pytest

import factloom
from factloom.files import write_json_lines
from tests.encoders import SAMPLE
from tests.projects import cli, relation_rows

FACTS, NEWS = SAMPLE / "sample_en", SAMPLE / "sample_events"


@pytest.fixture(scope="module")
def models(tmp_path_factory, encoder):
    folder = tmp_path_factory.mktemp("models")
    settings = ("--set", f"encoder={encoder}", "--set", "train.epochs=1", "--json")
    assert cli("relations", "train", FACTS / "train.jsonl", "-o", folder / "r", *settings).json
    val = ("--val", NEWS / "val.jsonl", "--set", "architecture=esci")
    assert cli("events", "train", NEWS / "train.jsonl", *val, "-o", folder / "e", *settings).json
    return folder


def test_relations_from_check_to_score(models, tmp_path):
    test, pred = FACTS / "test.jsonl", tmp_path / "pred.jsonl"
    counts = cli("relations", "check", test, "--json").json
    assert (counts["bags"], counts["relations"]) == (60, 5)
    assert cli("relations", "predict", models / "r", test, "-o", pred, "--json").json["bags"] == 60
    first = json.loads(pred.read_text().splitlines()[0])
    assert (list(first), len(first["scores"])) == (["head", "tail", "scores"], 5)
    scores = cli("relations", "score", test, pred, "--json").json
    assert scores["p_at_300"] == counts["facts"] / 300  # all 300 candidates
    cli("relations", "predict", models / "r", test, "-o", pred, "--pad-slots", "0")
    assert json.loads(pred.read_text().splitlines()[0]) != first


def test_events_from_check_to_score(models, tmp_path):
    val, pred = NEWS / "val.jsonl", tmp_path / "pred.jsonl"
    assert cli("events", "check", val, "--json").json["pairs"] == 108
    assert cli("events", "predict", models / "e", val, "-o", pred).status == 0
    trained = json.loads((models / "e/model.json").read_text())["history"][0]["validation"]
    assert cli("events", "score", val, pred, "--json").json["conll_f1"] == trained


def test_whoever_may_read_a_models_card_may_read_its_weights(models):
    assert len({path.stat().st_mode for path in (models / "r").rglob("*.*")}) == 1


def test_one_row_and_no_fact_to_validate_on(encoder, tmp_path):
    write_json_lines(tmp_path / "one.jsonl", relation_rows(1))
    settings = ("--set", f"encoder={encoder}", "--json")
    done = cli("relations", "train", tmp_path / "one.jsonl", "-o", tmp_path / "m", *settings)
    assert (done.json["val_auc"], done.json["best_epoch"]) == (None, 3)
    assert "last epoch is kept" in done.err


def test_nothing_of_the_users_is_overwritten(models, tmp_path):
    data = tmp_path / "data.jsonl"
    write_json_lines(data, relation_rows(8))
    before = data.read_bytes()
    assert "would delete" in cli("relations", "train", data, "-o", tmp_path).err
    assert "would delete" in cli("models", "export", models / "r", "-o", tmp_path).err
    assert "replace the input" in cli("relations", "predict", models / "r", data, "-o", data).err
    assert data.read_bytes() == before


def test_bad_arguments_exit_with_2_and_one_line(models, tmp_path):
    test, out = FACTS / "test.jsonl", tmp_path / "out"
    for arguments, message in (
        (("relations", "train", test, "-o", out, "--set", "train.epoch=1"), "mean 'epochs'?"),
        (("relations", "train", test, "-o", out, "--set", "epochs"), "KEY=VALUE"),
        (("relations", "check", tmp_path / "absent"), "absent"),
        (("relations", "predict", models / "e", test, "-o", out), "is a model for events"),
        (("relations", "predict", models / "r", test, "-o", out, "--pad-slots", "x"), "`all`"),
    ):
        refused = cli(*arguments)
        assert (refused.status, refused.out, message in refused.err) == (2, "", True), refused.err
    assert not out.exists()


@pytest.mark.parametrize("model", ["r", "e"])
def test_text_given_to_predict_points_to_extract(models, model):
    with pytest.raises(factloom.InputError, match="For plain text, call `extract`"):
        factloom.load(models / model).predict("Ada met Bob. " * 100)


def test_help_imports_nothing_heavy():
    heavy = {"torch", "transformers", "mlflow", "dvc", "prefect", "pandas", "numpy", "pydantic"}
    script = "import sys, factloom.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert heavy.isdisjoint(loaded)
