import shutil

import pytest

from factloom.errors import InputError
from factloom.pipeline.dvc import exclusive_run
from factloom.pipeline.orchestration import open_run
from factloom.pipeline.overrides import applied
from factloom.project import Project
from factloom.settings.params import load_params
from tests.flows.harness import TOY_PARAMS, toy_project

EPOCHS = "relations.models.pare.train.epochs"
OVERRIDES = {EPOCHS: 7, "promotion.margin": 0.5}


@pytest.fixture
def toy(tmp_path, monkeypatch):
    monkeypatch.chdir(toy_project(tmp_path / "p", {"one": {"cmd": "true"}}))
    return Project(tmp_path / "p")


def settings(project):
    params = load_params(project.params)
    return params.relations.models["pare"].train.epochs, params.promotion.margin


def killed_with_overrides(project, destination):
    with applied(project, OVERRIDES, print):
        return Project(shutil.copytree(project.root, destination))


def test_the_file_comes_back_byte_for_byte(toy):
    original = b"\xef\xbb\xbf" + TOY_PARAMS.replace("\n", "\r\n").encode()
    toy.params.write_bytes(original)
    toy.params.chmod(0o640)
    with applied(toy, OVERRIDES, print):
        assert settings(toy) == (7, 0.5)
    assert toy.params.read_bytes() == original
    assert toy.params.stat().st_mode & 0o777 == 0o640


def test_the_next_run_undoes_what_a_killed_one_left(toy, tmp_path):
    killed = killed_with_overrides(toy, tmp_path / "killed")
    assert settings(killed) == (7, 0.5)
    with exclusive_run(killed):
        assert killed.params.read_text() == TOY_PARAMS


def test_an_edit_made_meanwhile_stays_and_the_other_overrides_go(toy):
    said = []
    with applied(toy, OVERRIDES, said.append):
        toy.params.write_text(toy.params.read_text().replace("epochs: 7", "epochs: 9") + "# New.\n")
    assert settings(toy) == (9, 0)
    assert toy.params.read_text().startswith("# Mine.")
    assert "# New." in toy.params.read_text()
    assert "The edit is kept" in said[0]


def test_a_save_from_an_editor_that_held_the_original_is_untouched(toy):
    edited = TOY_PARAMS.replace("retries: 2", "retries:    5")
    with applied(toy, OVERRIDES, print):
        toy.params.write_text(edited)
    assert toy.params.read_text() == edited


def test_a_half_made_edit_is_left_until_it_is_mended(toy):
    with applied(toy, OVERRIDES, print):
        changed = toy.params.read_text()
        toy.params.write_text(changed + "servers: {")
    assert toy.params.read_text() == changed + "servers: {"
    toy.params.write_text(changed + "servers: {mlflow_port: 5001}")
    with exclusive_run(toy):
        assert settings(toy) == (1, 0)
        assert load_params(toy.params).servers.mlflow_port == 5001


def test_a_section_shared_by_an_alias_changes_in_one_place(toy):
    shared = "train: &t {epochs: 1}}\n    twin: {dataset: facts, encoder: none, train: *t}"
    toy.params.write_text(TOY_PARAMS.replace("train: {epochs: 1}}", shared))
    with applied(toy, OVERRIDES, print):
        models = load_params(toy.params).relations.models
    assert (models["pare"].train.epochs, models["twin"].train.epochs) == (7, 1)


@pytest.mark.parametrize(
    ("task", "model", "overrides", "uses_remote", "message"),
    [
        (None, None, {EPOCHS[:-1]: 2}, False, "Did you mean 'epochs'"),
        (None, None, {EPOCHS.replace("pare", "pear"): 2}, False, "no 'pear'. Did you mean 'pare'"),
        (None, None, {"relations.datasets.fats.val": "x"}, False, "Did you mean 'facts'"),
        (None, None, {EPOCHS: "many"}, False, "found 'many'"),
        (None, None, {"flows.retries": 0}, False, "cannot change for one run"),
        (None, "pear", {}, False, "Did you mean 'pare'"),
        ("events", "pare", {}, False, "a model for relations"),
        ("events", None, {}, False, "no model for events"),
        (None, None, OVERRIDES, True, "need a DVC remote"),
    ],
)
def test_a_bad_request_is_refused_before_any_work(
    toy, task, model, overrides, uses_remote, message
):
    written = toy.params.stat().st_mtime_ns
    opening = open_run(task, model, overrides, uses_remote, print)
    with pytest.raises(InputError, match=message), opening:
        pass
    assert toy.params.stat().st_mtime_ns == written
