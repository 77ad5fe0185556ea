import numpy as np
import pytest
from scipy.stats import binomtest

from factloom.files import write_json_lines
from factloom.learning.significance import mcnemar
from tests.projects import cli, relation_rows


@pytest.mark.parametrize(("only_a", "only_b"), [(0, 7), (3, 3), (12, 5), (4000, 4300)])
def test_mcnemar_agrees_with_scipy(only_a, only_b):
    right_a = np.array([True] * only_a + [False] * only_b + [True, False])
    right_b = np.array([False] * only_a + [True] * only_b + [True, False])
    result = mcnemar(right_a, right_b)
    assert (result.only_a, result.only_b) == (only_a, only_b)
    assert result.p_value == pytest.approx(binomtest(only_a, only_a + only_b).pvalue)


def compare(task, tmp_path, *files):
    paths = [tmp_path / f"{name}.jsonl" for name in ("gold", "a", "b")]
    for path, records in zip(paths, files, strict=True):
        write_json_lines(path, records)
    return cli(task, "compare", *paths, "--json")


def test_relations_compare_counts_false_positives_apart(tmp_path):
    gold = relation_rows(6, relations=["founded", "NA"])

    def system(scores):
        return [{"head": r["h"]["id"], "tail": r["t"]["id"], "scores": scores} for r in gold]

    result = compare(
        "relations", tmp_path, gold, system({"founded": 0.9, "x": 0.9}), system({"founded": 0.1})
    ).json
    assert result["mcnemar"] == {"only_a": 3, "only_b": 0, "p_value": pytest.approx(0.25)}
    everything = result["mcnemar_all_candidates"]
    assert (everything["only_a"], everything["only_b"]) == (3, 3 + 6)


def test_each_file_is_judged_at_the_threshold_that_it_carries(tmp_path):
    gold = relation_rows(2, relations=["founded"])
    plain = [{"head": r["h"]["id"], "tail": r["t"]["id"], "scores": {"founded": 0.3}} for r in gold]
    own = [record | {"threshold": 0.2} for record in plain]
    test = compare("relations", tmp_path, gold, plain, own).json["mcnemar"]
    assert (test["only_a"], test["only_b"]) == (0, 2)

    def score(records, *flag):
        write_json_lines(pred := tmp_path / "pred.jsonl", records)
        return cli("relations", "score", tmp_path / "gold.jsonl", pred, *flag, "--json")

    assert (score(plain).json["micro_f1"], score(own).json["micro_f1"]) == (0, 1)
    assert score(own, "--threshold", 0.5).json["micro_f1"] == 0
    assert "0.2 and 0.5 as its" in score([own[0], plain[1]]).err
    assert score([own[0], plain[1]], "--threshold", 0.1).json["micro_f1"] == 1


def test_events_compare_counts_pairs(tmp_path):
    gold = [{"id": 1, "sentences": ["a", "b", "c"], "event_clusters": [[1, 2], [3]]}]
    together, apart = ([{"id": 1, "pred_clusters": c}] for c in ([[1, 2, 3]], [[1], [2], [3]]))
    result = compare("events", tmp_path, gold, together, apart).json
    assert result["mcnemar"] == {"only_a": 1, "only_b": 2, "p_value": pytest.approx(1)}
    same = compare("events", tmp_path, gold, apart, apart).json
    assert (same["mcnemar"]["p_value"], same["conll_f1"]["high"]) == (1, 0)


@pytest.mark.parametrize("task", ["relations", "events"])
@pytest.mark.parametrize("short", ["a", "b"])
def test_the_file_that_lacks_a_prediction_is_named(tmp_path, task, short):
    if task == "relations":
        gold = relation_rows(2)
        whole = [{"head": r["h"]["id"], "tail": r["t"]["id"], "scores": {"x": 1}} for r in gold]
    else:
        gold = [{"id": n, "sentences": ["a", "b"], "event_clusters": [[1, 2]]} for n in (1, 2)]
        whole = [{"id": n, "pred_clusters": [[1, 2]]} for n in (1, 2)]
    refused = compare(task, tmp_path, gold, *(whole[: 2 - (name == short)] for name in "ab"))
    assert refused.status == 2
    assert f"{short}.jsonl against" in refused.err
    assert "has no prediction" in refused.err


def test_several_systems_get_holms_correction(tmp_path):
    gold = relation_rows(6, relations=["founded"])
    paths = [tmp_path / name for name in ("gold", "a", "b", "c")]
    write_json_lines(paths[0], gold)
    for path, found in zip(paths[1:], (6, 0, 3), strict=True):
        scores = [{"founded": float(n < found)} for n in range(6)]
        write_json_lines(
            path,
            (
                {"head": r["h"]["id"], "tail": r["t"]["id"], "scores": s}
                for r, s in zip(gold, scores, strict=True)
            ),
        )
    tests = [
        each["mcnemar"]
        for each in cli("relations", "compare", *paths, "--json").json["comparisons"]
    ]
    assert [test["p_holm"] for test in tests] == pytest.approx([2 * 2 / 64, 2 / 8])
