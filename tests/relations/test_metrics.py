import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics as oracle

from factloom.datasets.records import RelationExample
from factloom.errors import InputError
from factloom.relations.metrics import gold_facts, pr_curve, resampled_auc, score
from factloom.relations.predictions import UNLISTED, Scores

quick = settings(derandomize=True, max_examples=30, deadline=None, database=None)
seeds = st.integers(0, 2**32 - 1)

# Ranked: hit, miss, hit, miss, miss, hit.
GOLD = {("a", "b"): frozenset("rs"), ("b", "a"): frozenset(), ("1", "2"): frozenset("s")}
SCORES = Scores(
    [("a", "b"), ("b", "a"), (1, 2)], ["r", "s"], np.array([[0.9, 0.7], [0.8, 0.4], [0.5, 0.1]])
)


def case(truth, values):
    relations = [f"r{column}" for column in range(truth.shape[1])]
    pairs = [(f"h{row:05}", "t") for row in range(len(truth))]
    labels = [frozenset(relations[column] for column in np.flatnonzero(row)) for row in truth]
    return dict(zip(pairs, labels, strict=True)), Scores(pairs, relations, values)


def random_tables(seed, bags=90):
    generator = np.random.default_rng(seed)
    truth = generator.random((bags, 4)) < 0.2
    truth[0, 0] = True
    return truth, 0.7 * generator.random(truth.shape) + 0.3 * truth


def mention(head, tail, *relations):
    return RelationExample(head, tail, "a b", 0, 1, 2, 3, relations, source="gold.jsonl", line=4)


def test_gold_unites_the_labels_of_each_ordered_pair():
    rows = [mention(1, 2, "r"), mention("1", "2", "s", "r"), mention(1, 2, "NA")]
    rows += [mention(2, 1, "NA"), mention("a#b", "c", "r"), mention("a", "b#c", "s")]
    assert gold_facts(rows) == {
        ("1", "2"): {"r", "s"},
        ("2", "1"): set(),
        ("a#b", "c"): {"r"},
        ("a", "b#c"): {"s"},
    }


def test_an_unlabelled_row_is_not_taken_for_na():
    with pytest.raises(InputError, match=r"gold\.jsonl line 4: the row has no relation"):
        gold_facts([mention(1, 2)])


def test_a_worked_case():
    assert score(GOLD, SCORES) == pytest.approx(
        {
            "auc": (1 / 2 + 2 / 3) / 2 / 3 + (2 / 5 + 3 / 6) / 2 / 3,
            "p_at_100": None,
            "p_at_200": None,
            "p_at_300": None,
            "p_at_m": None,
            "micro_f1": 2 / 3,  # the miss at exactly 0.5 is not positive
            "macro_f1": (2 / 3 + 2 / 3) / 2,
            "max_micro_f1": 2 / 3,
        }
    )
    assert score(GOLD, SCORES, threshold=0.85)["micro_f1"] == 1 / 2


def test_a_perfect_ranking_scores_one_less_a_fact():
    truth = np.eye(5, dtype=bool)
    assert score(*case(truth, truth * 1.0))["auc"] == pytest.approx(1 - 1 / 5)


@quick
@given(seeds)
def test_agrees_with_scikit_learn(seed):
    truth, values = random_tables(seed)
    precision, recall, _ = oracle.precision_recall_curve(truth.ravel(), values.ravel())
    precision, recall = precision[:-1], recall[:-1]  # the point that it adds at recall 0
    ranked = truth.ravel()[np.argsort(-values.ravel())]
    top = {f"p_at_{cutoff}": ranked[:cutoff].mean() for cutoff in (100, 200, 300)}
    assert score(*case(truth, values)) == pytest.approx(
        {
            "auc": oracle.auc(recall, precision),
            **top,
            "p_at_m": np.mean(list(top.values())),
            "micro_f1": oracle.f1_score(truth, values > 0.5, average="micro"),
            "macro_f1": oracle.f1_score(truth, values > 0.5, average="macro"),
            "max_micro_f1": np.max(2 * precision * recall / (precision + recall + 1e-20)),
        }
    )


@quick
@given(seeds)
def test_ties_do_not_depend_on_the_order_of_bags_or_relations(seed):
    truth, values = random_tables(seed)
    gold, scores = case(truth, values.round(1))
    rows = np.random.default_rng(seed).permutation(len(gold))
    pairs = [scores.pairs[row] for row in rows]
    moved = Scores(pairs, scores.relations[::-1], scores.values[rows, ::-1])
    assert score(dict(reversed(gold.items())), moved) == score(gold, scores)


