import json
import re
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

from dvc.api import DVCFileSystem
from dvc.repo import Repo

import factloom
from factloom.files import write_json_lines
from factloom.settings.params import read_values
from tests.projects import GOOD_TRAINING, aliases, cli, process, relation_rows, repro, set_params

CHECKOUT = Path(__file__).parents[2]
TO_THE_REGISTRY = r"\w+-(fetch|validate|passages|pairs|train|evaluate|register)@"
HALVES = {" (selection half)", " (promotion half)"}
GOOD = {key.rpartition(".")[2]: value for key, value in GOOD_TRAINING.items()}


def work(outcome):
    return sorted(stage for stage in outcome.ran if re.match(TO_THE_REGISTRY, stage))


def test_a_second_run_does_nothing_and_ends_with_the_results(project):
    done = process("factloom", "run", "--json", cwd=project)
    assert done.err == "Everything is up to date.\n"
    pare, esci = done.json["models"]
    metrics = json.loads((project / "results/pare/metrics.json").read_text())
    assert (pare["score"], pare["version"]) == (metrics["test"]["auc"], 1)
    assert (esci["metric"], esci["decision"]) == ("test conll_f1", "unchanged")


def test_an_events_setting_reruns_only_what_it_affects(project):
    set_params(project, {"events.models.esci.train.seed": 1})
    outcome = repro(project)
    assert work(outcome) == [f"events-{s}@esci" for s in ("evaluate", "register", "train")]
    assert not [stage for stage in outcome.ran if stage.startswith("relations")]
    assert set(re.findall(r"(?i)validation conll_f1(.{0,17})", outcome.err)) <= HALVES
    assert "validation conll_f1 (selection half)" in outcome.err


def test_the_same_seed_gives_the_same_metrics_and_no_new_version(project):
    before = {path: path.read_bytes() for path in project.glob("results/*/*")}
    assert len(work(repro(project, force=True))) == 12
    assert {path: path.read_bytes() for path in project.glob("results/*/*")} == before
    assert aliases("pare") == aliases("esci") == {1: ["champion"]}


def test_a_whole_task_can_be_removed_and_a_model_added(project, encoder):
    from ruamel.yaml import YAML

    params = YAML().load(project / "params.yaml")
    del params["events"]
    params["relations"]["models"]["other"] = {"dataset": "facts", "encoder": encoder, "train": GOOD}
    YAML().dump(params, project / "params.yaml")
    stages = ("evaluate", "passages", "register", "train")
    assert work(repro(project)) == [f"relations-{stage}@other" for stage in stages]
    assert aliases("other") == {1: ["champion"]}


def test_a_changed_encoder_folder_trains_again_with_no_edit_to_the_project(project, encoder):
    shutil.copytree(encoder, own := project.with_name("encoder"))
    set_params(project, {"relations.models.pare.encoder": str(own)})
    repro(project, "relations-train@pare")
    assert repro(project, "relations-train@pare").ran == ["settings"]
    with (own / "config.json").open("a") as config:
        config.write("\n")
    assert "relations-train@pare" in repro(project, "relations-train@pare").ran


def test_weights_are_stored_once_and_training_again_leaves_the_cached_ones(built_project, project):
    def cached(root):
        files = filter(Path.is_file, (root / ".dvc/cache/files").rglob("*"))
        return {file: file.read_bytes() for file in files}

    for weights in built_project.glob("outputs/models/*/head.safetensors"):
        assert any(weights.samefile(file) for file in cached(built_project))
    assert (built_project / "data/facts/train.jsonl").stat().st_nlink == 1
    repro(project, "relations-report", force=True, single_item=True)  # copying undid the links
    before = cached(project)
    set_params(project, {"relations.models.pare.train.seed": 1})
    repro(project, "relations-train@pare")
    assert cached(project).items() > before.items()


def test_a_new_threshold_reaches_the_model_with_no_training(project, monkeypatch):
    set_params(project, {"relations.models.pare.threshold": 0.01})
    with monkeypatch.context() as patch:
        patch.setattr("factloom.relations.task.train", None)
        repro(project, "relations-register@pare")
    assert factloom.load("models:/pare/2").settings.threshold == 0.01
    trained = []
    monkeypatch.setattr("factloom.relations.task.train", lambda job, *_: trained.append(job.name))
    repro(project, "relations-train@pare", force=True, single_item=True)
    assert trained == ["pare"]


def test_other_test_data_trains_nothing(project):
    write_json_lines(project / "data/facts/test.jsonl", relation_rows(16, 2000))
    ran = repro(project, "relations-evaluate@pare").ran
    assert "relations-evaluate@pare" in ran
    assert "relations-train@pare" not in ran


def test_metrics_and_curves_appear_in_dvc(project):
    with Repo() as repo:
        metrics = repo.metrics.show()[""]["data"]
        plots = repo.plots.show()["workspace"]["sources"]["data"]
    assert 0 < metrics["results/esci/metrics.json"]["data"]["test"]["conll_f1"] <= 1
    assert plots["results/pare/pr_curve.json"]["data"][-1]["recall"] == 1
    assert plots["results/esci/pr_curve.json"]["data"][-1]["recall"] == 1


