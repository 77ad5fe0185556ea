"""From the probability of each sentence pair to an article's clusters.

Each method clusters the positions 0 to size - 1. `probabilities` follows
`combinations(range(size), 2)`.
"""

from collections.abc import Callable, Iterable, Sequence
from itertools import combinations

import numpy as np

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
