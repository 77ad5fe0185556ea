"""Logistic regression, fitted by scikit-learn, and stored and applied as plain numbers."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from scipy.special import log_expit

DAMPING = 5  # of an embedding's hundreds of columns, which would drown the other features

_FOLDS = 5
_C_VALUES = (0.003, 0.01, 0.03, 0.1, 0.3)


class Regression(NamedTuple):
    weights: Sequence[float]
    bias: float

    @classmethod
    def fit(
        cls,
        table: np.ndarray,
        labels: np.ndarray,
        c: float,
        sample_weight: np.ndarray | None = None,
    ) -> Self:
        """`c` is the inverse of the regularisation's strength."""
        from sklearn.linear_model import LogisticRegression

        model = LogisticRegression(C=c, max_iter=1000).fit(table, labels, sample_weight)
        return cls(model.coef_[0].tolist(), float(model.intercept_[0]))

    def logits(self, table: np.ndarray) -> np.ndarray:
        return table @ np.array(self.weights) + self.bias


def log_loss(
    logits: np.ndarray, labels: np.ndarray, sample_weight: np.ndarray | None = None
) -> float:
    return float(-np.average(log_expit(logits * (2 * labels - 1)), weights=sample_weight))


def cross_fit(
    table: np.ndarray, labels: np.ndarray, sample_weight: np.ndarray, groups: np.ndarray
) -> tuple[Regression, np.ndarray | None]:
    """Fit with the C that does best in grouped cross-validation. Also return out-of-fold logits.

    Rows of weight 0 are not fitted on. With too few groups to tell, there are no logits.
    """
    folds = [groups % _FOLDS == fold for fold in np.unique(groups % _FOLDS)]
    known = sample_weight > 0

    def fit(rows: np.ndarray, c: float) -> Regression:
        return Regression.fit(
            table[rows & known], labels[rows & known], c, sample_weight[rows & known]
        )

    if any(len(np.unique(labels[known & ~fold])) < 2 for fold in folds):
        return fit(known, _C_VALUES[-1]), None
    out_of_fold = np.zeros((len(_C_VALUES), len(table)))
    for logits, c in zip(out_of_fold, _C_VALUES, strict=True):
        for fold in folds:
            logits[fold] = fit(~fold, c).logits(table[fold])
    best = int(np.argmin([log_loss(logits, labels, sample_weight) for logits in out_of_fold]))
    return fit(known, _C_VALUES[best]), out_of_fold[best]