def test_an_experiment_is_logged_and_never_promoted(project):
    from factloom.project import Project
    from factloom.registry.connection import connected

    subprocess.run(["git", "config", "user.name", "test"], check=True)
    subprocess.run(["git", "config", "user.email", "test@localhost"], check=True)
    ran = repro(project, experiment=["relations.models.pare.train.epochs=2"]).ran
    assert "relations-report" in ran
    assert aliases() == {1: ["champion"]}
    with connected(Project(project)) as client:
        (run,) = client.search_runs(["1"], "tags.`factloom.experiment` = 'true'")
    assert run.data.params["train.epochs"] == "2"


def test_a_queued_experiment_reads_the_data_that_git_ignores(project):
    subprocess.run(["git", "config", "user.name", "test"], check=True)
    subprocess.run(["git", "config", "user.email", "test@localhost"], check=True)
    subprocess.run("git add -A && git commit -qm Run", shell=True, check=True)
    with (project / "data/facts/train.jsonl").open("a") as data:
        data.write(json.dumps(relation_rows(1, 900)[0]) + "\n")
    done = process("dvc", "exp", "run", "--temp", "-n", "more", "relations-fetch@facts")
    assert done.status == 0, done.err
    with DVCFileSystem(rev="more").open("outputs/raw/relations/facts/train.jsonl") as fetched:
        assert fetched.read() == (project / "data/facts/train.jsonl").read_bytes()


def test_a_clone_keeps_the_champions_and_promotes_no_rejected_model(project, tmp_path, monkeypatch):
    good = read_values(project / "params.yaml")["relations"]["models"]["pare"] | {"train": GOOD}
    set_params(project, {"relations.models.good": good})
    repro(project, "relations-register@good")
    set_params(project, GOOD_TRAINING | {"promotion.mode": "manual"})
    repro(project)
    assert aliases("pare") == {1: ["champion"], 2: ["challenger"]}
    with Repo() as repo, repo.config.edit() as config:
        config["core"]["remote"] = "store"
        config["remote"]["store"] = {"url": str(tmp_path / "remote")}
    with Repo() as repo:
        repo.push()
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@localhost"]
    clone = tmp_path / "clone"
    for command in (["add", "-A"], ["commit", "-qm", "Run"], ["clone", "-q", project, clone]):
        subprocess.run([*git, *command], check=True)
    monkeypatch.chdir(clone)
    with Repo() as repo:
        repo.pull()
    raw = "outputs/raw/relations/facts/train.jsonl"
    assert (clone / raw).read_bytes() == (project / raw).read_bytes()
    done = repro(clone)
    assert not [stage for stage in done.ran if "train" in stage]
    assert (aliases("pare"), aliases("good")) == ({1: ["challenger"]}, {1: ["champion"]})
    assert "not the project's champion" in done.err


def test_a_moved_project_loads_its_champion_in_a_new_process(project, tmp_path, monkeypatch):
    rows = relation_rows(3, 5000)
    write_json_lines(tmp_path / "rows.jsonl", rows)
    expected = factloom.load("models:/pare@champion").predict(rows)
    moved = project.rename(tmp_path / "moved 100% é")
    monkeypatch.chdir(moved)
    arguments = ("models:/pare@champion", tmp_path / "rows.jsonl", "-o", "out.jsonl")
    done = process("factloom", "relations", "predict", *arguments, cwd=moved)
    assert done.status == 0, done.err
    assert [json.loads(line) for line in Path("out.jsonl").read_text().splitlines()] == expected
    set_params(moved, {"relations.models.pare.train.seed": 1})
    repro(moved)
    assert len(aliases()) == 2
    assert not project.exists()
    # MLflow's tables are not public, so look in all of them for a path that was missed.
    with closing(sqlite3.connect(moved / ".factloom/mlflow/mlflow.db")) as database:
        assert [row for row in database.iterdump() if project.as_uri() in row] == []


def test_the_checkout_is_a_sample_project(tmp_path):
    assert cli("init", tmp_path / "p").status == 0
    for name in ("params.yaml", "dvc.yaml", ".dvcignore", ".dvc/.gitignore", "stages/train.py"):
        assert (tmp_path / "p" / name).read_text() == (CHECKOUT / name).read_text()


def test_init_leads_the_articles_preset_into_the_tutorial(tmp_path):
    command = cli("init", tmp_path / "p", "--preset", "articles").out.partition(" && ")[2]
    tutorial = (CHECKOUT / "docs/tutorial.md").read_text(encoding="utf-8")
    assert command.splitlines()[0] == re.findall("^factloom .*", tutorial, re.MULTILINE)[1]


def test_init_refuses_a_folder_in_use_and_an_unknown_preset(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    assert cli("init", tmp_path).status == 2
    assert "Did you mean 'paper'?" in cli("init", tmp_path / "p", "--preset", "papers").err
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]
