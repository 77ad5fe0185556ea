"""These need no DVC, MLflow, Prefect or Arrow, so they run on a bare GPU host."""

import numpy as np
import pytest
import torch

from factloom.errors import RunError
from factloom.events.predictor import EventPredictor
from factloom.learning.runtime import choose_runtime
from factloom.relations.predictor import RelationPredictor, model_class
from tests.learning.test_loop import TASKS, killed_at, prepared, train

pytestmark = pytest.mark.skipif(
    not torch.cuda.is_available(), reason="needs CUDA, and `pytest tests/gpu` alone"
)


@pytest.fixture(autouse=True)
def _fresh_accelerate():
    """Accelerate keeps one device and precision for the life of a process."""
    from accelerate.state import AcceleratorState

    AcceleratorState._reset_state(reset_partial_state=True)
    yield
    AcceleratorState._reset_state(reset_partial_state=True)


def scores(task, folder, data, device, precision):
    runtime = choose_runtime(device, precision)
    if task == "relations":
        return RelationPredictor.load(folder, runtime).score_bags(data).values
    return EventPredictor.load(folder, runtime).score(data.articles)


@pytest.mark.parametrize("precision", ["auto", "fp16", "fp32"])
@pytest.mark.parametrize("task", TASKS)
def test_a_model_learns_on_cuda_and_predicts_alike_on_a_cpu(task, precision, encoder, tmp_path):
    rates = {"learning_rate": 3e-3, "head_learning_rate": 1e-2 if task == "relations" else 2e-3}
    folder = tmp_path / "m"
    _, history = train(
        task, encoder, folder, device="cuda", precision=precision, epochs=30, **rates
    )
    assert max(entry["validation"] for entry in history) > 0.9
    data = prepared(task, encoder)[1]
    on_cpu = scores(task, folder, data, "cpu", "fp32")
    np.testing.assert_allclose(scores(task, folder, data, "cuda", "fp32"), on_cpu, atol=2e-3)
    assert np.abs(scores(task, folder, data, "cuda", "auto") - on_cpu).mean() < 0.02


def test_training_resumes_on_cuda(encoder, tmp_path, monkeypatch, capsys):
    settings = {"device": "cuda", "precision": "fp16", "epochs": 2, "checkpoint_seconds": 0}
    killed_at(4, monkeypatch)
    with pytest.raises(KeyboardInterrupt):
        train("relations", encoder, tmp_path / "m", **settings)
    assert len(train("relations", encoder, tmp_path / "m", **settings)[1]) == 2
    assert "from the checkpoint at step 4" in capsys.readouterr().err


def test_a_full_gpu_names_the_setting():
    with pytest.raises(RunError, match="batch_tokens"):  # noqa: SIM117
        with choose_runtime("cuda").explaining_memory("train.batch_tokens"):
            torch.empty(2**45, dtype=torch.uint8, device="cuda")


@pytest.mark.parametrize("architecture", ["one", "mnre", "cil"])
def test_a_rival_trains_on_cuda_and_predicts_alike_on_a_cpu(architecture, encoder, tmp_path):
    _, data, vocabulary, settings = prepared("relations", encoder, device="cuda", epochs=2)
    chosen = settings.model_copy(update={"architecture": architecture})
    model_class(chosen).fit(data, data, vocabulary, chosen, tmp_path / "m")
    on_cuda, on_cpu = (
        scores("relations", tmp_path / "m", data, d, "fp32") for d in ("cuda", "cpu")
    )
    np.testing.assert_allclose(on_cuda, on_cpu, atol=2e-3)
