import argparse
import platform
import unicodedata

import numpy as np
import pytest
import torch
from scipy.special import expit
from scipy.stats import ttest_1samp
from transformers import AutoModel, AutoTokenizer

import factloom
from factloom.datasets.readers.relations import examples_from
from factloom.datasets.records import RelationExample
from factloom.files import write_json
from factloom.learning.calibration import best_threshold, platt
from factloom.learning.runtime import choose_runtime
from factloom.learning.significance import holm, paired_bootstrap
from factloom.learning.vocabulary import Vocabulary
from factloom.registry.loading import load_predictor
from factloom.relations import metrics, robustness
from factloom.relations.bags import gather
from factloom.relations.predictor import model_class
from factloom.relations.robustness import permuted
from factloom.settings.relations import RelationSettings
from tests.encoders import sample_rows
from tests.projects import cli, relation_rows

TEST, TRAIN = (
    list(examples_from(sample_rows("sample_en", s), labelled=True)) for s in ("test", "train")
)


def predictor(encoder, **chosen):
    torch.manual_seed(0)
    labels = ["NA", *sorted({name for m in TEST for name in m.relations} - {"NA"})]
    own = RelationSettings(encoder=encoder, **chosen)
    model = model_class(own).untrained(
        Vocabulary.of_encoder(encoder), labels, own, choose_runtime("cpu")
    )
    for weight in model.network.head.parameters():
        if not weight.any():  # or every bag would score the same
            torch.nn.init.normal_(weight, std=0.1)
    return model


def names(mention):
    return mention.text[mention.head_start : mention.head_end], mention.text[
        mention.tail_start : mention.tail_end
    ]


@pytest.mark.parametrize("typed", [True, False])
def test_permutation_gives_each_fact_a_new_pair_of_the_same_kinds(typed):
    def kinds(m):
        return (m.head_type, m.tail_type) if typed else ((0, m.relations), (1, m.relations))

    test, train = (
        [m if typed else m._replace(head_type="", tail_type="") for m in ms] for ms in (TEST, TRAIN)
    )
    known = {item for m in test + train for item in zip(m.pair, names(m), kinds(m), strict=True)}
    pairs = {frozenset(m.pair) for m in test + train}
    changed, count = permuted(test, test, train)
    before, after = metrics.gold_facts(test), metrics.gold_facts(changed)
    assert sorted(map(sorted, after.values())) == sorted(map(sorted, before.values()))
    assert count == sum(map(bool, before.values()))
    assert all((frozenset(pair) in pairs) == (not facts) for pair, facts in after.items())
    for mention in changed:
        if len(after[mention.pair]) == 1:
            assert set(zip(mention.pair, names(mention), kinds(mention), strict=True)) <= known


@pytest.mark.parametrize(("kind", "heads"), [("", {"new"}), ("PER", {"new", "seen"})])
def test_permutation_by_role_takes_no_entity_that_training_had_in_that_role(kind, heads):
    def row(head, tail):
        return RelationExample(head, tail, "A runs B.", 0, 1, 7, 8, ("r",), head_type=kind)

    own, trained_on = row("own", "x"), [row("seen", "y")]
    unseen = [own, row("new", "y"), row("seen", "y")]
    drawn = {permuted([own], unseen, trained_on, seed)[0][0].head for seed in range(20)}
    assert drawn == heads


def test_permutation_replaces_a_name_everywhere_and_spares_nested_ones():
    def row(head, tail, text, *spans):
        return RelationExample(head, tail, text, *spans, ("r",), head_type="PER", tail_type="ORG")

    twice, other = (
        row("a", "x", "Al, or Al, runs Also.", 7, 9, 16, 20),
        row("b", "x", "Bobby runs Also.", 0, 5, 11, 15),
    )
    donor, nested = (
        row("c", "y", "Cy runs Cy Co.", 0, 2, 8, 13),
        row("d", "z", "Di Co.", 0, 2, 0, 5),
    )
    (changed, kept), count = permuted(
        [twice, nested], [twice, other, donor._replace(tail_type="X")], seed=1
    )
    assert (changed.text, names(changed)) == ("Cy, or Cy, runs Also.", ("Cy", "Also"))
    assert (kept, count) == (nested, 1)


def test_orders_are_permutations_and_move_only_pare(encoder):
    bags = gather(TEST, Vocabulary.of_encoder(encoder))
    draws = robustness.random_orders(bags, 20)
    assert len(set(map(tuple, draws))) == 20
    assert all(sorted(order) == sorted(bags.members[n]) for d in draws for n, order in enumerate(d))
    longest = max(draws[0], key=len)
    for architecture in ("pare", "att"):
        orders = [np.array(longest), np.array(longest[::-1])]
        one, other = predictor(encoder, architecture=architecture).logits(bags, orders)
        assert np.allclose(one, other, atol=1e-6, rtol=0) == (architecture == "att")


