"""Projects of earlier formats, before and after `factloom upgrade`."""

import json
import shutil
from pathlib import Path

import pytest

from factloom.scaffold import copied_files, create_project
from factloom.settings.params import load_params, read_values
from tests.projects import aliases, cli, process, repro, set_params

PARAMS = """\
# Mine.
relations:
  datasets:
    facts: {folder: data/facts, train: train.jsonl}
  models:
    pare: &paper {dataset: facts, encoder: e, prime_classifier: false}  # as published
    primed: {<<: *paper, prime_classifier: true}
    unmarked: {dataset: facts, encoder: e, markers: false}
    rival: {dataset: facts, encoder: e, architecture: att, prime_classifier: false}
events:
  datasets:
    news: {folder: data/news, train: train.jsonl}
  models:
    network: &network {dataset: news, encoder: e, train: {epochs: 2}}
    seeded: {<<: *network, train: {seed: 1}}
    plain: {dataset: news, encoder: e}
promotion: {}
flows:
  schedules:
    weekly: {cron: "0 3 * * 1", overrides: {events.models.plain.train.epochs: 9}}
"""


def as_released(root, project_format):
    """Give the project the graph, and some of the scripts, of an earlier format.

    Of formats 2 and 3 only the script that states the format is kept, and the rest is format 4's.
    """
    formats = Path(__file__).parents[1] / "formats"
    released = formats / f"project-{1 if project_format == 1 else 4}"
    for name in ("stages", "flows"):
        shutil.rmtree(root / name)
    shutil.copytree(released / "stages", root / "stages")
    shutil.copy(formats / f"project-{project_format}/stages/settings.py", root / "stages")
    shutil.copyfile(released / "graph.yaml", root / "dvc.yaml")
    return root


@pytest.fixture
def root(tmp_path, monkeypatch):
    create_project(root := tmp_path / "p", "sample")
    monkeypatch.chdir(as_released(root, 4))
    return root


def scripts(root):
    paths = (path for each in ("stages/*.py", "flows/*.py", "dvc.yaml") for path in root.glob(each))
    return {path.relative_to(root).as_posix(): path.read_bytes() for path in paths}


TODAY = {name: path.read_bytes() for name, path in copied_files().items()}


@pytest.mark.parametrize("project_format", [1, 2, 3, 4])
def test_an_older_project_is_told_to_upgrade_and_then_has_todays_files(project_format, root):
    (root / "flows").mkdir()
    as_released(root, project_format)
    for told in (cli("run"), process("stages.settings", cwd=root)):
        assert (told.status, "Run `factloom upgrade`" in told.err) == (2, True)
        assert "Traceback" not in told.err
    before = (root / "params.yaml").read_bytes()
    done = cli("upgrade", "--json").json
    assert (done["edited"], scripts(root)) == ([], TODAY)
    assert "stages/library.py" in done["removed"]
    assert (root / "params.yaml").read_bytes() == before


def test_a_project_from_before_the_store_comes_to_ignore_it(root):
    (root / "flows").mkdir()
    (as_released(root, 2) / ".gitignore").write_text("/outputs/")
    assert cli("upgrade").status == 0
    assert (root / ".gitignore").read_text() == "/outputs/\n/store.db*\n"


def test_the_results_and_the_registry_stay(project):
    results = {path: path.read_bytes() for path in project.glob("results/*/*")}
    versions = aliases("pare"), aliases("esci")
    as_released(project, 4)
    assert cli("upgrade").status == 0
    repro(project)
    assert {path: path.read_bytes() for path in project.glob("results/*/*")} == results
    assert (aliases("pare"), aliases("esci")) == versions


def test_every_model_stays_what_its_other_keys_made_it(root):
    (root / "params.yaml").write_text(PARAMS)
    assert "events.models.network.architecture=esci" in cli("upgrade").out
    params = load_params(root / "params.yaml")
    heads = [model.summary for model in params.relations.models.values()]
    assert heads == ["attention", "full", "attention", "attention"]
    assert [m.architecture for m in params.events.models.values()] == ["esci", "linear", "linear"]
    assert params.flows.schedules["weekly"].overrides["events.models.plain.architecture"] == "esci"
    text = (root / "params.yaml").read_text()
    assert (text[:7], "# as published" in text, "<<: *paper" in text) == ("# Mine.", True, True)


