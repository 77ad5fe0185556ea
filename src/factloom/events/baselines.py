"""Answers that read no text. They score high, so they belong beside every model's result."""

from collections.abc import Iterable

from factloom.datasets.records import Article
from factloom.events.predictions import Clusters


def trivial_clusterings(articles: Iterable[Article]) -> dict[str, dict[str, Clusters]]:
    """The predictions of each trivial rule, by the rule's name."""
    numbers = {str(article.id): list(article.sentence_no) for article in articles}
    return {
        "one_cluster": {name: _join_first(len(each), each) for name, each in numbers.items()},
        "singletons": {name: _join_first(1, each) for name, each in numbers.items()},
        "first_two_together": {name: _join_first(2, each) for name, each in numbers.items()},
    }


def _join_first(count: int, numbers: list[int]) -> Clusters:
    return [numbers[:count], *([number] for number in numbers[count:])]
