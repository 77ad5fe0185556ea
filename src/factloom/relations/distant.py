"""Which sentences state a relation, learnt from the sentences that name its known pairs.

Most sentences that name a known pair state its fact, and few of the others do. A linear model on
the starter's pair vectors learns what the former have in common. Each pair is scored by a model
that never saw it, so a sentence counts only if it resembles those of other pairs.
"""

from typing import NamedTuple

import numpy as np
from sklearn.linear_model import LogisticRegression

_FEWEST_PAIRS = 5  # of a relation, to tell anything
_FOLDS = 4
_C = 0.003
_USUAL_TYPES = 0.1  # the share of a relation's known rows that a pair of types must have
_UNSTATED, _DOUBTFUL = -2, -0.5  # log-odds, with known and other rows weighted alike
_ROWS_AT_ONCE = 20_000  # of each class to learn from, and to score


class Resemblance(NamedTuple):
    """How each row compares with the sentences of a relation's known pairs."""

    none: np.ndarray
    some: np.ndarray
    clear: np.ndarray  # it is more typical of them than half of them are


def resemblance(
    vectors: np.ndarray, pairs: np.ndarray, types: np.ndarray, is_known: np.ndarray
) -> Resemblance | None:
    """None where there is too little to learn from.

    For each row, `pairs` numbers its two entities in either order, and `types` its pair of types.
    """
    is_usual = np.bincount(types, is_known)[types] >= _USUAL_TYPES * is_known.sum()
    # Rows of the same types teach the wording. Others would teach only the types.
    is_rival = ~is_known & is_usual
    is_rival = is_rival if is_rival.sum() >= is_known.sum() else ~is_known
    known_pairs = np.unique(pairs[is_known])
    folds = np.where(np.isin(pairs, known_pairs), known_pairs.searchsorted(pairs), pairs) % _FOLDS
    if len(known_pairs) < _FEWEST_PAIRS or len(np.unique(folds[is_rival])) < 2:
        return None
    rng = np.random.default_rng(0)
    classes = (np.flatnonzero(own) for own in (is_known, is_rival))
    sample = np.sort(np.concatenate([rng.permutation(own)[:_ROWS_AT_ONCE] for own in classes]))
    inputs = vectors[sample].astype(np.float32)
    centre = inputs.mean(axis=0)
    spread = (inputs - centre).std() or 1
    inputs = (inputs - centre) / spread
    logits = np.full(len(pairs), -np.inf)
    for fold in range(_FOLDS):
        train = folds[sample] != fold
        model = LogisticRegression(C=_C, class_weight="balanced", max_iter=1000)
        model.fit(inputs[train], is_known[sample][train])
        held_out = np.flatnonzero((folds == fold) & (is_known | is_usual))
        for rows in np.array_split(held_out, 1 + len(held_out) // _ROWS_AT_ONCE):
            logits[rows] = model.decision_function((vectors[rows] - centre) / spread)
    typical = max(0, np.median(logits[is_known]))
    return Resemblance(logits < _UNSTATED, logits > _DOUBTFUL, logits > typical)
