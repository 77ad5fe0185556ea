import platform
import shutil
from pathlib import Path

import pytest
import torch
from torch import nn

from factloom.files import read_json, write_json
from factloom.learning.quantised import quantise
from factloom.registry.loading import load_predictor

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="int8 needs x86-64")

STORED = Path(__file__).parents[1] / "formats/5"


@torch.no_grad()
def relative_error(layer, rows):
    exact = layer(rows)
    quantise(layer, lambda: layer(rows[:4]))
    return float((layer(rows) - exact).norm() / (exact - exact.mean(0)).norm())


def test_a_few_large_channels_do_not_blur_the_others():
    torch.manual_seed(0)
    rows = torch.randn(50, 256)
    rows[:, [7, 77]] += 100
    assert 0 < relative_error(nn.Sequential(nn.Linear(256, 64)), rows) < 0.02


def test_the_largest_weights_and_inputs_do_not_overflow():
    layer = nn.Sequential(nn.Linear(256, 64))
    nn.init.ones_(layer[0].weight)
    rows = torch.ones(50, 256) * torch.linspace(-1, 1, 50)[:, None]
    assert relative_error(layer, rows) < 0.02


def test_auto_means_int8_only_where_the_card_allows_it(tmp_path):
    folder = shutil.copytree(STORED / "full", tmp_path / "model")
    rows = read_json(STORED / "full.json")["rows"]

    def predicted(precision):
        return load_predictor(str(folder), "cpu", precision).predict(rows)

    assert predicted("auto") == predicted("fp32") != predicted("int8")
    write_json(folder / "model.json", read_json(folder / "model.json") | {"int8": True})
    assert predicted("auto") == predicted("int8") != predicted("fp32")