@pytest.mark.parametrize("positives", [slice(None, 500), slice(-500, None)])
def test_constant_scores_get_chance_even_when_ids_follow_the_labels(positives):
    truth = np.zeros((2000, 1), dtype=bool)
    truth[positives] = True
    result = score(*case(truth, np.full(truth.shape, 0.5)))
    assert result["auc"] == pytest.approx(0.25, abs=0.04)
    assert result["max_micro_f1"] == 2 * 500 / (2000 + 500)


def test_a_relation_that_the_model_lacks_is_missed():
    gold = {("a", "b"): frozenset({"r", "s", "unseen"})}
    result = score(gold, Scores([("a", "b")], ["r", "s", "idle"], np.array([[0.9, 0.8, 0.1]])))
    assert result["auc"] == pytest.approx(1 / 3)
    assert result["micro_f1"] == result["max_micro_f1"] == 4 / 5
    assert result["macro_f1"] == 2 / 4


def test_an_unlisted_relation_is_no_candidate_but_a_zero_is():
    values = np.full((150, 2), UNLISTED)
    values[:, 0] = 0
    result = score(*case(np.ones((150, 2), dtype=bool), values))
    assert (result["p_at_100"], result["p_at_200"], result["p_at_m"]) == (1, None, None)
    assert result["auc"] == pytest.approx(149 / 300)


def test_with_no_gold_fact_only_false_alarms_can_be_scored():
    truth = np.zeros((2, 2), dtype=bool)
    assert set(score(*case(truth, np.zeros((2, 2)))).values()) == {None}
    noisy = score(*case(truth, np.ones((2, 2))))
    assert (noisy["auc"], noisy["micro_f1"]) == (None, 0)
    assert pr_curve(*case(truth, np.ones((2, 2)))) == []


def test_a_system_with_no_candidates_scores_zero():
    silent = Scores(SCORES.pairs, [], np.empty((3, 0)))
    result = score(GOLD, silent)
    assert result["auc"] == result["micro_f1"] == result["max_micro_f1"] == 0
    assert resampled_auc(GOLD, silent)(np.ones(3, dtype=int)) == 0
    assert pr_curve(GOLD, silent) == []


@pytest.mark.parametrize(
    ("pairs", "message"),
    [
        ([("a", "b")], r"\('1', '2'\) \(and 1 more\) is in the gold data but has no prediction"),
        ([*GOLD, ("x", "y")], r"\('x', 'y'\) is predicted but is not in the gold data"),
        ([*GOLD, (1, 2)], "a pair twice"),
    ],
)
def test_bags_must_match(pairs, message):
    with pytest.raises(InputError, match=message):
        score(GOLD, Scores(pairs, ["r"], np.zeros((len(pairs), 1))))


def test_the_curve_has_a_point_for_each_hit_and_keeps_its_ends_when_thinned():
    curve = pr_curve(GOLD, SCORES)
    assert curve == [
        {"recall": 1 / 3, "precision": 1},
        {"recall": 2 / 3, "precision": 2 / 3},
        {"recall": 1, "precision": 1 / 2},
    ]
    assert pr_curve(GOLD, SCORES, points=2) == [curve[0], curve[2]]


@quick
@given(seeds, st.lists(st.integers(0, 3), min_size=8, max_size=8))
def test_a_resample_scores_as_the_data_with_its_bags_repeated(seed, counts):
    truth, values = random_tables(seed, bags=8)
    values[values < 0.35] = UNLISTED
    expected = score(*case(truth.repeat(counts, axis=0), values.repeat(counts, axis=0)))["auc"]
    found = resampled_auc(*case(truth, values))(np.array(counts))
    assert found == pytest.approx(math.nan if expected is None else expected, nan_ok=True)


def test_drawing_each_bag_once_gives_the_auc_even_with_ties():
    truth, values = random_tables(0)
    gold, scores = case(truth, values.round(1))
    assert resampled_auc(gold, scores)(np.ones(90, dtype=int)) == score(gold, scores)["auc"]


def test_multiplicities_follow_the_sorted_bags():
    auc = resampled_auc(GOLD, SCORES)
    assert auc(np.array([0, 1, 0])) == 1 / 2  # ("a", "b") alone
    assert math.isnan(auc(np.array([0, 0, 3])))  # the NA bag alone
