import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import factloom
from factloom.datasets.splits import promotion_half
from factloom.datasets.tables import load_examples
from factloom.files import read_json, write_json_lines
from factloom.learning.significance import Difference
from factloom.project import Project
from factloom.registry.connection import connected
from factloom.registry.promotion import judge, shortcoming
from factloom.registry.versions import RegisteredModel
from factloom.settings.datasets import DatasetSettings
from factloom.settings.operations import PromotionSettings
from factloom.settings.params import read_values
from tests.projects import GOOD_TRAINING, aliases, cli, process, relation_rows, repro, set_params

ROWS = relation_rows(4, 7000)
SEED = "relations.models.pare.train.seed"


@pytest.mark.parametrize(
    ("low", "settings", "outcome"),
    [
        (0.01, {}, "promoted"),
        (0.0, {}, "kept"),
        (-0.01, {}, "kept"),
        (0.01, {"margin": 0.02}, "kept"),
        (0.01, {"mode": "manual"}, "waiting"),
        (None, {}, "kept"),
    ],
)
def test_the_whole_interval_must_clear_the_margin(low, settings, outcome):
    difference = Difference(0.5, 0.6, 0.1, low, None if low is None else 0.2)
    assert judge(difference, "auc", PromotionSettings(**settings))[0] == outcome


@pytest.fixture
def registry(project):
    with connected(Project(project)) as client:
        yield RegisteredModel(client, "pare")


def retrain(project, overrides):
    set_params(project, overrides)
    outcome = repro(project, "relations-register@pare")
    return read_json(project / ".factloom/receipts/pare.json"), outcome.err


def champion_says():
    return factloom.load("models:/pare@champion").predict(ROWS)


def test_a_version_and_its_run_record_where_they_came_from(project, registry):
    version = registry.versions()[1]
    lock = read_values(project / "dvc.lock")["stages"]
    raw = lock["relations-fetch@facts"]["outs"][-1]  # they are sorted by path
    assert json.loads(version.tags["factloom.data"])[raw["path"]] == raw["md5"]
    assert json.loads(version.tags["factloom.settings"])["pad_slots"] > 0  # a default, resolved
    run = registry.client.get_run(version.run_id)
    head = subprocess.check_output(["git", "rev-parse", "HEAD"], text=True).strip()
    assert (run.info.status, run.data.tags["mlflow.source.git.commit"]) == ("FINISHED", head)
    assert (
        run.data.metrics["test.auc"]
        == read_json(project / "results/pare/metrics.json")["test"]["auc"]
    )
    assert {"epoch.loss", "epoch.val.auc"} <= run.data.metrics.keys()
    assert raw["md5"].removesuffix(".dir") in {d.dataset.digest for d in run.inputs.dataset_inputs}


def test_better_is_promoted_worse_is_not_and_rollback_restores(project, registry):
    first = champion_says()
    receipt, _ = retrain(project, GOOD_TRAINING)
    assert (receipt["outcome"], aliases()) == ("promoted", {1: [], 2: ["champion"]})
    evidence = json.loads(registry.versions()[2].tags["factloom.evidence"])
    assert (evidence["units"], evidence["seen_by_champion"]) == (20, 0)  # half of the 40
    assert champion_says() != first

    retrain(project, {"relations.models.pare.train.epochs": 1})
    assert aliases() == {1: [], 2: ["champion"], 3: ["challenger"]}

    assert cli("models", "rollback", "pare", "--json").json["champion"] == 1
    assert champion_says() == first
    listed = cli("models", "list", "--json").json["models"]
    decisions = [row["decision"] for row in listed if row["name"] == "pare"]
    assert decisions == ["restored", "withdrawn", "kept"]
    assert "\npare 3: Validation auc (promotion half)" in cli("models", "list").out
    # Training the withdrawn weights again does not undo the rollback.
    receipt, _ = retrain(project, GOOD_TRAINING)
    assert (receipt["version"], receipt["outcome"], aliases()[1]) == (2, "unchanged", ["champion"])
    assert "no earlier champion" in cli("models", "rollback", "pare").err


FIT = {
    "metric": "auc",
    "challenger": 0.8,
    "baseline": 0.3,
    "answers": 10,
    "given": 9,
    "precision": 0.6,
}


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"answers": 9}, "It takes 10 facts to judge a model, and the promotion half"),
        ({"baseline": 0.8}, "does not beat the 0.8000"),
        ({"given": 0, "precision": None}, "finds none of the 10"),
        ({"given": 1, "precision": 0.0}, "it gives 1 fact,"),
        ({"given": 32, "precision": 5 / 32}, "mostly wrong"),
    ],
)
def test_what_keeps_a_first_version_from_being_champion(change, said):
    def fault(task, evidence, **source):
        return shortcoming(task, DatasetSettings(folder="data", **source), evidence)

    assert fault("relations", FIT, train="rows") is None
    assert "Add articles with" in fault("events", FIT | change, train="rows")
    sources = {
        "rows": {"train": "rows"},
        "your sheet": {"articles": "articles", "facts": "facts.csv"},
        "teacher": {"articles": "articles", "teacher": "described"},
    }
    for word, source in sources.items():
        reason = fault("relations", FIT | change, **source)
        assert (said in reason, [each for each in sources if each in reason]) == (True, [word])


