"""Settings that hold for one run of the flow."""

import pytest

from factloom.errors import InputError
from factloom.files import read_json, write_json
from factloom.pipeline.orchestration import open_run, parse_overrides
from factloom.project import Project
from tests.flows.harness import toy_project
from tests.projects import repro

EPOCHS = "relations.models.pare.train.epochs"


@pytest.fixture
def toy(tmp_path, monkeypatch):
    monkeypatch.chdir(toy_project(tmp_path / "p", {"one": {"cmd": "true"}}))
    return Project(tmp_path / "p")


def test_they_reach_the_stages_of_their_run_alone_and_leave_params_yaml_alone(project):
    def trained_for():
        repro(project, "relations-train@pare")
        return read_json(project / "outputs/models/pare/model.json")["settings"]["train"]["epochs"]

    written = (project / "params.yaml").stat().st_mtime_ns
    with open_run(None, "pare", {EPOCHS: 2}, False, print):
        assert trained_for() == 2
        left = read_json(Project(project).overrides)
    write_json(Project(project).overrides, left)  # as a killed run leaves them
    assert trained_for() == 1
    assert (project / "params.yaml").stat().st_mtime_ns == written


def test_the_next_run_does_not_take_up_those_of_a_killed_one(toy):
    write_json(toy.overrides, {EPOCHS: 7})
    with open_run(None, None, {}, False, print):
        assert toy.overridden() == {}


def test_the_example_in_the_message_for_a_bad_one_works(toy):
    with pytest.raises(InputError, match="such as") as refusal:
        parse_overrides(["epochs"])
    example = str(refusal.value).partition("such as ")[2].removesuffix(".")
    with open_run(None, None, parse_overrides([example]), False, print) as run:
        assert run.params.relations.models["pare"].train.seed == 1


@pytest.mark.parametrize(
    ("task", "model", "overrides", "uses_remote", "message"),
    [
        (None, None, {EPOCHS[:-1]: 2}, False, "Did you mean 'epochs'"),
        (None, None, {EPOCHS.replace("pare", "pear"): 2}, False, "no 'pear'. Did you mean 'pare'"),
        (None, None, {"relations.datasets.fats.val": "x"}, False, "Did you mean 'facts'"),
        (None, None, {EPOCHS: "many"}, False, "found 'many'"),
        (None, None, {"flows.retries": 0}, False, "cannot change for one run"),
        (None, None, {"relations.datasets.facts.folder": "x"}, False, "folder shapes the graph"),
        (None, None, {"relations.contests.best": ["pare"]}, False, "best shapes the graph"),
        (None, "pear", {}, False, "Did you mean 'pare'"),
        ("events", "pare", {}, False, "a model for relations"),
        ("events", None, {}, False, "no model for events"),
        (None, None, {EPOCHS: 7}, True, "need a DVC remote"),
    ],
)
def test_a_bad_request_is_refused_before_any_work(
    toy, task, model, overrides, uses_remote, message
):
    opening = open_run(task, model, overrides, uses_remote, print)
    with pytest.raises(InputError, match=message), opening:
        pass
    assert not toy.overrides.exists()
