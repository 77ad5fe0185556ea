import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scorch import scores as scorch
from sklearn.metrics import adjusted_rand_score, v_measure_score

from factloom.datasets.records import Article
from factloom.errors import InputError
from factloom.events.metrics import resampled_conll, score

quick = settings(derandomize=True, max_examples=60, deadline=None, database=None)
# For each article, the gold and the predicted label of each sentence.
corpora = st.lists(
    st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=1, max_size=8),
    min_size=1,
    max_size=4,
)


def article(name, clusters):
    numbers = tuple(sorted(number for cluster in clusters for number in cluster))
    return Article(name, numbers, ("text",) * len(numbers), tuple(map(tuple, clusters)))


def grouped(labels):
    return [[3 * n for n, each in enumerate(labels) if each == label] for label in set(labels)]


def case(corpus):
    labels = [list(zip(*sentences, strict=True)) for sentences in corpus]
    gold = [article(n, grouped(truth)) for n, (truth, _) in enumerate(labels)]
    return gold, {str(n): grouped(guess) for n, (_, guess) in enumerate(labels)}


def pooled(clusters_by_id):
    return [{(name, n) for n in each} for name, clusters in clusters_by_id for each in clusters]


def test_a_worked_case():
    gold = [article(1, [[1, 2, 5], [7]]), article("b", [[1, 2]])]
    result = score(gold, {"b": [[2, 1]], "1": [[1, 2], [5, 7]]})
    recall, precision = (4 / 3 + 1 / 3 + 1 + 2) / 6, (2 + 1 / 2 + 1 / 2 + 2) / 6
    b3 = 2 * recall * precision / (recall + precision)
    ceafe = (4 / 5 + 2 / 3 + 1) / 3
    assert result["muc_f1"] == pytest.approx(2 / 3)
    assert result["b3_f1"] == pytest.approx(b3)
    assert result["ceafe_f1"] == pytest.approx(ceafe)
    assert result["conll_f1"] == pytest.approx((2 / 3 + b3 + ceafe) / 3)
    assert (result["ari_macro"], result["ari_micro"]) == pytest.approx((1 / 2, 2 / 6))


@quick
@given(corpora)
def test_agrees_with_scorch_and_scikit_learn(corpus):
    gold, predicted = case(corpus)
    key = pooled((str(each.id), each.clusters) for each in gold)
    response = pooled(predicted.items())
    expected = {
        "conll_f1": scorch.conll2012(key, response),
        "muc_f1": scorch.muc(key, response)[2],
        "b3_f1": scorch.b_cubed(key, response)[2],
        "ceafe_f1": scorch.ceaf_e(key, response)[2],
    }
    for name, metric in (("ari", adjusted_rand_score), ("v_measure", v_measure_score)):
        each = [metric(*zip(*sentences, strict=True)) for sentences in corpus]
        expected[f"{name}_macro"] = np.mean(each)
        expected[f"{name}_micro"] = np.average(each, weights=list(map(len, corpus)))
    assert score(gold, predicted) == pytest.approx(expected, abs=1e-9)


def test_singletons_alone_earn_no_muc_even_when_right():
    result = score([article(1, [[1], [2]])], {"1": [[2], [1]]})
    assert result.pop("muc_f1") == scorch.muc([{1}, {2}], [{1}, {2}])[2] == 0
    assert result.pop("conll_f1") == pytest.approx(2 / 3)
    assert set(result.values()) == {1}


def test_no_articles_give_no_scores():
    assert set(score([], {}).values()) == {None}


@pytest.mark.parametrize(
    ("predicted", "message"),
    [
        ({}, r"article '1' \(and 1 more\) is in the gold data but has no prediction"),
        ({"1": [[1, 2]], "2": [[4]], "3": [[1]]}, "article '3' is predicted but is not in"),
        ({"1": [[1]], "2": [[4]]}, "article '1' leaves out sentence 2"),
        ({"1": [[0, 1]], "2": [[4]]}, r"article '1' has sentence 0.*sentences \[1, 2\]"),
        ({"1": [[1, 2], [2]], "2": [[4]]}, "article '1' repeats sentence 2"),
        ({"1": [[1, 2]], "2": [[4], []]}, "article '2' has an empty cluster"),
    ],
)
def test_predictions_must_partition_each_gold_article(predicted, message):
    with pytest.raises(InputError, match=message):
        score([article(1, [[1, 2]]), article(2, [[4]])], predicted)


def test_gold_needs_clusters_and_distinct_ids():
    with pytest.raises(InputError, match=r'test\.json line 3: .* no "event_clusters"'):
        score([Article(1, (1,), ("text",), source="test.json", line=3)], {"1": [[1]]})
    with pytest.raises(InputError, match="article '1' occurs more than once"):
        score([article(1, [[1]]), article("1", [[1]])], {"1": [[1]]})


@quick
@given(corpora, st.lists(st.integers(0, 3), min_size=4, max_size=4))
def test_a_resample_scores_as_the_data_with_its_articles_repeated(corpus, counts):
    counts = counts[: len(corpus)]
    repeated = [corpus[n] for n, count in enumerate(counts) for _ in range(count)]
    expected = score(*case(repeated))["conll_f1"] if repeated else math.nan
    assert resampled_conll(*case(corpus))(np.array(counts)) == pytest.approx(expected, nan_ok=True)
