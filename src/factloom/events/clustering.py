"""From the probability of each sentence pair to an article's clusters.

Each method clusters the positions 0 to size - 1, and its `probabilities` follow
`combinations(range(size), 2)`. The method and its threshold are chosen on held-out articles.
"""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import combinations, product
from typing import Any, NamedTuple

import numpy as np

from factloom.datasets.records import Article
from factloom.events.metrics import resampled_conll
from factloom.events.predictions import by_id
from factloom.settings.events import EventSettings

Partition = list[list[int]]

EXACT_UP_TO = 9  # sentences; the exact search takes 3 ** size steps
_PASSES = 20  # of the search that larger articles get
_ORS_REWARD = 0.8


def greedy_clusters(size: int, probabilities: np.ndarray, threshold: float) -> Partition:
    """The walk of the ESCI paper, which never merges two clusters.

    Pairs above the threshold are taken from the highest down, the earlier of two equal ones first.
    """
    scored = zip(combinations(range(size), 2), probabilities.tolist(), strict=True)
    links = sorted((-probability, pair) for pair, probability in scored if probability > threshold)
    founder: dict[int, int] = {}  # of the cluster that each assigned position is in
    for _, (first, second) in links:
        joined = founder.get(first, founder.get(second, first))
        founder.setdefault(first, joined)
        founder.setdefault(second, joined)
    return _partition(founder.get(position, position) for position in range(size))


def ors_clusters(size: int, probabilities: np.ndarray, threshold: float) -> Partition:
    """Örs et al. (2020): the same walk, after each third sentence has had its say on a pair."""
    links = square(size, probabilities > threshold)
    both = links @ links
    only_one = links.sum(axis=0) + links.sum(axis=1, keepdims=True) - 2 * links - 2 * both
    scores = 2 * links - 1 + _ORS_REWARD * (both - only_one)
    return greedy_clusters(size, scores[np.triu_indices(size, 1)], 0)


def average_clusters(size: int, probabilities: np.ndarray, threshold: float) -> Partition:
    """Merge the closest two clusters while the mean over their pairs is above the threshold."""
    from scipy.cluster.hierarchy import fcluster, linkage

    if size == 1:
        return [[0]]
    tree = linkage(1 - probabilities.astype(float), "average")
    return _partition(fcluster(tree, np.nextafter(1 - threshold, 0), "distance"))


def correlation_clusters(size: int, probabilities: np.ndarray, threshold: float) -> Partition:
    """The partition whose pairs have the most log-odds in all, counted from the threshold's."""
    from scipy.special import logit

    weights = square(
        size, logit(probabilities.astype(float).clip(1e-9, 1 - 1e-9)) - logit(threshold)
    )
    if size <= EXACT_UP_TO:
        return _best_partition(weights)
    return _improved(average_clusters(size, probabilities, threshold), weights)


def _best_partition(weights: np.ndarray) -> Partition:
    """Sets are bit masks. The best partition of one puts its lowest member in some cluster."""
    size = len(weights)
    members = (np.arange(2**size)[:, None] >> np.arange(size)) & 1
    worth = ((members @ weights) * members).sum(axis=1).tolist()
    best = [(0.0, 0)]  # for each set: the worth of its best partition, and that first cluster
    for whole in range(1, 2**size):
        lowest = whole & -whole
        options, others = [], whole - lowest
        while True:
            cluster = lowest | others
            options.append((worth[cluster] + best[whole - cluster][0], -cluster))
            if not others:
                break
            others = (others - 1) & (whole - lowest)
        best.append(max(options))
    clusters, left = [], 2**size - 1
    while left:
        clusters.append(np.flatnonzero(members[cluster := -best[left][1]]).tolist())
        left -= cluster
    return clusters


