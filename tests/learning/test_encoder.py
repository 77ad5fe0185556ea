from dataclasses import replace

import numpy as np
import pytest
import torch
from transformers import AutoModel

from factloom.errors import InputError
from factloom.learning.bare_bert import load_bare
from factloom.learning.batching import Example, by_token_budget
from factloom.learning.encoder import Encoder
from factloom.learning.optimisation import training_seen_rows
from factloom.learning.packing import drop
from factloom.learning.vocabulary import Vocabulary
from tests import encoders

CPU = torch.device("cpu")


def example(length, hidden=0):
    ids = np.random.default_rng(length).integers(10, 200, length)
    return Example(ids, np.arange(length), np.zeros(length, dtype=int), length - hidden)


@pytest.mark.parametrize(
    "kind",
    [
        "bert",
        "xlm-roberta",
        "distilbert",
        "electra",
        "albert",
        "deberta",
        "deberta-v2",
        "convbert",
        "squeezebert",
    ],
)
def test_a_batch_gives_what_transformers_gives_for_each_example_alone(kind, tmp_path):
    folder = encoders.make(tmp_path, kind, embedding_size=32, initializer_range=0.2)
    examples = [example(9, hidden=2), example(9, hidden=2), example(9), example(4), example(30, 5)]
    hidden = Encoder.load(folder, CPU).eval()(examples)
    reference = AutoModel.from_pretrained(folder).eval()
    for row, item in zip(hidden, examples, strict=True):
        mask = torch.arange(len(item)) < item.visible
        expected = reference(torch.tensor(item.ids)[None], attention_mask=mask[None].long())[0][0]
        torch.testing.assert_close(row[: len(item)], expected, atol=1e-5, rtol=1e-4)
        assert not row[len(item) :].any()


@pytest.mark.parametrize("kind", ["bert", "camembert", "roberta", "xlm-roberta"])
def test_a_bare_encoder_gives_what_transformers_gives(kind, tmp_path):
    whole = Encoder.load(encoders.make(tmp_path, kind, layer_norm_eps=0.01), CPU).eval()
    for weight in whole.parameters():  # or each bias would be 0, and all norms alike
        torch.nn.init.normal_(weight, std=0.5)
    whole.save(tmp_path / "saved")
    bare = Encoder(load_bare(tmp_path / "saved"), CPU)
    examples = [example(9, hidden=2), replace(example(4), segments=np.array([0, 0, 1, 1]))]
    for added in (None, torch.randn(13, 32)):
        torch.testing.assert_close(bare(examples, added), whole(examples, added))
    assert bare.longest == whole.longest


@pytest.mark.parametrize(("kind", "activation"), [("bert", "relu"), ("electra", "gelu")])
def test_another_encoder_is_left_to_transformers(kind, activation, tmp_path):
    Encoder.load(encoders.make(tmp_path, kind, hidden_act=activation), CPU).save(tmp_path / "saved")
    assert load_bare(tmp_path / "saved") is None


@pytest.mark.parametrize("kind", ["bert", "albert", "convbert"])  # packed, padded, and one by one
def test_what_is_added_to_the_embeddings_reaches_its_own_token(kind, tmp_path):
    model = Encoder.load(encoders.make(tmp_path, kind, initializer_range=0.2), CPU).eval()
    examples = [example(5), example(9)]
    others = [replace(each, ids=each.ids + 1) for each in examples]
    table = model.transformer.get_input_embeddings().weight
    ids = np.concatenate([each.ids for each in examples])
    moved = model(examples, table[ids + 1] - table[ids])
    torch.testing.assert_close(moved, model(others), atol=1e-4, rtol=1e-4)


def test_the_first_deberta_runs_in_bf16(tmp_path):
    model = Encoder.load(encoders.make(tmp_path, "deberta"), CPU).eval()
    with torch.autocast("cpu", torch.bfloat16):
        halved = model([example(7)])
    torch.testing.assert_close(halved, model([example(7)]))


def test_dropout_drops_its_share_everywhere_and_keeps_the_mean():
    torch.manual_seed(0)
    dropped = drop(torch.ones(100_000, 4), 0.1)
    np.testing.assert_allclose((dropped == 0).float().mean(dim=0), 0.1, atol=0.004)
    assert float(dropped.mean()) == pytest.approx(1, abs=0.003)
    both = drop(dropped, 0.1)  # with another mask, which shares no more than chance would
    assert float((both == 0).float().mean()) == pytest.approx(0.19, abs=0.003)


def test_training_only_seen_rows_equals_training_the_whole_table(encoder):
    examples = [example(7), example(12)]

    def train(model):
        weights = [p for p in model.parameters() if p.requires_grad]
        optimiser = torch.optim.AdamW(weights, lr=0.01, weight_decay=0, eps=1e-3)
        for step in range(4):
            model.eval()([examples[step % 2]])[..., 0].sum().backward()
            optimiser.step()
            optimiser.zero_grad()

    whole, sparing = Encoder.load(encoder, CPU), Encoder.load(encoder, CPU)
    train(whole)
    with training_seen_rows(sparing.transformer, np.concatenate([e.ids for e in examples])):
        train(sparing)
    torch.testing.assert_close(sparing.state_dict(), whole.state_dict())


@pytest.mark.parametrize("kind", ["bert", "xlm-roberta"])
def test_text_never_becomes_a_special_token(kind, tmp_path):
    vocabulary = Vocabulary.of_encoder(encoders.make(tmp_path, kind))
    vocabulary.save(tmp_path)
    special = vocabulary.special
    for reader in (vocabulary, Vocabulary.load(tmp_path)):
        (ids,) = reader.encode(["a [SEP] [CLS] [PAD] [unused1] </s> <s> <pad> b"])
        assert len(ids) >= 9
        assert not {special.start, special.separator, special.pad, *special.markers} & set(ids)


def test_groups_fit_the_budget_and_hold_every_example_once():
    examples = [example(length) for length in (5, 50, 7, 200, 7, 30)]
    assert list(by_token_budget(examples, 100)) == [[3], [1, 5], [2, 4, 0]]


def test_a_length_past_the_encoder_names_the_limit(tmp_path):
    model = Encoder.load(encoders.make(tmp_path, "xlm-roberta"), CPU)
    model.check_length(512)
    with pytest.raises(InputError, match="max_length to 512 or less"):
        model.check_length(513)
