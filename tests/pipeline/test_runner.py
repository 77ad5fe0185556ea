"""The runner behind `factloom run` and the flow, on stages that cost nothing."""

import shutil
import signal
import subprocess
import sys

import psutil
import pytest
from dvc.repo import Repo

from factloom.environment import for_children
from factloom.errors import InputError, TransientError
from factloom.pipeline import dvc
from factloom.pipeline.command import Progress
from factloom.pipeline.graph import Stage
from factloom.pipeline.orchestration import open_run
from tests.flows.harness import eventually, exits_with, is_alive, toy_project
from tests.projects import cli, set_params


def stage(command, needs=(), makes=None):
    return {"cmd": command, "deps": list(needs), "outs": [{makes: {"cache": False}}] * bool(makes)}


@pytest.mark.parametrize("blow", [signal.SIGTERM, signal.SIGKILL])
def test_a_killed_run_takes_its_stage_along_and_the_next_waits(blow, tmp_path, monkeypatch):
    # Silent, since a shell that writes to the killed run's pipe would end at once.
    slow_to_stop = "exec 2>&-; trap 'sleep 5; touch stopped; exit' TERM; echo $$ > p; mv p pid"
    command = f"test -e pid && exec test -e stopped; {slow_to_stop}; while :; do sleep 1; done"
    stages = {"long": stage(command)}
    monkeypatch.chdir(root := toy_project(tmp_path / "p", stages))
    with subprocess.Popen([sys.executable, "-m", "factloom", "run"], env=for_children()) as first:
        try:
            eventually((root / "pid").exists, patience=120)
            training = psutil.Process(int((root / "pid").read_text()))
        finally:
            first.send_signal(blow)
    second = cli("run")
    assert second.status == 0, second.err
    assert not is_alive(training)


@pytest.mark.parametrize("status", [2, 75])
def test_a_flow_goes_on_without_an_optional_dataset(status, tmp_path, monkeypatch):
    fetch = f"test ${{item}} = gone && {{ {exits_with(status)}; }}; touch ${{item}}"
    each = {"foreach": ["facts", "gone"]}
    stages = {
        "relations-fetch": each | {"do": stage(fetch, makes="${item}")},
        "relations-validate": each | {"do": stage("touch ${item}.ok", ["${item}"], "${item}.ok")},
        "relations-report": stage("touch report"),
    }
    monkeypatch.chdir(root := toy_project(tmp_path / "p", stages))
    gone = {"folder": "data/gone", "train": "x", "optional": True}
    set_params(root, {"relations.datasets.gone": gone, "flows.retries": 1})
    with open_run(None, None, {}, False, print) as run:
        if status == 75:  # the flow's retry comes first
            with pytest.raises(TransientError):
                run.bring_up_to_date(next(s for s in run.stages if s.key == "gone"), print)
        ran = {each.name: run.bring_up_to_date(each, print) for each in run.stages}
    assert ran == {name: not name.endswith("gone") for name in ran}
    assert [path.name for path in root.glob("*.ok")] == ["facts.ok"]


def test_a_dataset_that_is_not_optional_stops_the_run(tmp_path, monkeypatch):
    fetch = {"foreach": ["facts"], "do": stage(f"echo 'error: no file.'; {exits_with(2)}")}
    monkeypatch.chdir(toy_project(tmp_path / "p", {"relations-fetch": fetch}))
    with open_run(None, None, {}, False, print) as run, pytest.raises(InputError, match="no file"):
        run.bring_up_to_date(run.stages[0], print)


@pytest.mark.skipif(not dvc._can_fork(), reason="each stage starts by itself here")
def test_stages_share_their_imports_unless_one_sets_a_variable(tmp_path, monkeypatch):
    stages = {
        "a": stage("python -m stages.fetch one > a", makes="a"),
        "b": stage("OWN=1 python -m stages.fetch two > b", ["a"], "b"),
        "c": stage("python -m stages.fetch fail", ["b"]),
    }
    monkeypatch.chdir(root := toy_project(tmp_path / "p", stages))
    (root / "stages/__init__.py").write_text("")
    (root / "stages/fetch.py").write_text(
        "import os, sys\n"
        "print(sys.argv[1], os.environ['DVC_STAGE'], 'factloom' in sys.modules)\n"
        "assert sys.argv[1] != 'fail', 'it broke'\n"
    )
    done = cli("run")
    assert [(root / name).read_text() for name in "ab"] == ["one a True\n", "two b False\n"]
    assert (done.status, done.err.count("it broke"), done.err.count("run.log")) == (1, 2, 2)


def test_a_stages_log_has_its_own_lines_and_none_of_dvcs_advice(tmp_path, monkeypatch):
    monkeypatch.chdir(toy_project(tmp_path / "p", {"one": stage("echo mine | tee a", makes="a")}))
    said = []
    with open_run(None, None, {}, False, print) as run:
        run.bring_up_to_date(run.stages[0], said.append)
    assert said == ["Running stage 'one':", "> echo mine | tee a", "mine"]


def test_only_working_stages_and_warnings_are_shown(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("factloom.pipeline.command._SECONDS_BETWEEN_LINES", 0)
    lines = [
        *(
            "Running stage 'idle':",
            "Nothing.",
            "Running stage 'train':",
            "> python -m stages.train",
        ),
        *(
            "epoch 1/3: 10/40 steps [00:20<01:00]",
            "warning: mind.",
            "Stage 'other' didn't change, skipping",
        ),
        *("error: shown by whoever catches it.", "More of that."),
    ]
    with (tmp_path / "log").open("w") as log:
        progress = Progress(log)
        progress.expect([Stage("fetch", kind="fetch"), Stage("train", kind="train")])
        for line in lines:
            progress(line)
    shown = ["[2/2] train", "  epoch 1/3: 10/40 steps, 01:00 left", "  warning: mind."]
    assert capsys.readouterr().err.splitlines() == shown
    assert (tmp_path / "log").read_text().splitlines() == lines


def test_pull_brings_new_articles_and_keeps_those_added_here(tmp_path, monkeypatch):
    monkeypatch.chdir(root := toy_project(tmp_path / "p", {"count": stage("true", ["data/news"])}))
    (news := root / "data/news").mkdir(parents=True)
    for name in ("old", "theirs"):
        (news / f"{name}.txt").write_text(name)
    with Repo() as repo, repo.config.edit() as config:
        config["core"]["remote"] = "store"
        config["remote"]["store"] = {"url": str(tmp_path / "remote")}
    with Repo() as repo:
        repo.add("data/news")
        repo.push()
    shutil.rmtree(root / ".dvc/cache")
    (news / "theirs.txt").unlink()
    (news / "mine.txt").write_text("mine")
    said = []
    with open_run(None, None, {}, True, print) as run:
        run.transfer("pull", said.append)
    assert sorted(path.read_text() for path in news.iterdir()) == ["mine", "old", "theirs"]
    assert "--force" not in "".join(said)
