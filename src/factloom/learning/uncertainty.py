"""Which of a model's answers a person should look at first."""

import numpy as np
from scipy.special import logit


def least_certain(scores: np.ndarray, threshold: float, count: int) -> np.ndarray:
    """The places of the scores whose odds are nearest to the threshold's, the nearest first."""
    odds = logit(np.append(scores, threshold).clip(1e-12, 1 - 1e-12))
    return np.argsort(np.abs(odds[:-1] - odds[-1]), kind="stable")[:count]
