"""Comparing a system's clusters with those of trivial rules and of other systems.

Rules that read no text score high, so they belong beside every model's result.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from factloom.datasets.records import Article
from factloom.events import metrics
from factloom.events.clustering import linked
from factloom.events.metrics import conll_f1, resampled_conll, restricted_to
from factloom.events.predictions import Clusters
from factloom.learning.significance import mcnemar, paired_bootstrap


def trivial_clusterings(articles: Iterable[Article]) -> dict[str, dict[str, Clusters]]:
    """The predictions of each trivial rule, by the rule's name."""
    numbers = {str(article.id): list(article.sentence_no) for article in articles}
    return {
        "one_cluster": {name: _join_first(len(each), each) for name, each in numbers.items()},
        "singletons": {name: _join_first(1, each) for name, each in numbers.items()},
        "first_two_together": {name: _join_first(2, each) for name, each in numbers.items()},
    }


def _join_first(count: int, numbers: list[int]) -> Clusters:
    return [numbers[:count], *([number] for number in numbers[count:])] if numbers else []


def by_language(articles: Sequence[Article]) -> dict[str, list[Article]]:
    """Empty unless there are several. Codes only, since they become the names of metrics."""
    codes = sorted(c for c in {a.language for a in articles} if c.replace("-", "").isalnum())
    return {c: [a for a in articles if a.language == c] for c in codes if len(codes) > 1}


def score_with_baselines(
    articles: Sequence[Article], predicted: Mapping[str, Clusters]
) -> dict[str, Any]:
    measured: dict[str, Any] = metrics.score(articles, predicted)
    trivial = trivial_clusterings(articles)
    measured["baselines"] = {name: conll_f1(articles, rule) for name, rule in trivial.items()}
    if languages := by_language(articles):
        measured["by_language"] = {c: conll_f1(own, predicted) for c, own in languages.items()}
    return measured


def compare(
    gold: Sequence[Article], a: Mapping[str, Clusters], b: Mapping[str, Clusters]
) -> dict[str, Any]:
    def links(clusters: Mapping[str, Clusters]) -> np.ndarray:
        each = (linked(article.sentence_no, clusters[str(article.id)]) for article in gold)
        return np.array([link for article in each for link in article], dtype=bool)

    lead = paired_bootstrap(resampled_conll(gold, a), resampled_conll(gold, b), len(gold))
    truth = links({str(article.id): article.clusters or () for article in gold})
    return {
        "mcnemar": asdict(mcnemar(links(a) == truth, links(b) == truth)),
        "conll_f1": asdict(lead),
    }


def against_trivial(
    gold: Sequence[Article], predicted: Mapping[str, Clusters]
) -> list[dict[str, Any]]:
    """The system's lead over the rule that does best on these articles, and in each language."""
    tests = []
    for language, own in ({"all": gold} | by_language(gold)).items():
        rules = trivial_clusterings(own)
        scores = {name: conll_f1(own, rule) or 0 for name, rule in rules.items()}
        best = max(scores, key=scores.__getitem__)
        tests.append(
            {
                "language": language,
                "rule": best,
                **compare(own, rules[best], restricted_to(own, predicted)),
            }
        )
    return tests
