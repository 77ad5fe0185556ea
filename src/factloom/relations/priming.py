"""Starting a classifier where training would take it.

A trained PARE scores padding low and text high, and a relation says no by attending to padding.
From a random start, finding that takes hundreds of steps in which nothing else is learnt: most of a
run on a small dataset. One ridge regression on the untrained encoder's outputs finds it at once.

The other models have a bias for each label. From 0, their first steps only push every logit down,
and the encoder can do that by giving all texts one vector, from which it may not recover.
"""

from collections.abc import Sequence

import torch
from torch import nn

from factloom.learning.batching import Example
from factloom.learning.network import Network

PASSAGES = 64  # enough for the regression
_LOGIT = 5.0  # aimed at for text, and its negative for padding


@torch.no_grad()
def start_at_shares(classifier: nn.Linear, counts: Sequence[float], bags: int) -> None:
    """Set each label's bias to the log-odds that a bag has it."""
    classifier.bias.copy_(((torch.tensor(counts) + 0.5) / (bags + 1)).logit())


@torch.no_grad()
def prime(network: Network, passages: Sequence[Example]) -> None:
    """Fit the classifier to tell text from padding. With no padding, leave it as it is."""
    is_text = torch.cat([torch.arange(len(passage)) < passage.visible for passage in passages])
    if is_text.all():
        return
    tokens = torch.cat([network.eval().encoder([passage])[0].cpu() for passage in passages])
    # Both kinds weigh half, however many of each there are, so the targets' mean is 0.
    shares = torch.where(is_text, 0.5 / is_text.sum(), 0.5 / (~is_text).sum())
    targets = torch.where(is_text, _LOGIT, -_LOGIT)
    mean = shares @ tokens
    centred = tokens - mean  # (tokens, width)
    covariance = centred.T @ (centred * shares[:, None])
    ridge = covariance.diagonal().mean() * torch.eye(len(mean))
    weight = torch.linalg.solve(covariance + ridge, centred.T @ (shares * targets))
    fitted = {"weight": weight[None], "bias": -(mean @ weight)[None]}
    network.get_submodule("head.classifier").load_state_dict(fitted)
