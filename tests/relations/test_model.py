import random

import numpy as np
import pytest
import torch
from transformers import AutoModel

from factloom.datasets.readers.relations import examples_from
from factloom.learning.runtime import choose_runtime
from factloom.learning.vocabulary import Vocabulary
from factloom.relations.bags import gather
from factloom.relations.models.pare import Pare, PareHead, tell_text_from_padding
from factloom.relations.passages import passage
from factloom.settings.relations import RelationSettings
from factloom.settings.training import SMALL_ENCODER
from tests import encoders
from tests.encoders import sample_rows

ROWS = sample_rows("sample_en", "train")[:24]


def predictor(encoder, batch_tokens=None, summary="attention", **settings):
    torch.manual_seed(0)
    chosen = RelationSettings(encoder=encoder, summary=summary, **settings)
    runtime = choose_runtime("cpu", batch_tokens=batch_tokens)
    return Pare.untrained(Vocabulary.of_encoder(encoder), ["NA", "x", "y"], chosen, runtime)


def joined(sentences, special):
    return [special.start, *(int(n) for each in sentences for n in (*each, special.separator))]


def as_the_paper_does(model, encoder, pad_weights):
    """Plain transformers on passages padded to 512, with the summaries spelt out.

    `pad_weights` gives, for a text's length, how much each position counts that follows it.
    """
    bags, head = gather(examples_from(ROWS), model.vocabulary), model.network.head
    ids = torch.zeros(len(bags), 512, dtype=torch.long)
    for bag in range(len(bags)):
        text = joined((bags.sentences[row] for row in bags.members[bag]), model.vocabulary.special)
        ids[bag, : len(text)] = torch.tensor(text)
    with torch.no_grad():
        tokens = AutoModel.from_pretrained(encoder)(ids, attention_mask=(ids != 0).long())[0]
        weights = [[1] * n + pad_weights(n) for n in (ids != 0).sum(dim=1).tolist()]
        affinity = head.queries @ tokens.mT + torch.tensor(weights).log()[:, None]
        return head.classifier(affinity.softmax(dim=-1) @ tokens).sigmoid()[:, 1:, 0].numpy()


def middles_of_three_parts(length):
    pads = 512 - length
    return [pads / 3 * (n in (pads // 6, pads // 2, 5 * pads // 6)) for n in range(pads)]


@pytest.mark.parametrize(
    ("slots", "pad_weights"),
    [
        ("all", lambda n: [1] * (512 - n)),
        (0, lambda n: [0] * (512 - n)),
        (3, middles_of_three_parts),
    ],
)
def test_slots_are_the_papers_padding_at_their_own_positions(encoder, slots, pad_weights):
    model = predictor(encoder, pad_slots=slots)
    expected = as_the_paper_does(model, encoder, pad_weights)
    np.testing.assert_allclose(model.score(examples_from(ROWS)).values, expected, atol=1e-5)


def test_priming_scores_text_above_padding(encoder):
    model = predictor(encoder)
    bags, network = gather(examples_from(ROWS), model.vocabulary), model.network
    passages = [model.example(bags, bags.members[n], False) for n in range(len(bags))]
    tell_text_from_padding(network, passages[4:])
    text, padding = 0, 0
    for unseen in passages[:4]:
        logits = network.head.classifier(network.encoder([unseen]))[0, :, 0]
        text += logits[: unseen.visible].mean() / 4
        padding += logits[unseen.visible :].mean() / 4
    assert text > 0.5 > -0.5 > padding


def test_the_names_are_averaged_over_every_mention(encoder):
    model = predictor(encoder, summary="attention_and_names")
    special, word = model.vocabulary.special, 20
    head, end_head, tail, end_tail = special.markers
    plain = [head, word, end_head, word, tail, word, word, end_tail]
    nested = [tail, word, head, word, end_head, end_tail]
    bags = [
        passage(map(np.array, bag), special, model.settings) for bag in ([plain, nested], [plain])
    ]
    shares = model.network.head.mention_weights(bags)
    assert [[each.nonzero().flatten().tolist() for each in bag] for bag in shares] == [
        [[1, 2, 3, 12, 13, 14], [5, 6, 7, 8, 10, 11, 12, 13, 14, 15]],
        [[1, 2, 3], [5, 6, 7, 8]],
    ]
    np.testing.assert_allclose(shares.sum(dim=-1), 1, atol=1e-6)


def test_the_full_head_weighs_padding_as_the_text_at_any_length(encoder):
    model = predictor(encoder, summary="full")
    bags = gather(examples_from(ROWS), model.vocabulary)
    assert np.ptp(bags.lengths()) > 20
    with torch.no_grad():
        on_padding = [model.attend(bags, bags.members[n]).padding for n in range(len(bags))]
    np.testing.assert_allclose(on_padding, 0.5, atol=1e-6)


@pytest.mark.parametrize(
    ("given", "summary", "encoder"),
    [
        ({}, "full", "starter"),
        ({"encoder": "mine"}, "full", "mine"),
        ({"prime_classifier": False}, "full", "starter"),
        ({"architecture": "distre"}, "attention", SMALL_ENCODER),
        ({"architecture": "att"}, "attention", "starter"),
    ],
)
def test_the_defaults_follow_the_architecture_alone(given, summary, encoder):
    chosen = RelationSettings(**given)
    assert (chosen.summary, chosen.encoder) == (summary, encoder)
    assert RelationSettings(**chosen.model_dump()).model_dump() == chosen.model_dump()


def test_the_names_need_their_markers():
    with pytest.raises(ValueError, match="Set markers to true"):
        RelationSettings(summary="attention_and_names", markers=False)


def test_the_head_has_the_papers_size():
    assert sum(weight.numel() for weight in PareHead(768, 58, 512).parameters()) == 45_313


@pytest.mark.parametrize("kind", ["bert", "xlm-roberta", "albert"])
def test_scores_depend_on_neither_batch_mates_nor_row_order(kind, tmp_path):
    encoder = encoders.make(tmp_path, kind)

    def scores(rows, batch_tokens):
        records = predictor(encoder, batch_tokens, max_length=40).predict(rows)
        return {(r["head"], r["tail"], name): p for r in records for name, p in r["scores"].items()}

    shuffled = random.Random(0).sample(ROWS, len(ROWS))
    assert scores(shuffled, 1) == pytest.approx(scores(ROWS, 4096), abs=1e-5)


def test_a_bag_of_ten_thousand_sentences_and_no_bag_at_all(encoder):
    rows = [ROWS[0] | {"text": f"{ROWS[0]['text']} {n}"} for n in range(10_000)]
    (record,) = predictor(encoder).predict(rows)
    assert list(record["scores"]) == ["x", "y"]
    assert predictor(encoder).predict([]) == []