def _improved(start: Partition, weights: np.ndarray) -> Partition:
    """Move one sentence at a time to the cluster, or the empty place, that suits it best."""
    size = len(weights)
    labels = np.zeros(size, dtype=int)
    for label, cluster in enumerate(start):
        labels[cluster] = label
    for _ in range(_PASSES):
        before = labels.copy()
        for position in range(size):
            gains = np.bincount(labels, weights[position], minlength=size + 1)
            if gains.max() > gains[labels[position]]:
                labels[position] = gains.argmax()
        if (labels == before).all():
            break
    return _partition(labels)


METHODS: dict[str, Callable[[int, np.ndarray, float], Partition]] = {
    "correlation": correlation_clusters,
    "average": average_clusters,
    "greedy": greedy_clusters,
    "ors": ors_clusters,
}


def square(size: int, values: np.ndarray) -> np.ndarray:
    """The pairs' values as a symmetric matrix with a zero diagonal."""
    matrix = np.zeros((size, size))
    matrix[np.triu_indices(size, 1)] = values
    return matrix + matrix.T


def _partition(labels: Iterable[int]) -> Partition:
    clusters: dict[int, list[int]] = {}
    for position, label in enumerate(labels):
        clusters.setdefault(label, []).append(position)
    return list(clusters.values())


def linked(numbers: Sequence[int], clusters: Sequence[Sequence[int]]) -> list[bool]:
    """Whether each pair of `numbers`, in `combinations` order, shares a cluster."""
    event = {number: index for index, cluster in enumerate(clusters) for number in cluster}
    return [event[first] == event[second] for first, second in combinations(numbers, 2)]


# Of equally good choices the first wins, so the plainest come first.
_THRESHOLDS = (0.5, 0.45, 0.55, 0.4, 0.6, 0.35, 0.65, 0.3, 0.7, 0.8)
_MOST_ARTICLES = 1000  # that a choice is made on


class ClusteringRule(NamedTuple):
    clustering: str
    threshold: float
    network_share: float  # of a pair's log-odds; the rest is the linear model's

    def records(self, articles: Sequence[Article], scores: np.ndarray) -> list[dict[str, Any]]:
        method, records = METHODS[self.clustering], []
        for article, own in zip(articles, by_article(articles, scores), strict=True):
            size = len(article.sentences)
            clusters = method(size, own, self.threshold) if size else []
            numbered = [[article.sentence_no[place] for place in cluster] for cluster in clusters]
            records.append({"id": article.id, "pred_clusters": numbered})
        return records


def candidate_rules(settings: EventSettings, shares: Iterable[float]) -> list[ClusteringRule]:
    """What the settings leave open. The first is the default."""
    methods = METHODS if settings.clustering == "auto" else [settings.clustering]
    thresholds = _THRESHOLDS if settings.threshold == "auto" else [settings.threshold]
    return [ClusteringRule(*choice) for choice in product(methods, thresholds, shares)]


def choose_rule(
    settings: EventSettings, articles: Sequence[Article], scores: Mapping[float, np.ndarray]
) -> ClusteringRule:
    """The option with the best CoNLL F1. `scores` has the pairs' for each network share."""
    candidates = candidate_rules(settings, scores)
    kept = [n for n, a in enumerate(articles) if a.clusters is not None and len(a.sentences) > 1]
    if len(candidates) == 1 or not (kept := kept[:_MOST_ARTICLES]):
        return candidates[0]
    # Numbered afresh, since training and validation files may use the same ids.
    gold = [articles[n]._replace(id=n) for n in kept]
    each = {share: by_article(articles, values) for share, values in scores.items()}
    own = {share: np.concatenate([parts[n] for n in kept]) for share, parts in each.items()}

    def conll_f1(decision: ClusteringRule) -> float:
        predicted = by_id(decision.records(gold, own[decision.network_share]))
        return round(resampled_conll(gold, predicted)(np.ones(len(gold))), 9)

    return max(candidates, key=conll_f1)


def by_article(articles: Sequence[Article], values: np.ndarray) -> list[np.ndarray]:
    """Cut a value for each pair into the articles' own."""
    counts = [math.comb(len(article.sentences), 2) for article in articles]
    return np.split(values, np.cumsum(counts, dtype=int))[:-1]
