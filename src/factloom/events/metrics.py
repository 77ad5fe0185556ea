"""Metrics of event clustering, as docs/metrics.md defines them.

No cluster spans two articles, so each pooled metric is a ratio of sums over articles.
"""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from factloom.datasets.records import Article
from factloom.errors import InputError
from factloom.events.predictions import Clusters

METRICS = (
    "conll_f1",
    "muc_f1",
    "b3_f1",
    "ceafe_f1",
    "ari_macro",
    "ari_micro",
    "v_measure_macro",
    "v_measure_micro",
)


class _Tally(NamedTuple):
    """What one article, or a sum of articles, adds to the pooled metrics."""

    gold_sentences: float
    predicted_sentences: float
    clusters: float  # gold and predicted together
    shared_links: float
    b3_recall: float  # summed over sentences
    b3_precision: float
    aligned_dice: float  # summed over the best one-to-one matching of clusters


def score(gold: Sequence[Article], predicted: Mapping[str, Clusters]) -> dict[str, float | None]:
    """Every metric; all are None when no article has an event."""
    tables = [table for table in _overlap_tables(gold, predicted) if table.size]
    if not tables:
        return dict.fromkeys(METRICS)
    pooled = _pooled_f1(_Tally(*np.sum([_tally(table) for table in tables], axis=0)))
    values = [sum(pooled) / len(pooled), *pooled]
    sizes = [table.sum() for table in tables]
    for metric in (_adjusted_rand, _v_measure):
        each = [metric(table) for table in tables]
        values += [np.average(each), np.average(each, weights=sizes)]
    return {name: float(value) for name, value in zip(METRICS, values, strict=True)}


def conll_f1(articles: Sequence[Article], predicted: Mapping[str, Clusters]) -> float | None:
    """CoNLL F1 on these articles. Predictions for other articles are ignored."""
    return score(articles, restricted_to(articles, predicted))["conll_f1"]


def restricted_to(
    articles: Sequence[Article], predicted: Mapping[str, Clusters]
) -> dict[str, Clusters]:
    return {str(article.id): predicted[str(article.id)] for article in articles}


def resampled_conll(
    gold: Sequence[Article], predicted: Mapping[str, Clusters]
) -> Callable[[np.ndarray], float]:
    """CoNLL F1 as a function of how many times each article of `gold` is drawn."""
    return _resampled([_tally(table) for table in _overlap_tables(gold, predicted)])


def with_detection(
    gold: Sequence[Article], predicted: Mapping[str, Clusters]
) -> tuple[Callable[[np.ndarray], float], np.ndarray, np.ndarray]:
    """The same for a system that picks the event sentences itself, and may miss or add some.

    Also each article's predicted sentences, and the sum of their B-cubed precisions. A sentence
    that only one side has counts in the sizes of that side's clusters, and in no overlap.
    """
    tallies = []
    for article in gold:
        true, given = article.clusters or (), predicted[str(article.id)]
        overlaps = [len({*first} & {*second}) for first in true for second in given]
        sizes = (np.array([len(cluster) for cluster in side]) for side in (true, given))
        tallies.append(_tally(np.reshape(overlaps, (len(true), len(given))), *sizes))
    given_and_right = np.array([(t.predicted_sentences, t.b3_precision) for t in tallies])
    predicted, right = given_and_right.reshape(-1, 2).T
    return _resampled(tallies), predicted, right


def _resampled(of_articles: Sequence[_Tally]) -> Callable[[np.ndarray], float]:
    tallies = np.array(of_articles)

    def conll_f1(multiplicities: np.ndarray) -> float:
        if not multiplicities.any():
            return math.nan
        return float(np.mean(_pooled_f1(_Tally(*(multiplicities @ tallies)))))

    return conll_f1


def _overlap_tables(gold: Sequence[Article], predicted: Mapping[str, Clusters]) -> list[np.ndarray]:
    ids = Counter(str(article.id) for article in gold)
    if repeated := [name for name, count in ids.items() if count > 1]:
        raise InputError(
            f"{_articles(repeated)} occurs more than once in the gold data. "
            "Predictions are matched by id, so give each article its own."
        )
    fix = "Predict on the same file that you score against."
    if extra := [name for name in predicted if name not in ids]:
        raise InputError(f"{_articles(extra)} is predicted but is not in the gold data. {fix}")
    if missing := [name for name in ids if name not in predicted]:
        raise InputError(f"{_articles(missing)} is in the gold data but has no prediction. {fix}")
    return [_overlaps(article, predicted[str(article.id)]) for article in gold]


