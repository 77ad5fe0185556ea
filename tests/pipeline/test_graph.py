import pytest
from dvc.repo import Repo
from ruamel.yaml import YAML

from factloom.errors import InputError, TransientError
from factloom.pipeline.graph import read_stages, select
from factloom.pipeline.orchestration import open_run
from factloom.project import Project
from factloom.scaffold import create_project
from factloom.settings.params import load_params
from tests.flows.harness import toy_project


@pytest.fixture(scope="module")
def stages(tmp_path_factory):
    root = tmp_path_factory.mktemp("graph") / "p"
    create_project(root, "sample")
    pipeline = YAML().load(root / "dvc.yaml")
    pipeline["stages"] |= {
        "poster": {"cmd": "true", "deps": ["results/pare/metrics.json"], "meta": {"gpu": True}},
        "league": {"cmd": "true", "deps": [f"results/{m}/metrics.json" for m in ("pare", "esci")]},
    }
    YAML().dump(pipeline, root / "dvc.yaml")
    return read_stages(Project(root), load_params(root / "params.yaml"))


def names(stages):
    return {stage.name for stage in stages}


def test_the_graph_is_expanded_connected_and_ordered(stages):
    needs = {stage.name: set(stage.needs) for stage in stages}
    assert needs["relations-train@mpare"] == {"settings", "relations-passages@mpare"}
    assert needs["relations-passages@mpare"] == {"settings", "relations-validate@sample_multi"}
    assert needs["poster"] == {"relations-evaluate@pare"}
    for position, stage in enumerate(stages):
        assert needs[stage.name] <= names(stages[:position])


def test_training_and_marked_stages_want_a_gpu(stages):
    wanting = names(stage for stage in stages if stage.wants_gpu)
    assert wanting >= {"relations-train@pare", "events-study@linear", "poster"}
    assert not wanting & {"relations-register@pare", "events-study@esci", "league"}


def test_a_model_takes_what_it_needs_and_what_needs_only_it(stages):
    chosen = names(select(stages, "relations", "pare"))
    assert chosen >= {"relations-fetch@sample_en", "relations-register@pare", "poster"}
    assert not [name for name in chosen if name.endswith(("mpare", "multi", "esci", "league"))]


def test_a_model_is_reported_without_its_rivals_or_the_contest_of_its_name(stages):
    chosen = select(stages, "events", "esci")
    assert {stage.key for stage in chosen} == {None, "esci", "sample_events"}
    assert "events-contest@esci" not in names(chosen)
    assert chosen[-1].name == "events-report"
    assert set(chosen[-1].needs) == {"settings", "events-register@esci", "events-study@esci"}


def test_a_task_leaves_out_the_other(stages):
    chosen = names(select(stages, "events", None))
    assert {name for name in chosen if not name.startswith("events-")} == {"settings"}
    assert "events-register@esci" in chosen
    assert "league" in names(select(stages, None, None))


@pytest.mark.parametrize(("task", "model"), [(None, None), ("relations", None), (None, "facts")])
def test_a_project_of_one_task_makes_every_output_that_dvc_pulls(
    task, model, tmp_path, monkeypatch
):
    create_project(tmp_path / "p", "articles")
    monkeypatch.chdir(tmp_path / "p")
    with open_run(task, model, {}, False, print) as run, Repo() as repo:
        assert names(run.stages) == {stage.addressing for stage in repo.index.stages}


def test_a_broken_pipeline_is_bad_input(tmp_path):
    create_project(tmp_path / "p", "sample")
    (tmp_path / "p/dvc.yaml").write_text("stages: {a: {command: x}}")
    with pytest.raises(InputError, match=r"dvc\.yaml"):
        read_stages(Project(tmp_path / "p"), load_params(tmp_path / "p/params.yaml"))


def test_added_data_that_the_remote_lacks_is_a_transient_error(tmp_path, monkeypatch):
    monkeypatch.chdir(root := toy_project(tmp_path / "p", {}))
    with (root / ".dvc/config").open("a") as config:
        config.write(f"    remote = store\n['remote \"store\"']\n    url = {tmp_path}/remote\n")
    (root / "data").mkdir()
    added = {"outs": [{"path": "facts", "hash": "md5", "md5": "a" * 32 + ".dir"}]}
    YAML().dump(added, root / "data/facts.dvc")
    with open_run(None, None, {}, True, print) as run, pytest.raises(TransientError):
        run.transfer("pull", print)