def test_a_first_version_must_be_good_and_judged_on_enough_facts(project, registry):
    def first(overrides):
        set_params(project, overrides)
        repro(project, "relations-register@pare")
        return read_json(project / ".factloom/receipts/pare.json")

    registry.client.delete_registered_model("pare")
    receipt = first({SEED: 1, "relations.models.pare.threshold": 0.01})  # it says yes to all
    assert (receipt["outcome"], aliases()) == ("weak", {1: ["challenger"]})
    assert "`factloom models promote pare`" in receipt["reason"]
    with pytest.raises(factloom.InputError, match="`factloom models promote pare`"):
        factloom.load("models:/pare@champion")
    write_json_lines(project / "data/facts/val.jsonl", relation_rows(2, 1000))
    receipt = first(GOOD_TRAINING | {"relations.models.pare.threshold": 0.5})
    assert (receipt["outcome"], receipt["evidence"]["answers"]) == ("weak", 1)
    assert "has 1. Add to the `val` files." in receipt["reason"]
    write_json_lines(project / "data/facts/val.jsonl", relation_rows(40, 1000))
    assert first({})["outcome"] == "first"


def test_the_promotion_half_has_no_say_in_the_weights_or_the_contest(project):
    val = list(load_examples(project / "outputs/corpus/relations/facts/val.parquet"))
    judging = {row.head for row in promotion_half(val)}
    before = read_json(project / "results/pare/metrics.json")["val"]
    rows = relation_rows(40, 1000)
    rows = [r | {"relation": "founded"} if r["h"]["id"] in judging else r for r in rows]
    write_json_lines(project / "data/facts/val.jsonl", rows)
    ran = repro(project, "relations-evaluate@pare").ran
    after = read_json(project / "results/pare/metrics.json")["val"]
    assert "relations-train@pare" not in ran
    assert (after["selection"] == before["selection"], after["auc"] == before["auc"]) == (
        True,
        False,
    )


def test_manual_promotion(project):
    receipt, _ = retrain(project, GOOD_TRAINING | {"promotion.mode": "manual"})
    assert (receipt["outcome"], aliases()) == ("waiting", {1: ["champion"], 2: ["challenger"]})
    assert cli("models", "promote", "pare").status == 0
    assert aliases() == {1: [], 2: ["champion"]}


def test_changed_labels_and_a_champion_that_saw_the_validation_data(project):
    kinds = ("born_in", "founded", "NA")
    renamed = [row | {"relation": "employs"} for row in relation_rows(8, 600, ["works_for"])]
    write_json_lines(project / "data/facts/train.jsonl", relation_rows(48, 500, kinds) + renamed)
    write_json_lines(project / "data/facts/val.jsonl", relation_rows(60, 38, kinds))
    receipt, log = retrain(project, GOOD_TRAINING)
    evidence = receipt["evidence"]
    assert (evidence["labels_added"], evidence["labels_removed"]) == (["employs"], ["works_for"])
    assert 0 < evidence["seen_by_champion"] == 30 - evidence["units"]  # those are left out
    assert "the labels changed" in log
    assert receipt["outcome"] == "promoted"


def test_an_alias_moved_elsewhere_counts_and_prune_spares_what_matters(project, registry):
    for seed in (1, 2, 3):
        retrain(project, {SEED: seed, "promotion.mode": "manual"})
    registry.client.set_registered_model_alias("pare", "champion", "3")  # as the MLflow UI does
    stored = project / ".factloom/mlflow/artifacts/1/models"
    before = len(list(stored.rglob("artifacts/artifacts/*/head.safetensors")))
    assert cli("models", "prune", "pare", "--keep", 0, "--dry-run", "--json").json[
        "would_delete"
    ] == [2]
    assert len(aliases()) == 4
    tags = {number: version.tags for number, version in registry.versions().items()}
    assert tags[3]["factloom.reason"] == "Made champion by hand, in place of version 1."
    rejected = read_json(project / "results/passed_over.json")["models"]["pare"]
    assert set(rejected) == {tags[number]["factloom.fingerprint"] for number in (1, 2, 4)}
    assert cli("models", "prune", "pare", "--keep", 0, "--json").json["deleted"] == [2]
    assert len(list(stored.rglob("artifacts/artifacts/*/head.safetensors"))) == before - 1
    assert cli("models", "rollback", "pare").status == 0
    assert aliases() == {1: ["champion"], 3: [], 4: ["challenger"]}


