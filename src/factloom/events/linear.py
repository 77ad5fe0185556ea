"""Logistic regression: fitted by scikit-learn, and stored and applied as plain numbers."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from scipy.special import log_expit

DAMPING = 5  # of an embedding's hundreds of columns, which would drown the other features

_FOLDS = 5
_FREEDOMS = (0.003, 0.01, 0.03, 0.1, 0.3)  # scikit-learn's C


class Linear(NamedTuple):
    weights: Sequence[float]
    bias: float

    @classmethod
    def fit(
        cls, table: np.ndarray, labels: np.ndarray, freedom: float, shares: np.ndarray | None = None
    ) -> Self:
        """`freedom` is scikit-learn's C, and `shares` weighs the rows."""
        from sklearn.linear_model import LogisticRegression

        model = LogisticRegression(C=freedom, max_iter=1000).fit(table, labels, shares)
        return cls(model.coef_[0].tolist(), float(model.intercept_[0]))

    def logits(self, table: np.ndarray) -> np.ndarray:
        return table @ np.array(self.weights) + self.bias


def log_loss(logits: np.ndarray, labels: np.ndarray, shares: np.ndarray | None = None) -> float:
    return float(-np.average(log_expit(logits * (2 * labels - 1)), weights=shares))


def cross_fit(
    table: np.ndarray, labels: np.ndarray, shares: np.ndarray, groups: np.ndarray
) -> tuple[Linear, np.ndarray | None]:
    """The fit whose freedom does best on unseen groups, and each row's logit while it was unseen.

    Rows with no share are not fitted on. With too few groups to tell, there are no logits.
    """
    folds = [groups % _FOLDS == fold for fold in np.unique(groups % _FOLDS)]
    known = shares > 0

    def fit(rows: np.ndarray, freedom: float) -> Linear:
        return Linear.fit(table[rows & known], labels[rows & known], freedom, shares[rows & known])

    if any(len(np.unique(labels[known & ~fold])) < 2 for fold in folds):
        return fit(known, _FREEDOMS[-1]), None
    unseen = np.zeros((len(_FREEDOMS), len(table)))
    for logits, freedom in zip(unseen, _FREEDOMS, strict=True):
        for fold in folds:
            logits[fold] = fit(~fold, freedom).logits(table[fold])
    best = int(np.argmin([log_loss(logits, labels, shares) for logits in unseen]))
    return fit(known, _FREEDOMS[best]), unseen[best]
