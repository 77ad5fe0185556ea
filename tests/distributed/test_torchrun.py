import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from factloom.environment import for_children
from factloom.errors import RunError
from factloom.learning import saved
from factloom.learning.trainer import training
from factloom.settings.training import TrainSettings
from tests import encoders
from tests.distributed import loopback, worker
from tests.projects import repro, set_params


def run(command, cwd):
    options = {"env": for_children(), "capture_output": True, "text": True, "timeout": 600}
    done = subprocess.run(list(map(str, command)), cwd=cwd, **options)
    assert done.returncode == 0, done.stderr


def test_two_processes_give_the_results_of_one_and_listen_on_loopback(tmp_path):
    encoder = encoders.make(tmp_path / "encoder", "bert", dropout=0.0)
    worker.measure(encoder, tmp_path / "one")
    run(
        [sys.executable, "-m", worker.__name__, encoder, tmp_path / "two"],
        Path(__file__).parents[2],
    )
    one, *two = (dict(np.load(tmp_path / f"{name}.npz")) for name in ("one0", "two0", "two1"))
    assert sorted([*two[0].pop("read"), *two[1].pop("read")]) == list(one.pop("read"))
    del one["hosts"]
    for process in two:
        assert set(process["hosts"]) == {"127.0.0.1"}
        for name, expected in one.items():
            np.testing.assert_allclose(process[name], expected, atol=1e-5, err_msg=name)


@pytest.mark.parametrize(
    "spread",
    [
        {"processes": 2},
        pytest.param({"nodes": 2, "rendezvous": "127.0.0.1:29400"}, marks=pytest.mark.servers),
    ],
)
def test_params_choose_data_parallel_training(project, tmp_path, spread):
    if "nodes" in spread and not loopback.is_available():
        pytest.skip("needs network namespaces")
    encoder = encoders.make(tmp_path / "encoder", "bert", dropout=0.0)
    key = "relations.models.pare"
    set_params(project, {f"{key}.encoder": encoder, f"{key}.train.learning_rate": 1e-3})
    repro(project, "relations-train@pare")
    alone = saved.read_card(project / "outputs/models/pare")
    set_params(project, {f"{key}.train.{name}": value for name, value in spread.items()})
    node = shlex.join([sys.executable, "-m", "stages.train", "relations", "pare"])
    if "nodes" in spread:
        run([*loopback.PREFIX, "sh", "-c", f"{node} & {node} && wait $!"], project)
    else:
        run(["sh", "-c", node], project)
    together = saved.read_card(project / "outputs/models/pare")
    assert spread.items() <= together["settings"]["train"].items()
    assert together["history"][0] == pytest.approx(alone["history"][0], abs=1e-3)


def test_too_few_processes_are_noticed():
    with pytest.raises(RunError, match="2 processes, but 1"), training(TrainSettings(processes=2)):
        pass