def test_prune_frees_the_cache_but_for_data_and_what_a_tag_or_the_workspace_needs(project):
    def git(*arguments):
        subprocess.run(["git", "-c", "user.name=a", "-c", "user.email=a@b", *arguments], check=True)

    def train_on(count):
        """The cache's entries for the raw data and the model."""
        write_json_lines(project / "data/facts/train.jsonl", relation_rows(count))
        retrain(project, {"promotion.mode": "manual"})
        stages = read_values(project / "dvc.lock")["stages"]
        names = "relations-fetch@facts", "relations-train@pare"
        hashes = (stages[name]["outs"][-1]["md5"] for name in names)
        return [project / ".dvc/cache/files/md5" / md5[:2] / md5[2:] for md5 in hashes]

    def commit():
        git("add", "dvc.lock")
        git("commit", "-qm", "Retrain")

    champion, tagged = train_on(48), train_on(44)
    commit()
    git("tag", "kept")
    committed = train_on(40)
    commit()
    forgotten, present = train_on(36), train_on(32)
    commit()
    assert cli("models", "prune", "--keep", 0, "--dry-run", "--json").json["cache_bytes"] > 0
    assert forgotten[1].exists()
    assert cli("models", "prune", "--keep", 0, "--json").json["deleted"]["pare"] == [2, 3, 4]
    left = [[path.exists() for path in each] for each in (tagged, committed, forgotten)]
    assert left == [[True, True], [True, False], [False, False]]
    assert champion[0].exists()  # the data of a version that is kept
    assert champion_says()
    shutil.rmtree(project / "outputs")
    assert (done := process("dvc", "checkout")).status == 0, done.err
    assert all(map(Path.exists, present))
    assert factloom.load(project / "outputs/models/pare").predict(ROWS)


def test_a_challenger_that_is_promoted_elsewhere_stops_being_one(project, registry):
    registry.set_alias("challenger", 1)
    assert aliases() == {1: ["champion"]}
    assert list(registry.client.get_registered_model("pare").aliases) == ["champion"]


def test_a_read_only_copy_is_listed_and_loaded_but_not_changed(project):
    as_a_user = []
    if os.geteuid() == 0:  # who may otherwise write anywhere
        as_a_user = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"]
    script = f"""
import pytest
from factloom import InputError
from factloom.project import Project
from factloom.registry.connection import connected
from factloom.registry.loading import model_folder
from tests.projects import aliases
assert aliases() == {{1: ["champion"]}}
with model_folder("models:/pare@champion") as folder:
    assert folder.is_relative_to({str(project)!r})
with pytest.raises(InputError, match="it is read-only"), connected(Project.find()) as client:
    client.set_registered_model_alias("pare", "challenger", "1")
with connected(Project(Project.find().root / "data")) as client:  # one that never ran
    assert not client.search_registered_models()
"""
    paths = os.pathsep.join([str(Path(__file__).parents[2]), os.environ.get("PYTHONPATH", "")])
    subprocess.run(["chmod", "-R", "a-w", project], check=True)
    try:
        command = [*as_a_user, sys.executable, "-c", script]
        subprocess.run(command, check=True, env=os.environ | {"PYTHONPATH": paths})
    finally:
        subprocess.run(["chmod", "-R", "u+w", project], check=True)


class Killed(BaseException):
    pass


@pytest.mark.parametrize(
    "moment",
    ["create_model_version", "set_model_version_tag", "delete_registered_model_alias"],
)
def test_a_killed_registration_is_completed_with_no_duplicate(project, monkeypatch, moment):
    def die(*_, **__):
        raise Killed

    with monkeypatch.context() as patch:
        patch.setattr(f"mlflow.MlflowClient.{moment}", die)
        patch.setattr("mlflow.MlflowClient.set_terminated", lambda *_, **__: None)
        with pytest.raises(Killed):
            retrain(project, GOOD_TRAINING)
    assert champion_says()
    repro(project)
    assert aliases() == {1: [], 2: ["champion"]}
    stored = project / ".factloom/mlflow/artifacts/1/models"
    assert (
        len(list(stored.rglob("artifacts/artifacts/*/head.safetensors"))) == 3
    )  # two of pare, one of esci


def test_every_kind_of_mlflow_uri_loads(project, registry):
    version = registry.versions()[1]
    for uri in ("models:/pare/latest", version.source, f"runs:/{version.run_id}/pare"):
        assert factloom.load(uri).predict(ROWS) == champion_says()


def test_an_exported_folder_loads_with_no_project(project, tmp_path, monkeypatch):
    expected = champion_says()
    assert cli("models", "export", "models:/pare/1", "-o", tmp_path / "out").status == 0
    monkeypatch.chdir(tmp_path)
    project.rename(tmp_path / "gone")
    assert factloom.load("out").predict(ROWS) == expected


@pytest.mark.parametrize(
    ("uri", "advice"),
    [
        ("models:/pear@champion", "Did you mean 'pare'?"),
        ("models:/pare@champ", "Did you mean 'champion'?"),
        ("models:/pare/9", "no version or alias '9'"),
        ("models:/pare", "names no version"),
        ("nowhere", "there is no model at nowhere"),
    ],
)
def test_a_missing_model_is_named(project, uri, advice):
    with pytest.raises(factloom.InputError) as refusal:
        factloom.load(uri)
    assert advice in str(refusal.value)
