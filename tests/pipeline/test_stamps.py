"""Which stages a change to the library, a package or an outside file makes stale."""

import shutil
from importlib.metadata import version
from pathlib import Path

import pytest

import factloom
from factloom.pipeline import stamps
from factloom.pipeline.preflight import check_settings
from factloom.project import Project
from tests import projects

WATCHED = ("fetch", "validate", "train", "evaluate", "register")
TRAINING = ("train", "evaluate", "register")


def of(task, *stages):
    return {f"{task}/{stage}" for stage in stages}


def both(*stages):
    return of("relations", *stages) | of("events", *stages)


@pytest.fixture
def library(tmp_path, monkeypatch):
    ignored = shutil.ignore_patterns("__pycache__", "*.safetensors")
    copy = shutil.copytree(Path(factloom.__file__).parent, tmp_path / "factloom", ignore=ignored)
    monkeypatch.setattr(stamps, "_PACKAGE", copy)
    return copy


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return projects.make(tmp_path_factory.mktemp("stamps") / "p", "encoder")


def stamped(root, names=None):
    stamps.write_stamps(project := Project(root), check_settings(project))
    return {
        (name, (root / ".factloom/code" / name).read_text()) for name in names or both(*WATCHED)
    }


def changed(before, after):
    return {name for name, _ in before ^ after}


@pytest.mark.parametrize(
    ("file", "old", "new", "affected"),
    [
        ("relations/models/pare.py", "softmax", "log_softmax", of("relations", *TRAINING)),
        ("learning/loop.py", '"""', '"""Reworded. ', set()),
        ("learning/__init__.py", '"""\n', '"""\nSET_UP = 1\n', both(*TRAINING)),
        ("__init__.py", '__version__ = "', '__version__ = "9', set()),
        ("relations/metrics.py", "def pr_curve(", "def pr_curve(_, ", {"relations/evaluate"}),
        ("registry/promotion.py", "<=", "<", both("register")),
        ("validation/gate.py", "if errors", "if not errors", both("validate")),
        ("corpus/catalog/starter/news.txt", "a", "A", both("fetch")),
        ("sample/sample_en/val.jsonl", "{", "{ ", both("fetch")),
    ],
)
def test_a_change_to_the_library(file, old, new, affected, root, library):
    before = stamped(root)
    (library / file).write_text((library / file).read_text().replace(old, new, 1))
    assert changed(before, stamped(root)) == affected


def test_released_stages_are_stamped_through_the_old_names(tmp_path, library):
    root = projects.as_released(projects.make(tmp_path / "p", "encoder"), 2)
    before = stamped(root)
    with (library / "registry/promotion.py").open("a") as source:
        source.write("CHANGED = True\n")
    assert changed(before, stamped(root)) == both("register")


@pytest.mark.parametrize("package", ["torch", "transformers"])
def test_a_new_release_of_a_package(package, root, monkeypatch):
    before, project = stamped(root), Project(root)
    stamps.expire_stamps(project, check_settings(project))
    assert (root / ".factloom/code/outside.json").exists()
    monkeypatch.setattr(stamps, "version", lambda name: "99" if name == package else version(name))
    stamps.expire_stamps(project, check_settings(project))
    assert not (root / ".factloom/code/outside.json").exists()
    assert changed(before, stamped(root)) == both(*TRAINING)


def test_a_changed_encoder_folder(root):
    plans = [f"relations/plans/{stage}@pare" for stage in ("tokens", "train", "analysis")]
    (root / "encoder").mkdir()
    (root / "encoder/config.json").write_text("one")
    before = stamped(root, plans)
    (root / "encoder/config.json").write_text("two")
    assert changed(before, stamped(root, plans)) == set(plans[:2])


@pytest.mark.parametrize(("file", "stages"), [("taggers/pos.pt", 2), ("aliases.csv", 1)])
def test_a_changed_tagger_has_the_rows_parsed_again_and_an_alias_sheet_not(file, stages, tmp_path):
    root = projects.make(tmp_path / "p", "encoder")
    own = {"architecture": "reside", "taggers": "taggers", "aliases": "aliases.csv"}
    projects.set_params(root, {"relations.models.own": own | {"dataset": "facts", "encoder": "e"}})
    plans = [f"relations/plans/{stage}@own" for stage in ("train", "tokens")]
    (root / "taggers").mkdir()
    (root / file).write_text("one")
    before = stamped(root, plans)
    (root / file).write_text("two")
    assert changed(before, stamped(root, plans)) == set(plans[:stages])


@pytest.mark.parametrize(
    ("changed_folder", "affected"),
    [("parent", "train@own"), ("teacher", "label@news"), ("tagger", "label@news")],
)
def test_a_changed_model_that_a_setting_names(changed_folder, affected, tmp_path):
    root = projects.make(tmp_path / "p", "encoder")
    news = {
        "folder": "data/x",
        "articles": "a",
        "facts": "f",
        "teacher": "teacher",
        "ner": "tagger",
    }
    own = {"dataset": "news", "encoder": "e", "architecture": "document", "start_from": "parent"}
    projects.set_params(root, {"relations.datasets.news": news, "relations.models.own": own})
    plans = [f"relations/plans/{name}" for name in ("train@own", "train@pare", "label@news")]
    (root / changed_folder).mkdir()
    (root / changed_folder / "model.json").write_text("one")
    before = stamped(root, plans)
    (root / changed_folder / "model.json").write_text("other")
    stamps.expire_stamps(project := Project(root), check_settings(project))
    assert not (root / ".factloom/code/outside.json").exists()
    assert changed(before, stamped(root, plans)) == {f"relations/plans/{affected}"}
