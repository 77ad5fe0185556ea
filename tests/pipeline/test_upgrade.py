"""Projects of earlier formats, as they are and after `factloom upgrade`."""

import ast

import pytest

from factloom import InputError, pipeline
from factloom.relations.training import encoder_source
from factloom.scaffold import copied_files
from factloom.settings.relations import DocumentSettings
from tests import projects
from tests.projects import aliases, as_released, cli, repro, set_params


@pytest.fixture
def root(encoder, tmp_path, monkeypatch):
    monkeypatch.chdir(root := projects.make(tmp_path / "p", encoder))
    return root


def differing(root):
    return [
        n for n, today in copied_files().items() if (root / n).read_bytes() != today.read_bytes()
    ]


@pytest.mark.parametrize("project_format", [1, 2])
def test_a_released_project_runs_as_it_is_and_after_upgrade(project_format, root):
    repro(as_released(root, project_format))
    versions = aliases("pare"), aliases("esci")
    assert versions[0] == {1: ["champion"]}
    results = {path: path.read_bytes() for path in root.glob("results/*/*")}
    set_params(root, {"events.studies.robustness": "all"})
    assert ("Run `factloom upgrade`" in repro(root, check=False).err) == (project_format == 1)
    assert cli("upgrade", "--json").json["edited"] == differing(root) == []
    assert "events-robustness@esci" in repro(root).ran
    assert {path: path.read_bytes() for path in root.glob("results/*/*")} == results
    assert (aliases("pare"), aliases("esci")) == versions


def test_format_3_reports_without_seeds_and_gains_them_by_upgrade(project):
    for path in list(as_released(project, 3).glob("outputs/findings/*/*/*/seeds.json")):
        path.unlink()
    assert "relations-report" in repro(project).ran
    set_params(project, {"relations.studies.seeds": 2})
    assert "studies.seeds needs stages" in repro(project, check=False).err
    assert cli("upgrade", "--json").json["edited"] == differing(project) == []
    ran = repro(project, "relations-seeds@pare", "relations-train@pare").ran
    assert ran == ["settings", "relations-seeds@pare"]


def test_edited_files_stay_and_are_listed(root):
    as_released(root, 2)
    mine = {"stages/train.py": "# Mine.\n", "stages/train.py.new": "half merged", "stages/x.py": ""}
    for name, text in mine.items():
        (root / name).write_text(text)
    fetch = root / "stages/fetch.py"
    fetch.write_bytes(fetch.read_bytes().replace(b"\n", b"\r\n"))
    assert "\n  stages/train.py\n" in cli("upgrade").out
    assert differing(root) == ["stages/train.py"]
    assert {name: (root / name).read_text() for name in mine} == mine
    today = copied_files()["stages/train.py"].read_text()
    assert (root / "stages/train.py.new.new").read_text() == today
    assert cli("upgrade", "--json").json == {"replaced": [], "added": [], "edited": [*mine][:1]}


def test_the_format_stays_with_an_edited_graph(root):
    with (as_released(root, 1) / "dvc.yaml").open("a") as graph:
        graph.write("# Mine.\n")
    assert cli("upgrade", "--json").json["edited"] == ["dvc.yaml"]
    assert "PROJECT_FORMAT = 1" in (root / "stages/settings.py").read_text()


def test_released_stages_refuse_an_architecture_that_they_cannot_train():
    with pytest.raises(InputError, match="Run `factloom upgrade`"):
        encoder_source(DocumentSettings(architecture="document"))


def test_a_newer_project_is_left_alone(root):
    (root / "stages/settings.py").write_text("PROJECT_FORMAT = 99\n")
    assert "has format 99" in cli("upgrade").err


def test_the_scripts_import_only_the_documented_names():
    scripts = (ast.parse(p.read_bytes()) for p in copied_files().values() if p.suffix == ".py")
    imports = (n for script in scripts for n in ast.walk(script) if isinstance(n, ast.ImportFrom))
    used = {f"{n.module}.{a.name}" for n in imports for a in n.names if "factloom" in n.module}
    assert used - {f"factloom.pipeline.{name}" for name in pipeline.__all__} == set()


@pytest.mark.parametrize("project_format", [2, 3])
@pytest.mark.parametrize("edited", ["attempts", "deploy", "schedules"])
def test_the_flows_are_upgraded_together_or_not_at_all(project_format, edited, root):
    with (as_released(root, project_format) / f"flows/{edited}.py").open("a") as script:
        script.write("# Mine.\n")
    before = {path: path.read_bytes() for path in root.glob("flows/*.py")}
    done = cli("upgrade", "--json").json
    assert {path: path.read_bytes() for path in root.glob("flows/*.py")} == before
    assert done["edited"] == [f"flows/{edited}.py"]
    assert "\n  flows/retrain.py\n" in cli("upgrade").out
    for name in done["edited"] + done["held"]:
        (root / f"{name}.new").replace(root / name)
    assert differing(root) == []


def test_the_files_of_format_3_are_known_as_unedited(root):
    as_released(root, 3)
    assert cli("upgrade", "--json").json["edited"] == differing(root) == []
