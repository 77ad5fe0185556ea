"""SIGKILL of real stage processes, at a moment when each has work half done."""

import os
import signal
import subprocess
import sys
import time

import pytest

from factloom.environment import for_children
from factloom.files import write_json_lines
from tests import projects
from tests.projects import GOOD_TRAINING, aliases, process, relation_rows, repro, set_params

pytestmark = pytest.mark.servers

# Dies when the stage is about to put its finished work in place, or half way through training.
KILLER = """
import os, pathlib, signal, sys

def watch(event, arguments):
    if event == "os.rename" and os.environ["KILL_BEFORE"] in str(arguments[1]):
        watch.left -= 1
        if not watch.left:
            os.killpg(0, signal.SIGKILL)

watch.left = int(os.environ["KILL_AT_COUNT"])
if "DVC_STAGE" in os.environ:
    sys.addaudithook(watch)
"""
MOMENTS = [
    ("settings", ".factloom/inputs", 1),
    ("fetch", "outputs/raw/relations/facts", 1),
    ("validate", "outputs/corpus/relations/facts", 1),
    ("passages", "outputs/tokens/pare", 1),
    ("train", ".pare.checkpoint", 40),
    ("train", "outputs/models/pare", 1),
    ("evaluate", "results/pare/pr_curve.json", 1),
    ("register", "receipts/pare.json", 1),
]


def kill_while_storing_the_model(root):
    stored = root / ".factloom/mlflow/artifacts/1/models"
    before = set(stored.iterdir())
    run = subprocess.Popen(
        [sys.executable, "-m", "dvc", "repro"], cwd=root, env=for_children(), start_new_session=True
    )
    while set(stored.iterdir()) == before:
        assert run.poll() is None
        time.sleep(0.002)
    os.killpg(run.pid, signal.SIGKILL)
    run.wait()


def test_a_run_killed_in_each_stage_ends_like_an_unbroken_one(project, tmp_path, encoder):
    unbroken = projects.make(tmp_path / "unbroken", encoder)
    for root in (unbroken, project):
        write_json_lines(root / "data/facts/train.jsonl", relation_rows(64))
        set_params(root, GOOD_TRAINING | {"relations.models.pare.train.checkpoint_seconds": 0})
    repro(unbroken, "relations-evaluate@pare")

    (tmp_path / "sitecustomize.py").write_text(KILLER)
    for stage, path, count in MOMENTS:
        if stage == "register":
            assert process("dvc", "repro", "relations-evaluate@pare", cwd=project).status == 0
            kill_while_storing_the_model(project)
        moment = {"PYTHONPATH": str(tmp_path), "KILL_BEFORE": path, "KILL_AT_COUNT": str(count)}
        killed = subprocess.run(
            [sys.executable, "-m", "dvc", "repro"],
            env=for_children() | moment,
            start_new_session=True,
            capture_output=True,
            text=True,
        )
        assert killed.returncode == -signal.SIGKILL, killed.stderr
        assert f"stages.{stage}" in killed.stdout.splitlines()[-1]
        if path == "outputs/models/pare":
            assert "Continuing from the checkpoint" in killed.stderr

    assert process("dvc", "repro", cwd=project).status == 0
    for path in ("results/pare/metrics.json", "outputs/models/pare/encoder/model.safetensors"):
        assert (project / path).read_bytes() == (unbroken / path).read_bytes()
    assert aliases() == {1: [], 2: ["champion"]}
