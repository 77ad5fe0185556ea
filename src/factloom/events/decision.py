"""How pair scores become clusters, and choosing that on held-out articles."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from factloom.datasets.records import Article
from factloom.events.clustering import METHODS
from factloom.events.metrics import resampled_conll
from factloom.events.pairs import by_article
from factloom.events.predictions import by_id
from factloom.settings.events import EventSettings

# Of equally good choices the first wins, so the plainest come first.
_THRESHOLDS = (0.5, 0.45, 0.55, 0.4, 0.6, 0.35, 0.65, 0.3, 0.7, 0.8)
_MOST_ARTICLES = 1000  # that a choice is made on


class Decision(NamedTuple):
    clustering: str
    threshold: float
    network_share: float  # of a pair's log-odds; the rest is the linear model's

    def records(self, articles: Sequence[Article], scores: np.ndarray) -> list[dict[str, Any]]:
        method, records = METHODS[self.clustering], []
        for article, own in zip(articles, by_article(articles, scores), strict=True):
            clusters = method(len(article.sentences), own, self.threshold)
            numbered = [[article.sentence_no[place] for place in cluster] for cluster in clusters]
            records.append({"id": article.id, "pred_clusters": numbered})
        return records


def options(settings: EventSettings, shares: Iterable[float]) -> list[Decision]:
    """What the settings leave open. The first is the default."""
    methods = METHODS if settings.clustering == "auto" else [settings.clustering]
    thresholds = _THRESHOLDS if settings.threshold == "auto" else [settings.threshold]
    return [Decision(*choice) for choice in product(methods, thresholds, shares)]


def choose(
    settings: EventSettings, articles: Sequence[Article], scores: Mapping[float, np.ndarray]
) -> Decision:
    """The option with the best CoNLL F1. `scores` has the pairs' for each network share."""
    candidates = options(settings, scores)
    kept = [n for n, a in enumerate(articles) if a.clusters is not None and len(a.sentences) > 1]
    if len(candidates) == 1 or not (kept := kept[:_MOST_ARTICLES]):
        return candidates[0]
    # Numbered afresh, since training and validation files may use the same ids.
    gold = [articles[n]._replace(id=n) for n in kept]
    each = {share: by_article(articles, values) for share, values in scores.items()}
    own = {share: np.concatenate([parts[n] for n in kept]) for share, parts in each.items()}

    def conll_f1(decision: Decision) -> float:
        predicted = by_id(decision.records(gold, own[decision.network_share]))
        return round(resampled_conll(gold, predicted)(np.ones(len(gold))), 9)

    return max(candidates, key=conll_f1)