def test_length_bins_hold_every_fact_bag_by_its_uncut_length(encoder):
    model, gold = predictor(encoder, max_length=16), metrics.gold_facts(TEST)
    bins = robustness.length_bins(gather(TEST, model.vocabulary), gold, model.score(TEST))
    edges, sizes = [n for each in bins for n in each["tokens"]], [each["bags"] for each in bins]
    assert (len(bins), edges, sum(sizes)) == (7, sorted(edges), sum(map(bool, gold.values())))
    assert edges[-1] > 16
    assert max(sizes) - min(sizes) <= 1


def test_the_language_study_tries_every_subset_of_the_bags_that_have_them_all():
    spoken = {"whole": ["de", "en", "es", "fr", "fr"], "part": ["de", "en"]}
    rows = [
        TEST[0]._replace(head=bag, language=code) for bag, codes in spoken.items() for code in codes
    ]
    subsets = list(robustness.language_subsets(rows))
    assert [size for size, _ in subsets] == [1] * 4 + [2] * 6 + [3] * 4 + [4]
    assert (
        len(
            {
                frozenset(m.language for m in part)
                for size, part in subsets
                if len({m.language for m in part}) == size
            }
        )
        == 15
    )
    assert {m.head for _, part in subsets for m in part} == {"whole"}


def test_several_passages_give_each_relation_its_best_score(encoder):
    rows = [m._replace(head="h", tail="t") for m in TEST[:3]]
    alone = predictor(encoder, max_length=16)
    each = np.concatenate([alone.score([row]).values for row in rows])
    whole = predictor(encoder, max_length=16, max_passages=3).score(rows).values
    np.testing.assert_allclose(whole[0], each.max(axis=0), atol=1e-6)


def test_calibration_undoes_a_known_distortion_and_the_threshold_is_the_best():
    rng = np.random.default_rng(0)
    logits = rng.normal(size=(5000, 4)) * 4
    truth = rng.random(logits.shape) < expit(0.5 * logits - 1)
    assert platt(logits, truth) == pytest.approx((0.5, -1), abs=0.06)
    assert best_threshold(
        np.array([0.9, 0.8, 0.6, 0.6, 0.6, 0.6]), np.array([1, 1, 1, 0, 0, 0]) > 0
    ) == pytest.approx(0.7)


def test_holm_and_the_bootstraps_p_value():
    assert holm([0.04, 0.01, 0.03, 0.5]) == pytest.approx([0.09, 0.04, 0.09, 0.5])

    gains = np.random.default_rng(1).normal(0.16, 1, 400)
    found = paired_bootstrap(lambda _: 0.0, lambda n: n @ gains / 400, 400, samples=4000)
    assert found.p_value == pytest.approx(ttest_1samp(gains, 0).pvalue, abs=0.02)


@pytest.mark.parametrize(
    "chosen",
    [{}, {"markers": False, "summary": "attention"}, {"mask_names": 1}, {"max_length": 16}],
    ids=str,
)
def test_evidence_puts_each_tokens_attention_on_its_word(encoder, chosen):
    model = predictor(encoder, **chosen)
    text = "xyzzy " * 30 * ("max_length" in chosen) + "Mira founded Tellby , naïvely."
    start = text.index("Mira")
    row = {"text": text, "h": {"pos": [start, start + 4]}, "t": {"pos": [start + 13, start + 19]}}
    (founded,) = model.vocabulary.encode(["founded"])[0]

    def on_that_word(hidden, passages):
        weights = torch.tensor(passages[0].ids == founded).float()
        return weights.expand(1, len(model.labels), -1)

    model.network.head.attention = on_that_word
    (record,) = model.predict([row], evidence=True)
    (sentence,) = next(iter(record["evidence"].values()))
    assert sentence["text"] == unicodedata.normalize("NFC", text)
    (word,) = (word for word in sentence["words"] if word["weight"])
    assert (word["word"], text[slice(*word["pos"])], word["weight"]) == ("founded", "founded", 1)