def test_a_dataset_that_has_left_the_catalog_becomes_the_projects_own(root):
    set_params(root, {"relations.datasets.public": {"catalog": "starter", "folder": "data/own"}})
    (fetched := root / "outputs/raw/relations/public").mkdir(parents=True)
    for split in ("train", "val"):
        (fetched / f"{split}.jsonl").write_text(split)
    assert cli("upgrade").status == 0
    shutil.rmtree(fetched)
    repro(root, "relations-fetch@public")
    assert [(fetched / f"{each}.jsonl").read_text() for each in ("train", "val")] == [
        "train",
        "val",
    ]


def test_a_teacher_that_the_project_trains_comes_to_be_trained_first(root):
    taught = {"folder": "data/own", "articles": "articles", "teacher": "./outputs/models/pare/"}
    set_params(root, {"relations.datasets.own": taught})
    assert cli("upgrade", "--json").json["settings"] == ["relations.teachers.own=pare"]
    assert load_params(root / "params.yaml").relations.teachers == {"own": "pare"}


def test_no_edit_is_lost(root):
    mine = {
        "stages/cv.py": "# Of a retired stage.\n",
        "stages/register.py": "# Mine.\n",
        "stages/register.py.old": "# From last time.\n",
        "stages/poster.py": "from factloom.pipeline import stage\n",
    }
    for name, text in mine.items():
        (root / name).write_text(text)
    unedited = root / "stages/library.py"
    unedited.write_bytes(unedited.read_bytes().replace(b"\n", b"\r\n"))
    with (root / "dvc.yaml").open("a") as graph:
        graph.write("\n  poster:\n    cmd: python -m stages.poster  # A0\nmetrics: [own.json]\n")
    graph = (root / "dvc.yaml").read_text()

    done = cli("upgrade", "--json").json
    kept = {name: (root / name).read_text() for name in done["edited"]}
    assert kept == {
        "dvc.yaml.old": graph,
        "stages/cv.py.old": mine["stages/cv.py"],
        "stages/register.py.old.old": mine["stages/register.py"],
    }
    assert (root / "stages/register.py.old").read_text() == mine["stages/register.py.old"]
    assert (done["stages"], done["outdated"]) == (["poster"], ["stages/poster.py"])
    today = read_values(copied_files()["dvc.yaml"])
    today["stages"]["poster"] = {"cmd": "python -m stages.poster"}
    assert read_values(root / "dvc.yaml") == today | {"metrics": ["own.json"]}
    assert "# A0" in (root / "dvc.yaml").read_text()

    (root / "stages/train.py").write_text("# Edited since.\n")
    before = scripts(root)
    assert "already" in cli("upgrade").out
    assert scripts(root) == before


@pytest.mark.parametrize("later_edit", ["", "# Since.\n"])
def test_the_overrides_of_a_killed_run_are_taken_out(later_edit, root):
    original = (root / "params.yaml").read_text()
    set_params(root, {"promotion.margin": 0.5})
    changed = (root / "params.yaml").read_text()
    (root / ".factloom").mkdir()
    journal = {"original": original, "changed": changed}
    (root / ".factloom/overrides.json").write_text(json.dumps(journal))
    (root / "params.yaml").write_text(changed + later_edit)
    done = cli("upgrade")
    if later_edit:
        assert "Compare it with params.yaml.old" in done.err
        assert (root / "params.yaml.old").read_text() == original
        assert cli("upgrade").status == 0
    assert (root / "params.yaml").read_text() == (changed + later_edit if later_edit else original)


def test_a_clone_can_still_pull_its_translation_memory(root):
    outs = [{"path": "outputs/memory/news", "hash": "md5", "md5": "a" * 32 + ".dir"}]
    stages = {"events-translate@news": {"cmd": "x", "outs": outs}, "library": {"cmd": "y"}}
    (root / "dvc.lock").write_text(json.dumps({"schema": "2.0", "stages": stages}))
    assert cli("upgrade").status == 0
    assert read_values(root / "dvc.lock")["stages"] == {
        "events-pairs@news": {"cmd": "x", "outs": outs}
    }


def test_a_newer_project_is_left_alone(root):
    (root / "stages/settings.py").write_text("PROJECT_FORMAT = 99\n")
    assert "has format 99" in cli("upgrade").err
