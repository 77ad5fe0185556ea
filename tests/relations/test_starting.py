"""What a bag model has before its first step of training."""

from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

import factloom
from factloom.corpus.readers.mentions import mentions_from
from factloom.learning.runtime import choose_runtime
from factloom.relations.predictor import model_class
from factloom.relations.training import encoder_source, train_on
from factloom.settings.relations import RelationSettings
from factloom.settings.section import parse
from tests.projects import relation_rows

FORMATS = Path(__file__).parents[1] / "formats"
PARENT = str(FORMATS / "3/names")
ROWS = list(mentions_from(relation_rows(48), labelled=True))


def untrained(**chosen):
    torch.manual_seed(0)
    settings = parse(RelationSettings, {"max_length": 32} | chosen, "settings")
    kind, labels = model_class(settings), sorted({row.relations[0] for row in ROWS})
    return kind.untrained(kind.vocabulary_for(settings), labels, settings, choose_runtime("cpu"))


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


def test_a_model_starts_from_anothers_encoder_and_tokens():
    model, parent = untrained(start_from=PARENT, encoder="absent"), factloom.load(PARENT)
    torch.testing.assert_close(
        model.network.encoder.state_dict(), parent.network.encoder.state_dict()
    )
    assert model.vocabulary.encode(["was born"]) == parent.vocabulary.encode(["was born"])


def test_the_lowest_layers_are_all_that_is_trained_and_saved(encoder, tmp_path):
    chosen = RelationSettings(encoder=encoder, encoder_layers=1, train={"epochs": 1})
    train_on(ROWS, ROWS, chosen, tmp_path / "m")
    assert len(factloom.load(tmp_path / "m").network.encoder.transformer.encoder.layer) == 1


def test_frozen_layers_drop_nothing(encoder):
    reader = untrained(encoder=encoder).network.encoder
    reader.train_only_top(1)
    dropping = [n for n, m in reader.named_modules() if isinstance(m, nn.Dropout) and m.p]
    assert {name.split(".")[3] for name in dropping} == {"1"}


@pytest.mark.parametrize(
    ("chosen", "message"),
    [
        ({"start_from": str(FORMATS / "1/events")}, "start_from: .* is no relation model"),
        ({"start_from": "absent"}, "start_from: there is no model at absent"),
        ({"start_from": PARENT, "encoder_layers": 9}, "encoder_layers is 9, but"),
        ({"architecture": "pcnn", "start_from": "starter"}, "Remove start_from"),
    ],
)
def test_a_start_that_cannot_be_made_says_why(chosen, message):
    with pytest.raises(factloom.InputError, match=message):
        untrained(**chosen)


def test_the_stages_of_an_old_project_do_not_tokenise_for_the_wrong_encoder():
    with pytest.raises(factloom.InputError, match="factloom upgrade"):
        encoder_source(RelationSettings(start_from=PARENT))
