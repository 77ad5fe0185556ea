"""PARE: a bag as one passage, one summary of it for each relation, and one shared classifier."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from factloom.console import note, warn
from factloom.learning.batching import Example
from factloom.learning.encoder import Encoder
from factloom.learning.loop import TrainingPlan
from factloom.learning.network import Network
from factloom.learning.trainer import fit_head
from factloom.relations.bags import Bags
from factloom.relations.evidence import Attended, without_na
from factloom.relations.models.bag_model import BagModel, start_at_priors
from factloom.relations.passages import passage, shown, split_into_passages
from factloom.settings.relations import RelationSettings

_HEAD_FIRST_RATE = 3e-3
_PRIMING_PASSAGES = 64  # enough for the regression
_LOGIT = 5.0  # that priming aims at for text, and its negative for padding


class Pare(BagModel):
    on_reading_more = " `max_passages` lets it read more."

    def build(self, encoder: Encoder) -> Network:
        sizes = encoder.width, len(self.labels), self.settings.max_length
        if self.settings.summary == "cls":
            return Network(encoder, FirstTokenHead(*sizes[:2]))
        if self.settings.summary == "attention":
            return Network(encoder, PareHead(*sizes))
        kind = FullHead if self.settings.summary == "full" else NamesHead
        return Network(encoder, kind(*sizes, self.vocabulary.special.markers))

    def readings(self, bags: Bags, order: np.ndarray) -> list[np.ndarray]:
        lengths = bags.sentences.offsets[order + 1] - bags.sentences.offsets[order]
        return [order[part] for part in split_into_passages(lengths, self.settings)]

    def example(
        self, bags: Bags, rows: np.ndarray, hide_names: bool, target: np.ndarray | None = None
    ) -> Example:
        sentences = self.shown(bags, rows, hide_names)
        return passage(sentences, self.vocabulary.special, self.settings, target)

    def prime(self, plan: TrainingPlan, bags: Bags, rng: np.random.Generator) -> None:
        if self.settings.summary == "full":
            start_at_priors(self.network.head.names[-1], self.labels, bags, plan.draw(rng))
            fit_head(self.network, plan, _HEAD_FIRST_RATE, rng)
        elif self.settings.summary == "cls":
            start_at_priors(self.network.head, self.labels, bags, plan.draw(rng))
        elif self.settings.pad_slots == 0:
            start_at_priors(self.network.head.classifier, self.labels, bags, plan.draw(rng))
        else:
            chosen = rng.permutation(len(bags))[:_PRIMING_PASSAGES]
            tell_text_from_padding(self.network, [plan.example(bag, rng) for bag in chosen])

    def attend(self, bags: Bags, rows: np.ndarray) -> Attended:
        network, settings = self.network.eval(), self.settings
        hide_names = settings.mask_names == 1
        example = self.example(bags, rows, hide_names)
        hidden = network.encoder([example])
        logits = without_na(network.head(hidden, [example]))
        if settings.summary == "cls":
            return Attended(logits, rows, np.full((len(logits), len(rows)), 1 / len(rows)))
        attention = without_na(network.head.attention(hidden, [example]))
        tokens, start = [], 1
        for row in rows:
            _, places = shown(bags.sentences[row], self.vocabulary.special, settings, hide_names)
            tokens.append(np.zeros((len(logits), len(bags.sentences[row]))))
            tokens[-1][:, places] = attention[:, start : start + len(places)]
            start += len(places) + settings.separators
        sentences = np.stack([each.sum(axis=1) for each in tokens], axis=1)
        return Attended(
            logits, rows, sentences, tokens, attention[:, example.visible :].sum(axis=1)
        )

    def plan(self, bags: Bags, held_out: Bags) -> TrainingPlan:
        if long := int((bags.lengths() > self.settings.max_length).sum()):
            note(
                f"{long:,} of {len(bags):,} training bags exceed {self.settings.max_length} "
                "tokens; each epoch reads a different part of them."
            )
        return super().plan(bags, held_out)

    def report_long_bags(self, bags: Bags) -> None:
        super().report_long_bags(bags)
        if self.longest_bag is not None:
            warn_of_little_padding(bags.lengths(), self.longest_bag, self.settings)


class PareHead(nn.Module):
    def __init__(self, width: int, labels: int, max_length: int) -> None:
        super().__init__()
        self.queries = nn.Parameter(nn.init.xavier_normal_(torch.empty(labels, width)))
        self.classifier = nn.Linear(width, 1)
        self.max_length = max_length

    def forward(self, hidden: Tensor, passages: Sequence[Example]) -> Tensor:
        # The classifier is linear and attention sums to 1, so classifying each token and then
        # averaging equals classifying each summary, without making the summaries.
        return (self.attention(hidden, passages) * self.classifier(hidden).mT).sum(dim=-1)

    def attention(self, hidden: Tensor, passages: Sequence[Example]) -> Tensor:
        # hidden: (bags, length, width). Padding stays visible here on purpose: a relation that
        # does not hold attends to it.
        affinity = (hidden @ self.queries.T).mT + self._log_weights(hidden, passages)[:, None]
        return affinity.softmax(dim=-1)  # (bags, labels, length)

    def pads(self, text: Tensor) -> Tensor:
        """How many tokens the padding weighs, beside so many of text."""
        return (self.max_length - text).clamp(min=1)

    def _log_weights(self, hidden: Tensor, passages: Sequence[Example]) -> Tensor:
        """0 for text, log(pads / slots) for a pad slot, and -inf for what squares the batch."""
        shapes = torch.tensor([(p.visible, len(p)) for p in passages], device=hidden.device)
        text, length = shapes[:, :1], shapes[:, 1:]
        pads_a_slot = self.pads(text) / (length - text).clamp(min=1)
        steps = torch.arange(hidden.shape[1], device=hidden.device)
        weights = torch.where(steps < text, 0.0, pads_a_slot.log())
        return weights.masked_fill(steps >= length, -torch.inf)  # (bags, length)


class NamesHead(PareHead):
    """PARE's logits, plus logits from the mean over every mention of each entity.

    The queries need thousands of bags to find the entities, which the markers tell at once.
    """

    def __init__(self, width: int, labels: int, max_length: int, markers: list[int]) -> None:
        super().__init__(width, labels, max_length)
        self.names = nn.Sequential(
            nn.Linear(2 * width, 2 * width), nn.Dropout(0.1), nn.Linear(2 * width, labels)
        )
        self.markers = markers

    def forward(self, hidden: Tensor, passages: Sequence[Example]) -> Tensor:
        means = self.mention_weights(passages).to(hidden) @ hidden  # (bags, 2, width)
        return super().forward(hidden, passages) + self.names(means.flatten(1))

    def mention_weights(self, passages: Sequence[Example]) -> Tensor:
        """(bags, 2, length): even weights on the head's tokens and markers, and on the tail's."""
        ids = pad_sequence([torch.as_tensor(passage.ids) for passage in passages], True, -1)
        is_marker = ids[:, None] == torch.tensor(self.markers)[:, None]  # (bags, 4, length)
        opens, closes = is_marker[:, ::2], is_marker[:, 1::2]
        inside = (opens.cumsum(dim=-1) > closes.cumsum(dim=-1)) | closes
        return inside / inside.sum(dim=-1, keepdim=True)


class FullHead(NamesHead):
    """With the names, a classifier for each relation, and padding that weighs as the text does.

    The paper's padding weighs more in a short passage, so its first logits measure length.
    """

    def __init__(self, width: int, labels: int, max_length: int, markers: list[int]) -> None:
        super().__init__(width, labels, max_length, markers)
        self.classifier = nn.Linear(width, labels, bias=False)
        self.names = nn.Sequential(nn.Dropout(0.3), nn.Linear(2 * width, labels))
        for weight in self.parameters():
            nn.init.zeros_(weight)

    def pads(self, text: Tensor) -> Tensor:
        return text


class FirstTokenHead(nn.Linear):
    """The paper's ablation, which reads every relation off [CLS]."""

    def forward(self, hidden: Tensor, _: Sequence[Example] = ()) -> Tensor:
        return super().forward(hidden[:, 0])


