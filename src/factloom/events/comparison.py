"""Whether two systems' event clusters really differ."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from factloom.datasets.records import Article
from factloom.events.baselines import trivial_clusterings
from factloom.events.clustering import linked
from factloom.events.measures import by_language, conll_f1, only
from factloom.events.metrics import resampled_conll
from factloom.events.predictions import Clusters
from factloom.learning.significance import mcnemar, paired_bootstrap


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
            {"language": language, "rule": best, **compare(own, rules[best], only(own, predicted))}
        )
    return tests
