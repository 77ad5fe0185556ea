"""A system's metrics beside the trivial rules', overall and by language."""

from collections.abc import Mapping, Sequence
from typing import Any

from factloom.datasets.records import Article
from factloom.events import metrics
from factloom.events.baselines import trivial_clusterings
from factloom.events.predictions import Clusters


def only(articles: Sequence[Article], predicted: Mapping[str, Clusters]) -> dict[str, Clusters]:
    return {str(article.id): predicted[str(article.id)] for article in articles}


def conll_f1(articles: Sequence[Article], predicted: Mapping[str, Clusters]) -> float | None:
    """On these articles, whatever else is predicted."""
    return metrics.score(articles, only(articles, predicted))["conll_f1"]


def by_language(articles: Sequence[Article]) -> dict[str, list[Article]]:
    """Empty unless there are several. Codes only, since they become the names of metrics."""
    codes = sorted(c for c in {a.language for a in articles} if c.replace("-", "").isalnum())
    return {c: [a for a in articles if a.language == c] for c in codes if len(codes) > 1}


def measure(articles: Sequence[Article], predicted: Mapping[str, Clusters]) -> dict[str, Any]:
    measured: dict[str, Any] = metrics.score(articles, predicted)
    trivial = trivial_clusterings(articles)
    measured["baselines"] = {name: conll_f1(articles, rule) for name, rule in trivial.items()}
    if languages := by_language(articles):
        measured["by_language"] = {c: conll_f1(own, predicted) for c, own in languages.items()}
    return measured
