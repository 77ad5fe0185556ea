from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import logit

from factloom.events import clustering
from factloom.events.clustering import METHODS, linked


def partitions(items):
    if not items:
        yield []
        return
    for rest in partitions(items[1:]):
        yield [[items[0]], *rest]
        for n in range(len(rest)):
            yield [*rest[:n], [items[0], *rest[n]], *rest[n + 1 :]]


@st.composite
def scored(draw, most):
    size = draw(st.integers(1, most))
    rng = np.random.default_rng(draw(st.integers(0, 2**16)))
    return size, rng.uniform(0.01, 0.99, size * (size - 1) // 2), draw(st.floats(0.2, 0.8))


def worth(clusters, size, probabilities, threshold):
    return (logit(probabilities) - logit(threshold)) @ np.array(linked(range(size), clusters))


@settings(derandomize=True, max_examples=60, deadline=None)
@given(scored(7))
def test_correlation_clustering_agrees_with_brute_force(case):
    best = max(worth(each, *case) for each in partitions(list(range(case[0]))))
    assert worth(clustering.correlation_clusters(*case), *case) == pytest.approx(best)


@settings(derandomize=True, max_examples=30, deadline=None)
@given(scored(30))
def test_every_method_partitions_and_the_search_never_loses_to_its_start(case):
    found = {name: method(*case) for name, method in METHODS.items()}
    for clusters in found.values():
        assert sorted(n for cluster in clusters for n in cluster) == list(range(case[0]))
    assert worth(found["correlation"], *case) >= worth(found["average"], *case) - 1e-9


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(st.integers(0, 4), min_size=1, max_size=25))
def test_perfect_scores_give_a_perfect_result(events):
    truth = [a == b for a, b in combinations(events, 2)]
    for name in ("correlation", "average"):
        clusters = METHODS[name](len(events), np.array(truth, dtype=float), 0.5)
        assert linked(range(len(events)), clusters) == truth


def test_only_the_papers_walk_cannot_merge_two_clusters():
    scores = np.array([0.99, 0.8, 0.8, 0.8, 0.8, 0.98])  # 01, 02, 03, 12, 13, 23
    assert METHODS["greedy"](4, scores, 0.5) == [[0, 1], [2, 3]]
    assert (
        METHODS["average"](4, scores, 0.5)
        == METHODS["correlation"](4, scores, 0.5)
        == [[0, 1, 2, 3]]
    )


def test_ors_drops_a_link_that_two_third_sentences_speak_against():
    # 0, 1 and 2 are all linked, and 3 only to 2: that pair scores 1 - 0.8 - 0.8.
    scores = np.array([0.9, 0.9, 0.1, 0.9, 0.1, 0.9])
    assert METHODS["greedy"](4, scores, 0.5) == [[0, 1, 2, 3]]
    assert METHODS["ors"](4, scores, 0.5) == [[0, 1, 2], [3]]


@pytest.mark.parametrize("name", METHODS)
def test_a_score_at_the_threshold_is_no_link(name):
    assert METHODS[name](2, np.array([0.5]), 0.5) == [[0], [1]]
