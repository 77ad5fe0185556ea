"""The choice of device and precision, with torch's answers about the hardware made up."""

from datetime import timedelta
from pathlib import Path
from unittest import mock

import pytest
import torch

import factloom
from factloom.datasets.records import Article
from factloom.events.tools import Tools
from factloom.files import write_json_lines
from factloom.learning import runtime, trainer
from factloom.settings.training import TrainSettings
from tests.encoders import sample_rows
from tests.projects import cli, settings

STORED = Path(__file__).parents[1] / "formats/3/names"


@pytest.fixture
def gpus(monkeypatch):
    def pretend(count, usable):
        monkeypatch.setattr(torch.cuda, "device_count", lambda: count)
        monkeypatch.setattr(torch.cuda, "is_available", lambda: usable)
        monkeypatch.setattr(runtime, "_run_a_kernel", lambda: None)

    runtime._say_once.cache_clear()
    return pretend


def test_more_processes_than_gpus_are_refused_before_any_starts(gpus, tmp_path):
    gpus(2, True)
    with mock.patch("os.execv") as start:
        refused = cli("relations", "train", "x", "-o", tmp_path, *settings(train__processes=3))
    assert (refused.status, start.called, "this machine has 2" in refused.err) == (2, False, True)


@pytest.mark.parametrize(
    ("cuda", "count", "reason"),
    [("13.0", 1, "cannot run this torch's CUDA 13.0"), (None, 0, "built for CPUs")],
)
def test_a_gpu_that_torch_cannot_use_is_pointed_out(
    gpus, cuda, count, reason, monkeypatch, tmp_path, capsys
):
    gpus(count, False)
    monkeypatch.setattr(torch.version, "cuda", cuda)
    monkeypatch.setattr(runtime, "_FIRST_GPU", tmp_path)
    runtime.choose_runtime("cpu")
    assert not capsys.readouterr().err
    assert [runtime.choose_runtime().device.type for _ in range(2)] == ["cpu"] * 2
    assert capsys.readouterr().err.count(reason) == 1
    with pytest.raises(factloom.InputError, match=reason):
        runtime.choose_runtime("cuda")


def test_a_card_that_torch_has_no_kernels_for_leaves_the_work_to_the_cpu(gpus, monkeypatch, capsys):
    gpus(1, True)
    reason = "no kernel image is available for execution on the device"
    fault = RuntimeError(f"CUDA error: {reason}\nCompile with ...")
    monkeypatch.setattr(runtime, "_run_a_kernel", mock.Mock(side_effect=fault))
    assert factloom.load(STORED).predict(sample_rows("sample_en", "train")[:1])
    assert reason in capsys.readouterr().err
    with pytest.raises(factloom.InputError, match=reason):
        factloom.load(STORED, device="cuda")


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (torch.OutOfMemoryError("CUDA out of memory."), "^out of memory loading the model"),
        (RuntimeError("CUDA error: out of memory"), "^out of memory loading the model"),
        (RuntimeError("CUDA error: unspecified launch failure"), "^CUDA error: unspecified"),
    ],
)
def test_a_fault_of_the_device_in_loading_is_not_called_damage(fault, message):
    failing = mock.patch.object(torch.nn.Module, "to", side_effect=fault)
    with failing, pytest.raises(RuntimeError, match=message):
        factloom.load(STORED)


def test_training_names_its_device_and_its_processes_wait_for_each_other(capsys):
    spy = mock.patch.object(trainer, "Accelerator", wraps=trainer.Accelerator)
    with spy as made, trainer.training(TrainSettings(device="cpu")):
        assert "Training on cpu in fp32." in capsys.readouterr().err
    assert made.call_args.kwargs["kwargs_handlers"][1].to_kwargs() == {"timeout": timedelta(days=1)}


def test_the_tagger_and_the_translator_stay_on_the_cpu_when_asked_or_the_card_cannot_run(
    gpus, encoder, translator, taggers, tmp_path, monkeypatch
):
    write_json_lines(rows := tmp_path / "rows.jsonl", sample_rows("sample_events", "train")[:4])
    options = settings(
        encoder=encoder, similarities="basic", taggers=taggers, translate={"model": translator}
    )
    assert cli("events", "train", rows, "--val", rows, "-o", tmp_path / "m", *options).status == 0
    model = factloom.load(tmp_path / "m", device="cpu")
    gpus(1, True)  # so that moving anything to the GPU fails
    article = {"id": 1, "sentences": ["Mira llegó .", "Se fue ."], "language": "es"}
    (record,) = model.predict([article])
    assert sorted(n for cluster in record["pred_clusters"] for n in cluster) == [1, 2]
    monkeypatch.setattr(runtime, "_run_a_kernel", mock.Mock(side_effect=RuntimeError("no kernel")))
    tools = Tools.for_training(model.settings)
    (tagged,) = tools.analyses(tools.readable([Article(1, (1,), ("Se fue .",), language="es")]))
    assert tagged[0].words


@pytest.mark.parametrize(
    ("has_bf16", "chosen", "precision"),
    [
        (True, {}, "bf16"),
        (False, {}, "fp32"),
        (True, {"precision": "fp32"}, "fp32"),
        (True, {"nodes": 2, "rendezvous": "localhost:1"}, "fp32"),
    ],
)
def test_a_cpu_that_has_bf16_trains_in_it_and_predicts_in_fp32(
    has_bf16, chosen, precision, monkeypatch
):
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: "AVX512")
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": has_bf16})
    wanted = TrainSettings(device="cpu", **chosen)
    accelerator = mock.MagicMock(num_processes=wanted.nodes, device=torch.device("cpu"))
    monkeypatch.setattr(trainer, "Accelerator", lambda **_: accelerator)
    with trainer.training(wanted) as running:
        assert running.runtime.precision == precision
    assert runtime.runtime_for(wanted).precision == "fp32"
