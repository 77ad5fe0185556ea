"""What a bag model has before its first step of training."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

import factloom
from factloom import starters
from factloom.datasets.readers.relations import examples_from
from factloom.learning.restoring import restore_encoder
from factloom.learning.runtime import choose_runtime
from factloom.relations.predictor import model_class
from factloom.relations.training import train_on
from factloom.settings.relations import RelationSettings
from factloom.settings.section import parse
from tests.projects import relation_rows

FORMATS = Path(__file__).parents[1] / "formats"
ROWS = list(examples_from(relation_rows(192), labelled=True))


def untrained(**chosen):
    torch.manual_seed(0)
    settings = parse(RelationSettings, {"max_length": 32} | chosen, "settings")
    kind, labels = model_class(settings), sorted({row.relations[0] for row in ROWS})
    vocabulary = kind.starting_vocabulary(settings)
    return kind.untrained(vocabulary, labels, settings, choose_runtime("cpu"))


@pytest.mark.parametrize("architecture", ["pare", "att"])
def test_the_head_is_fitted_on_one_reading_by_the_frozen_encoder(encoder, architecture):
    model = untrained(encoder=encoder, architecture=architecture)
    bags, reader = model.gather(ROWS), model.network.encoder
    plan, before = model.plan(bags, bags), nn.utils.parameters_to_vector(reader.parameters())
    unfitted, read = plan.validate(), []
    hook = reader.register_forward_pre_hook(lambda _, given: read.extend(given[0]))
    model.prime(plan, bags, np.random.default_rng(0))
    hook.remove()
    assert len(read) == len(bags)
    assert model.network.encoder is reader
    assert torch.equal(before, nn.utils.parameters_to_vector(reader.parameters()))
    assert plan.validate() > unfitted + 0.1


def test_the_starters_encoder_is_its_stock_one_with_its_changes(monkeypatch, tmp_path):
    compact = shutil.copytree(FORMATS / "4/compact", tmp_path / "encoder")
    monkeypatch.setattr(starters, "ENCODER", compact)
    monkeypatch.chdir(FORMATS)  # where its stock encoder is found
    ours, theirs = untrained(max_length=16).network.encoder, factloom.load(compact).network.encoder
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())


@pytest.mark.usefixtures("_miniature_starters")
def test_the_multilingual_starters_encoder_is_that_of_its_relation_model():
    folder = starters.starter_folders("relations")[1]
    ours = untrained(encoder="multilingual_starter").network.encoder
    theirs = restore_encoder(folder, choose_runtime("cpu").for_training())
    torch.testing.assert_close(ours._layers().state_dict(), theirs._layers().state_dict())
    assert starters.files_of("multilingual_starter") == [folder]


def test_the_lowest_layers_are_all_that_is_trained_and_saved(encoder, tmp_path):
    chosen = RelationSettings(encoder=encoder, encoder_layers=1, train={"epochs": 1})
    train_on(ROWS, ROWS, chosen, tmp_path / "m")
    assert len(factloom.load(tmp_path / "m").network.encoder.transformer.encoder.layer) == 1


def test_frozen_layers_drop_nothing(encoder):
    reader = untrained(encoder=encoder).network.encoder
    reader.train_only_top(1)
    dropping = [n for n, m in reader.named_modules() if isinstance(m, nn.Dropout) and m.p]
    assert {name.split(".")[3] for name in dropping} == {"1"}


def test_more_layers_than_the_encoder_has_are_refused(encoder):
    with pytest.raises(factloom.InputError, match=r"encoder_layers is 3, but .* only 2"):
        untrained(encoder=encoder, encoder_layers=3)
