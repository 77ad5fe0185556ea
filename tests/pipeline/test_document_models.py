"""Document models in the pipeline, and those that start from another or learn from its labels."""

import pytest

import factloom
from factloom.errors import InputError
from factloom.files import read_json
from factloom.project import Project
from factloom.settings.params import Params, overridden
from factloom.settings.section import parse
from tests.projects import aliases, cli, dvc_in_this_process, repro, set_params

MODEL = {"dataset": "facts", "encoder": "any", "architecture": "document", "train": {"epochs": 1}}
CHAIN = {
    "relations.models.second": MODEL,
    "relations.models.first": MODEL,
    "relations.start_from": {"second": "first"},
}
TAUGHT = {
    "relations.datasets.own": {"folder": "data/own", "articles": "articles"},
    "relations.teachers": {"own": "pare"},
}


def test_it_is_studied_compared_and_registered_like_any_other(project, encoder):
    studies = {"cross_validate": ["first"], "folds": 2, "robustness": ["first"]}
    changes = {"relations.models.first": MODEL | {"encoder": encoder}, "relations.studies": studies}
    set_params(project, changes)
    repro(project)
    findings = project / "outputs/findings/relations/facts/first"
    assert len(read_json(findings / "cv.json")["folds"]) == 2
    assert read_json(findings / "robustness.json")
    (test,) = read_json(Project(project).significance("relations", "facts"))["against_reference"]
    assert (test["model"], 0 <= test["mcnemar"]["p_value"] <= 1) == ("first", True)
    assert list(aliases("first")) == [1]


def test_it_trains_after_its_parent_and_again_only_when_that_changes(project, encoder):
    def trained():
        ran = repro(project, "relations-train@second").ran
        return [stage.partition("@")[2] for stage in ran if "-train@" in stage]

    set_params(project, CHAIN | {"relations.models.first.encoder": encoder})
    assert trained() == ["first", "second"]  # whose own encoder could not be loaded
    set_params(project, {"promotion.samples": 300})
    assert trained() == []
    before = (weights := project / "outputs/models/second/head.safetensors").read_bytes()
    set_params(project, {"relations.models.first.train.seed": 1})
    assert trained() == ["first", "second"]
    assert weights.read_bytes() != before


def test_a_teacher_labels_in_the_run_that_trains_it(project, monkeypatch):
    def label(dataset, raw, out, memory):
        teachers.append(factloom.load(dataset.teacher).version)

    teachers = []
    monkeypatch.setattr("factloom.extraction.labelling.label_dataset", label)
    dvc_in_this_process(monkeypatch)
    (project / "data/own/articles").mkdir(parents=True)
    (project / "data/own/articles/1.txt").write_text("A founded B.")
    for seed in (1, 2):
        set_params(project, TAUGHT | {"relations.models.pare.train.seed": seed})
        assert "Planned trainings: 1." in cli("run", "--plan").err
        assert len(teachers) == seed - 1
        repro(project, "relations-fetch@own")
        assert teachers[seed - 1 :] == [factloom.load("outputs/models/pare").version]
    assert teachers[0] != teachers[1]
    assert repro(project, "relations-fetch@own").ran == ["settings"]


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("teachers.own", "prae", "Did you mean 'pare'"),
        ("teachers.onw", "pare", "Did you mean 'own'"),
        ("datasets.own.teacher", "starter", "has a `teacher` too"),
        ("models.pare.dataset", "own", "cannot label it first"),
    ],
)
def test_a_teacher_that_cannot_come_first_is_refused(key, value, message):
    rest = {"relations.datasets.facts": {"folder": "data", "train": "x"}, "promotion": {}}
    rest["relations.models.pare"] = {"dataset": "facts", "encoder": "any"}
    with pytest.raises(InputError, match=message):
        parse(Params, overridden({}, rest | TAUGHT | {f"relations.{key}": value}), "params.yaml")


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("start_from.second", "frist", "Did you mean 'first'"),
        ("start_from.second", "second", "one other model"),
        ("models.second.start_from", "starter", "one other model"),
        ("models.first.architecture", "pare", "no document model 'first'"),
        ("models.second.start_from", "first", "`start_from: {second: first}`"),
        ("models.second.start_from", "./outputs/models/first/", "`start_from: {second: first}`"),
    ],
)
def test_a_chain_that_cannot_be_followed_is_refused(key, value, message):
    rest = {"relations.datasets.facts": {"folder": "data", "train": "x"}, "promotion": {}}
    with pytest.raises(InputError, match=message):
        parse(Params, overridden({}, rest | CHAIN | {f"relations.{key}": value}), "params.yaml")