def _articles(ids: list[str]) -> str:
    rest = f" (and {len(ids) - 1:,} more)" if len(ids) > 1 else ""
    return f"article {ids[0]!r}{rest}"


def _overlaps(article: Article, clusters: Clusters) -> np.ndarray:
    """How many sentences each gold cluster (row) shares with each predicted one (column)."""
    if article.clusters is None:
        raise InputError(
            f"{article.source} line {article.line}: article {str(article.id)!r} has no "
            '"event_clusters". Score against a file that has the gold clusters.'
        )
    if fault := _partition_fault(article.sentence_no, clusters):
        raise InputError(
            f"the prediction for article {str(article.id)!r} {fault}. "
            f"Put each of its sentences {list(article.sentence_no)} in exactly one cluster."
        )
    column_of = {number: column for column, cluster in enumerate(clusters) for number in cluster}
    table = np.zeros((len(article.clusters), len(clusters)), dtype=int)
    for row, cluster in enumerate(article.clusters):
        for number in cluster:
            table[row, column_of[number]] += 1
    return table


def _partition_fault(numbers: Sequence[int], clusters: Clusters) -> str | None:
    listed = Counter(number for cluster in clusters for number in cluster)
    if unknown := listed.keys() - numbers:
        return f"has sentence {min(unknown)}, which the article does not"
    if absent := numbers - listed.keys():
        return f"leaves out sentence {min(absent)}"
    if repeated := [number for number, count in listed.items() if count > 1]:
        return f"repeats sentence {min(repeated)}"
    return None if all(map(len, clusters)) else "has an empty cluster"


def _tally(table: np.ndarray, *sizes: np.ndarray) -> _Tally:
    """`sizes` has those of the gold and the predicted clusters, if they exceed their overlaps."""
    from scipy.optimize import linear_sum_assignment  # slow to import, and predicting needs none

    gold_sizes, predicted_sizes = sizes or (table.sum(axis=1), table.sum(axis=0))
    gold_sizes = gold_sizes[:, None]
    dice = 2 * table / (gold_sizes + predicted_sizes)
    return _Tally(
        gold_sentences=gold_sizes.sum(),
        predicted_sentences=predicted_sizes.sum(),
        clusters=sum(table.shape),
        shared_links=table.sum() - np.count_nonzero(table),
        b3_recall=(table**2 / gold_sizes).sum(),
        b3_precision=(table**2 / predicted_sizes).sum(),
        aligned_dice=dice[linear_sum_assignment(dice, maximize=True)].sum(),
    )


def _pooled_f1(total: _Tally) -> tuple[float, float, float]:
    """The F1 of MUC, B-cubed and CEAF-e."""
    # A cluster of n sentences has n - 1 links.
    links = total.gold_sentences + total.predicted_sentences - total.clusters
    recall = total.b3_recall / max(total.gold_sentences, 1)
    precision = total.b3_precision / max(total.predicted_sentences, 1)
    return (
        # With only singletons MUC is 0, even for a perfect answer, as in the official scorer.
        2 * total.shared_links / links if links else 0.0,
        2 * recall * precision / (recall + precision) if recall else 0.0,
        2 * total.aligned_dice / total.clusters,
    )


def _adjusted_rand(table: np.ndarray) -> float:
    both, in_gold, in_predicted, every = (
        int(np.sum(sizes * (sizes - 1))) // 2  # pairs of sentences
        for sizes in (table, table.sum(axis=1), table.sum(axis=0), table.sum())
    )
    if both == in_gold == in_predicted:
        return 1.0
    by_chance = in_gold * in_predicted / every
    return (both - by_chance) / ((in_gold + in_predicted) / 2 - by_chance)


def _v_measure(table: np.ndarray) -> float:
    apart = _entropy(table.sum(axis=1)) + _entropy(table.sum(axis=0))
    if not apart:
        return 1.0
    return min(max(2 * (apart - _entropy(table)) / apart, 0.0), 1.0)  # rounding can overshoot


def _entropy(counts: np.ndarray) -> float:
    shares = counts[counts > 0] / counts.sum()
    return float(-(shares * np.log(shares)).sum())
