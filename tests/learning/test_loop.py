import dataclasses
import json

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from factloom.datasets.readers.events import articles_from
from factloom.datasets.readers.relations import examples_from
from factloom.errors import InputError, RunError
from factloom.events import pairs
from factloom.events import training as esci
from factloom.events.models.esci import Esci
from factloom.events.tools import Tools
from factloom.learning import saved
from factloom.learning.loop import fit
from factloom.learning.optimisation import Stepper, learning_rate_factor
from factloom.learning.runtime import choose_runtime
from factloom.learning.trainer import training
from factloom.learning.vocabulary import Vocabulary
from factloom.relations import bags
from factloom.relations.models.bag_model import label_list
from factloom.relations.models.pare import Pare
from factloom.settings.events import EventSettings
from factloom.settings.relations import RelationSettings
from factloom.settings.training import TrainSettings
from tests import encoders
from tests.encoders import sample_rows

TASKS = ["relations", "events"]


def prepared(task, encoder, **train):
    """(the task's training function, data, vocabulary, settings)"""
    vocabulary = Vocabulary.of_encoder(encoder)
    train = TrainSettings(**{"device": "cpu", "learning_rate": 1e-3, "batch_size": 8} | train)
    if task == "relations":
        rows = examples_from(sample_rows("sample_en", "train")[:40], labelled=True)
        settings = RelationSettings(encoder=encoder, train=train)
        return Pare.fit, bags.gather(rows, vocabulary), vocabulary, settings
    rows = articles_from(sample_rows("sample_events", "train")[:5], labelled=True)
    settings = EventSettings(encoder=encoder, architecture="esci", train=train)
    return esci.train, pairs.gather(rows, vocabulary), vocabulary, settings


def untrained(task, encoder, trainer):
    """A network with no dropout, whose head passes a gradient on to the encoder."""
    _, data, vocabulary, settings = prepared(task, encoder)
    if task == "relations":
        model = Pare.untrained(vocabulary, label_list(data), settings, trainer.runtime)
        model.network.head.names[0].p = 0
        for weight in model.network.head.parameters():
            torch.nn.init.normal_(weight, std=0.1)
    else:
        model = Esci(vocabulary, settings, trainer.runtime, Tools.for_training(settings))
        model.start(data)
        model.network.head.dropout.p = 0
    return model.network, model.plan(data, data)


def train(task, encoder, out, **settings):
    run, data, vocabulary, settings = prepared(task, encoder, **settings)
    run(data, data, vocabulary, settings, out)
    return saved.fingerprint(out), saved.read_card(out)["history"]


@pytest.mark.parametrize("task", TASKS)
def test_every_weight_gets_a_gradient_whatever_the_token_budget(task, tmp_path):
    encoder = encoders.make(tmp_path, "bert", dropout=0.0)
    gradients = []
    for budget in (1, 100_000):
        with training(TrainSettings(device="cpu")) as trainer:
            network, plan = untrained(task, encoder, trainer)
            rng = np.random.default_rng(0)
            stepper = Stepper(network, plan.loss, trainer.settings, trainer.accelerator, budget)
            stepper.accumulate([plan.example(index, rng) for index in range(7)])
            gradients.append({name: p.grad for name, p in network.named_parameters()})
    assert all(gradient.any() for gradient in gradients[0].values())
    torch.testing.assert_close(*gradients, atol=1e-5, rtol=1e-3)


@pytest.mark.parametrize("task", TASKS)
def test_a_model_memorises_a_tiny_set(task, encoder, tmp_path):
    rates = {"learning_rate": 3e-3, "head_learning_rate": 1e-2 if task == "relations" else 2e-3}
    _, history = train(task, encoder, tmp_path / "m", epochs=30, **rates)
    assert history[0]["validation"] < 0.9 < max(entry["validation"] for entry in history)


@pytest.mark.parametrize("task", TASKS)
def test_the_seed_decides_the_weights(task, encoder, tmp_path):
    first, again, other = (
        train(task, encoder, tmp_path / "m", epochs=1, seed=seed) for seed in (0, 0, 1)
    )
    assert first == again
    assert first[0] != other[0]


