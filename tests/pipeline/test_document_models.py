"""Document models in the pipeline, and one that starts from another of the same params.yaml."""

import pytest

from factloom.errors import InputError
from factloom.files import read_json
from factloom.project import Project
from factloom.settings.params import Params, overridden
from factloom.settings.section import parse
from tests.projects import aliases, repro, set_params

MODEL = {"dataset": "facts", "encoder": "any", "architecture": "document", "train": {"epochs": 1}}
CHAIN = {
    "relations.models.second": MODEL,
    "relations.models.first": MODEL,
    "relations.start_from": {"second": "first"},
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
