"""Scores as probabilities: fitting their scale and threshold, and finding the least certain."""

import numpy as np


def platt(logits: np.ndarray, truth: np.ndarray) -> tuple[float, float]:
    """The scale and shift of the logits that fit best. The ranking stays as it is."""
    # SciPy is imported where it is used, since that takes a tenth of `extract`'s start-up.
    from scipy.optimize import minimize
    from scipy.special import expit, log_expit

    facts, rest = truth.sum(), (~truth).sum()
    # Platt's softened targets keep the scale finite when the model makes no mistake.
    targets = np.where(truth, (facts + 1) / (facts + 2), 1 / (rest + 2))

    def loss(line: np.ndarray) -> tuple[float, np.ndarray]:
        moved = line[0] * logits + line[1]
        error = expit(moved) - targets
        value = -(targets * log_expit(moved) + (1 - targets) * log_expit(-moved)).sum()
        return value, np.array([(error * logits).sum(), error.sum()])

    scale, shift = minimize(loss, [1, 0], jac=True, bounds=[(0.01, 10), (None, None)]).x
    return float(scale), float(shift)


def best_threshold(scores: np.ndarray, truth: np.ndarray) -> float:
    """The threshold with the highest micro-F1, halfway between two neighbouring scores."""
    order = np.argsort(-scores, axis=None, kind="stable")
    ranked = np.append(scores.ravel()[order], 0)
    f1 = truth.ravel()[order].cumsum() / (np.arange(1, len(order) + 1) + truth.sum())
    last = np.argmax(np.where(ranked[:-1] > ranked[1:], f1, -1))
    return float(np.clip(ranked[last : last + 2].mean(), 1e-9, 1 - 1e-9))


def least_certain(scores: np.ndarray, threshold: float, count: int) -> np.ndarray:
    """The indices of the scores whose odds are nearest to the threshold's, the nearest first."""
    from scipy.special import logit

    odds = logit(np.append(scores, threshold).clip(1e-12, 1 - 1e-12))
    return np.argsort(np.abs(odds[:-1] - odds[-1]), kind="stable")[:count]