@torch.no_grad()
def tell_text_from_padding(network: Network, passages: Sequence[Example]) -> None:
    """Fit the classifier by one ridge regression. With no padding, leave it as it is.

    A trained PARE scores padding low and text high, and a relation says no by attending to padding.
    From a random start, finding that takes hundreds of steps in which nothing else is learnt.
    """
    is_text = torch.cat([torch.arange(len(passage)) < passage.visible for passage in passages])
    if is_text.all():
        return
    tokens = torch.cat([network.eval().encoder([passage])[0].cpu() for passage in passages])
    # Both kinds weigh half, however many of each there are, so the targets' mean is 0.
    sample_weight = torch.where(is_text, 0.5 / is_text.sum(), 0.5 / (~is_text).sum())
    targets = torch.where(is_text, _LOGIT, -_LOGIT)
    mean = sample_weight @ tokens
    centred = tokens - mean  # (tokens, width)
    covariance = centred.T @ (centred * sample_weight[:, None])
    ridge = covariance.diagonal().mean() * torch.eye(len(mean))
    weight = torch.linalg.solve(covariance + ridge, centred.T @ (sample_weight * targets))
    fitted = {"weight": weight[None], "bias": -(mean @ weight)[None]}
    network.get_submodule("head.classifier").load_state_dict(fitted)


def warn_of_little_padding(lengths: np.ndarray, longest: int, settings: RelationSettings) -> None:
    """The paper's head says no by attending to padding, unless full passages taught it not to."""
    if settings.summary in ("cls", "full") or settings.pad_slots == 0:
        return
    limit = settings.max_length
    if longest < limit and (unfit := int((limit - lengths < (limit - longest) / 2).sum())):
        warn(
            f"{unfit:,} of {len(lengths):,} bags are far longer than the longest that the model "
            f"trained on ({longest} tokens), so it may find facts in them that are not there. "
            "Train on some long bags too, or use `summary: full`."
        )
