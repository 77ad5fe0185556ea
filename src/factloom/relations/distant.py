"""Which sentences state a relation, learnt from the sentences that name its known pairs.

Most sentences that name a known pair state its fact, and few of the others do. A linear model on
the starter's pair vectors learns what the former have in common. Each pair is scored by a model
that never saw it, so a sentence counts only if it resembles those of other pairs.
"""

import numpy as np
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

FEWEST_PAIRS = 5  # of a relation, to tell anything

_FOLDS = 5
_MOST_UNLISTED = 20_000  # rows to learn from
_ROWS_AT_ONCE = 50_000


def chances_of_stating(
    vectors: np.ndarray, pairs: np.ndarray, is_known: np.ndarray
) -> np.ndarray | None:
    """(rows,), or None where too few pairs are known. `pairs` numbers each row's pair."""
    known_pairs = np.unique(pairs[is_known])
    if len(known_pairs) < FEWEST_PAIRS:
        return None
    folds = pairs % _FOLDS
    folds[is_known] = known_pairs.searchsorted(pairs[is_known]) % _FOLDS
    logits = np.zeros(len(pairs))
    for fold in range(_FOLDS):
        train = folds != fold
        model = LogisticRegression(C=0.01, class_weight="balanced", max_iter=200)
        model.fit(vectors[train].astype(np.float32), is_known[train])
        logits[~train] = model.decision_function(vectors[~train])
    return expit(logits)