def test_the_best_epoch_is_kept(encoder, tmp_path):
    settings = TrainSettings(device="cpu", epochs=3)
    with training(settings) as trainer:
        network, plan = untrained("relations", encoder, trainer)
        scores, queries = iter([0.2, 0.9, 0.5]), []

        def validate():
            queries.append(network.head.queries.detach().clone())
            return next(scores)

        plan = dataclasses.replace(plan, validate=validate)
        fit(network, plan, settings, trainer.runtime, trainer.accelerator, tmp_path / "c")
    assert [torch.equal(network.head.queries, kept) for kept in queries] == [False, True, False]


def killed_at(step, monkeypatch):
    real, calls = Stepper.step, iter(range(1000))

    def dying(self, *arguments):
        if next(calls) == step:
            raise KeyboardInterrupt
        return real(self, *arguments)

    monkeypatch.setattr(Stepper, "step", dying)
    return calls


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("step", [1, 4, 7])
def test_a_killed_run_ends_with_the_weights_of_an_unbroken_one(
    task, step, encoder, tmp_path, monkeypatch, capsys
):
    settings = {"epochs": 3, "checkpoint_seconds": 0}
    unbroken = train(task, encoder, tmp_path / "unbroken", **settings)
    killed_at(step, monkeypatch)
    with pytest.raises(KeyboardInterrupt):
        train(task, encoder, tmp_path / "m", **settings)
    assert train(task, encoder, tmp_path / "m", **settings) == unbroken
    assert f"from the checkpoint at step {step}" in capsys.readouterr().err
    assert sorted(path.name for path in tmp_path.iterdir()) == ["m", "unbroken"]


@pytest.mark.parametrize("change", ["settings", "data"])
def test_a_checkpoint_of_another_run_is_not_resumed(change, encoder, tmp_path, monkeypatch, capsys):
    killed_at(2, monkeypatch)
    with pytest.raises(KeyboardInterrupt):
        train("relations", encoder, tmp_path / "m", epochs=1, checkpoint_seconds=0)
    rate = 2e-3 if change == "settings" else 1e-3
    _, data, vocabulary, settings = prepared("relations", encoder, epochs=1, learning_rate=rate)
    if change == "data":
        data.labels.reverse()
    for name in ("m", "fresh"):
        Pare.fit(data, data, vocabulary, settings, tmp_path / name)
    assert "starts afresh" in capsys.readouterr().err
    assert saved.fingerprint(tmp_path / "m") == saved.fingerprint(tmp_path / "fresh")


def test_the_rate_rises_and_then_falls_linearly():
    shares = [learning_rate_factor(step, 6, TrainSettings(warmup_share=1 / 3)) for step in range(6)]
    assert shares == [0.5, 1, 1, 0.75, 0.5, 0.25]
    assert learning_rate_factor(0, 100, TrainSettings(warmup_examples=64, batch_size=16)) == 0.25
    assert learning_rate_factor(0, 100, TrainSettings(warmup_share=0)) == 1


def test_cuda_with_no_gpu_is_an_error(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(InputError, match="no CUDA device"):
        choose_runtime("cuda")


def test_running_out_of_memory_names_the_setting(encoder, tmp_path, monkeypatch):
    monkeypatch.setattr(Stepper, "accumulate", lambda *_: torch.empty(2**60, dtype=torch.uint8))
    with pytest.raises(RunError, match=r"Lower train\.batch_tokens \(now 2048\)"):
        train("relations", encoder, tmp_path / "m")


def test_a_model_of_a_later_format_is_refused(encoder, tmp_path):
    train("events", encoder, tmp_path / "m", epochs=1)
    (tmp_path / "m/model.json").write_text(json.dumps({"format_version": saved.FORMAT_VERSION + 1}))
    with pytest.raises(InputError, match="Upgrade factloom"):
        saved.read_card(tmp_path / "m")


def test_top_layers_leaves_the_rest_of_the_encoder_as_it_was(encoder, tmp_path):
    train("relations", encoder, tmp_path / "m", epochs=1, top_layers=1)
    before = load_file(f"{encoder}/model.safetensors")
    after = load_file(tmp_path / "m/encoder/model.safetensors")
    changed = {name for name, weight in after.items() if not weight.equal(before[name])}
    assert {name[:15] for name in changed} == {"encoder.layer.1"}