@pytest.mark.parametrize("architecture", ["pare", "att", "one"])
def test_evidence_is_ranked_and_is_of_the_scores_that_were_given(encoder, architecture):
    model, rows = (
        predictor(encoder, architecture=architecture),
        [m._replace(head=1, tail=2) for m in TEST[:4]],
    )
    bags, scores = gather(rows, model.vocabulary), model.score(rows)
    with torch.no_grad():
        attended = model.attend(bags, bags.members[0])
    np.testing.assert_allclose(expit(attended.logits), scores.values[0], atol=1e-6)
    (record,) = model.explain(rows, scores)
    for sentences in record["evidence"].values():
        weights = [sentence["weight"] for sentence in sentences]
        assert weights == sorted(weights, reverse=True)
        assert {sentence["text"] for sentence in sentences} == {row.text for row in rows}


def authors_checkpoint(encoder, path, classifier):
    """Built to the description of their saving code. No real one has been tried."""
    torch.manual_seed(1)
    bert = AutoModel.from_pretrained(encoder).eval()
    bert.embeddings.word_embeddings.weight.data.normal_()
    state = {f"passage_encoder.bert.{key}": weight for key, weight in bert.state_dict().items()}
    state |= {"passage_encoder.bert.embeddings.position_ids": torch.arange(512)[None]}
    state |= {
        "relation_embeddings": torch.randn(3, 32),
        "passage_encoder.linear.bias": torch.ones(32),
    }
    for name in ("fc",) if classifier == "fc" else ("fc1", "fc2"):
        state |= {f"{name}.weight": torch.randn(1, 32) / 4, f"{name}.bias": torch.randn(1)}
    torch.save({"state_dict": state}, path)
    return bert, state


@pytest.mark.parametrize(
    ("classifier", "labels", "first"), [("fc", ["z", "NA", "b"], 1), ("fc2", ["NA", "z", "b"], 0)]
)
def test_an_imported_checkpoint_scores_as_its_authors_would(
    encoder, tmp_path, classifier, labels, first
):
    bert, state = authors_checkpoint(encoder, tmp_path / "a.pth.tar", classifier)
    write_json(tmp_path / "rel2id.json", {name: n for n, name in enumerate(labels)})
    options = "--labels", tmp_path / "rel2id.json", "--encoder", encoder, "--first-marker", first
    assert (
        cli("models", "import", tmp_path / "a.pth.tar", "-o", tmp_path / "m", *options).status == 0
    )
    tokenizer, (h, h_end, t, t_end) = (
        AutoTokenizer.from_pretrained(encoder),
        (f"[unused{first + n}]" for n in range(4)),
    )
    tokens = ["[CLS]", h, "a", h_end, "founded", t, "b", t_end, "[SEP]"]
    ids = torch.tensor([tokenizer.convert_tokens_to_ids(tokens + ["[PAD]"] * (512 - len(tokens)))])
    hidden = bert(ids, attention_mask=(ids != 0).long())[0][0].detach()
    summaries = (state["relation_embeddings"] @ hidden.T).softmax(dim=-1) @ hidden
    expected = (
        summaries @ state[f"{classifier}.weight"][0] + state[f"{classifier}.bias"]
    ).sigmoid()

    row = {"text": "a founded b", "h": {"pos": [0, 1]}, "t": {"pos": [10, 11]}}
    (record,) = load_predictor(str(tmp_path / "m"), pad_slots="all").predict([row])
    assert record["scores"] == pytest.approx(
        {n: expected[labels.index(n)].item() for n in "zb"}, abs=1e-5
    )
    assert factloom.load(tmp_path / "m").predict(relation_rows(1))


def test_import_refuses_a_pickle_and_a_wrong_label_map(encoder, tmp_path):
    write_json(tmp_path / "rel2id.json", {"NA": 0, "a": 1})
    command = (
        "models",
        "import",
        tmp_path / "a",
        "-o",
        tmp_path / "m",
        "--labels",
        tmp_path / "rel2id.json",
    )
    torch.save({"state_dict": argparse.Namespace()}, tmp_path / "a")
    assert "holds more than weights" in cli(*command).err
    authors_checkpoint(encoder, tmp_path / "a", "fc")
    assert "has 2 labels, and the checkpoint needs 3" in cli(*command).err
    assert not (tmp_path / "m").exists()


@pytest.mark.skipif(platform.machine() != "x86_64", reason="int8 needs x86-64")
def test_int8_stays_near_fp32_whatever_the_batch(encoder):
    model = predictor(encoder)
    exact = model.score(TEST).values
    model.network.encoder.quantise()
    rounded = model.score(TEST).values
    assert 0 < np.abs(rounded - exact).max() < 0.005
    np.testing.assert_allclose(
        model.score(TEST[:1]).values[0], model.score([TEST[0], TEST[-1]]).values[0], atol=1e-4
    )
