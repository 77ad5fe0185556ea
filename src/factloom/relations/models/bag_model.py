"""What the models that read a pair's sentences as one bag share: scoring, and training."""

import math
from abc import abstractmethod
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from scipy.special import expit
from torch import Tensor, nn
from torch.nn import functional

from factloom.console import note, warn
from factloom.datasets.records import NA, RelationExample
from factloom.errors import InputError
from factloom.files import read_json, write_json
from factloom.learning import saved
from factloom.learning.batching import Example
from factloom.learning.calibration import best_threshold, platt
from factloom.learning.digests import digest, unit_hashes
from factloom.learning.encoder import Encoder
from factloom.learning.loop import TrainingPlan
from factloom.learning.network import Network, infer
from factloom.learning.restoring import restore, restore_encoder, restore_vocabulary
from factloom.learning.runtime import Runtime
from factloom.learning.trainer import training
from factloom.learning.vocabulary import Vocabulary
from factloom.relations import metrics
from factloom.relations.bags import Bags, gather, knowledge_of
from factloom.relations.evidence import Attended, Explainer
from factloom.relations.metrics import frequency_baseline
from factloom.relations.passages import shown
from factloom.relations.predictions import Scores
from factloom.relations.predictor import RelationPredictor
from factloom.relations.schema import Schema
from factloom.settings.relations import RelationSettings
from factloom.starters import shipped_encoder


class BagModel(RelationPredictor):
    settings: RelationSettings
    calibration: Sequence[float] = (1, 0)  # the logits' scale and shift
    longest_bag: int | None = None  # the tokens of the longest training bag, where it is known
    reads_in_order = True  # whether the order of the sentences within one input matters
    on_reading_more = ""  # advice for when bags are cut

    def __init__(
        self,
        encoder: Encoder,
        vocabulary: Vocabulary,
        labels: list[str],
        settings: RelationSettings,
        runtime: Runtime,
        languages: Sequence[str] = (),
    ) -> None:
        self.vocabulary, self.labels, self.languages = vocabulary, labels, list(languages)
        self.settings, self.runtime = settings, runtime
        self.network = self.build(encoder)

    @abstractmethod
    def build(self, encoder: Encoder) -> Network:
        """A network with one logit for each label."""

    @abstractmethod
    def readings(self, bags: Bags, order: np.ndarray) -> list[np.ndarray]:
        """The sentences of each input that the model makes of a bag."""

    @abstractmethod
    def example(
        self, bags: Bags, rows: np.ndarray, hide_names: bool, target: np.ndarray | None = None
    ) -> Example:
        """One input."""

    @abstractmethod
    def attend(self, bags: Bags, rows: np.ndarray) -> Attended:
        """Where each relation looks in one input."""

    @abstractmethod
    def prime(self, plan: TrainingPlan, bags: Bags, rng: np.random.Generator) -> None:
        """Start the classifier where training would take it."""

    @staticmethod
    def encoder_source(settings: RelationSettings) -> str:
        """The Hugging Face name or folder that the tokenizer and the starting weights come from."""
        return settings.encoder

    @classmethod
    def starting_vocabulary(cls, settings: RelationSettings) -> Vocabulary:
        if shipped := shipped_encoder(source := cls.encoder_source(settings)):
            return restore_vocabulary(shipped)
        return Vocabulary.of_encoder(source)

    @classmethod
    def restore(cls, folder: Path, card: dict[str, Any], settings: Any, runtime: Runtime) -> Self:
        encoder, vocabulary = restore(folder, runtime)
        model = cls(encoder, vocabulary, card["labels"], settings, runtime, card["languages"])
        model.network.load_head(folder)
        model.longest_bag = card.get("longest_bag")
        if settings.calibrate:
            model.calibration = read_json(folder / saved.FITTED)["calibration"]
        return model

    def gather(self, mentions: Iterable[RelationExample]) -> Bags:
        return gather(mentions, self.vocabulary)

    def score(self, mentions: Iterable[RelationExample], *, quiet: bool = False) -> Scores:
        bags = self.gather(mentions)
        if len(bags) and not quiet:
            self.report_long_bags(bags)
        with self.runtime.explaining_memory("--batch-tokens"):
            return self.score_bags(bags)

    def evidence(self, bag: Sequence[RelationExample], columns: Sequence[int]) -> list[list[dict]]:
        explainer = Explainer(self, bag)
        readings = explainer.attend(0)
        return [explainer.sentences(readings, column) for column in columns]

    def report_long_bags(self, bags: Bags) -> None:
        sizes = np.diff(bags.members.offsets)
        several = np.flatnonzero(sizes > 1)
        read = [sum(map(len, self.readings(bags, bags.members[bag]))) for bag in several.tolist()]
        if cut := int((sizes[several] > read).sum()):
            note(
                f"{cut:,} of {len(bags):,} bags have more sentences than the model reads."
                + self.on_reading_more
            )

    def score_bags(self, bags: Bags, *, together: bool = False) -> Scores:
        orders = [bags.members[bag] for bag in range(len(bags))]
        logits = self.logits(bags, orders, together=together)
        return Scores(bags.pairs, self.labels[1:], self.probabilities(logits))

    def probabilities(self, logits: np.ndarray) -> np.ndarray:
        scale, shift = self.calibration
        return expit(scale * logits + shift)

    def logits(
        self, bags: Bags, orders: Sequence[np.ndarray], *, together: bool = False
    ) -> np.ndarray:
        """The logits, without NA's, of each list of sentences taken as a bag in that order."""
        if not orders:
            return np.zeros((0, len(self.labels) - 1))
        each = [self.readings(bags, order) for order in orders]
        readings = [rows for parts in each for rows in parts]
        logits = infer(
            self.network,
            len(readings),
            lambda n: self.example(bags, readings[n], self.settings.mask_names == 1),
            self.runtime,
            together=together,
        )
        starts = np.cumsum([0, *map(len, each[:-1])])
        # In double precision, or confident scores would all round to 1 and tie.
        return np.maximum.reduceat(logits[:, 1:], starts).astype(np.float64)

    def shown(self, bags: Bags, rows: np.ndarray, hide_names: bool) -> list[np.ndarray]:
        special = self.vocabulary.special
        return [shown(bags.sentences[row], special, self.settings, hide_names)[0] for row in rows]

    @classmethod
    def prepare(
        cls,
        train: Iterable[RelationExample],
        val: Iterable[RelationExample],
        settings: Any,
        folder: Path,
    ) -> None:
        vocabulary = cls.starting_vocabulary(settings)
        vocabulary.save(folder)
        gather(train, vocabulary).save(folder / "train")
        gather(val, vocabulary).save(folder / "val")

    @classmethod
    def train(cls, prepared: Path, settings: Any, out: Path) -> None:
        bags, held_out = (Bags.load(prepared / split) for split in ("train", "val"))
        cls.fit(bags, held_out, Vocabulary.load(prepared), settings, out)

    @classmethod
    def fit(
        cls,
        bags: Bags,
        held_out: Bags,
        vocabulary: Vocabulary,
        settings: RelationSettings,
        out: Path,
    ) -> None:
        labels, languages = label_list(bags), sorted(filter(None, bags.languages))
        if settings.calibrate and not any(set(each) & set(labels[1:]) for each in held_out.labels):
            raise InputError(
                "calibrate needs validation data with a fact. Add some, or turn it off."
            )
        with training(settings.train) as trainer:
            model = cls.untrained(vocabulary, labels, settings, trainer.runtime, languages)
            plan = model.plan(bags, held_out)
            if settings.prime_classifier:
                model.prime(plan, bags, np.random.default_rng(settings.train.seed))
            complete, seen = partial(model._complete, bags, held_out), unit_hashes(bags.pairs)
            trainer.train_and_save(model.network, plan, vocabulary, complete, seen, out)

    @classmethod
    def untrained(
        cls,
        vocabulary: Vocabulary,
        labels: list[str],
        settings: RelationSettings,
        runtime: Runtime,
        languages: Sequence[str] = (),
    ) -> Self:
        if shipped := shipped_encoder(settings.encoder):
            encoder = restore_encoder(shipped, runtime.for_training())
        else:
            encoder = Encoder.load(cls.encoder_source(settings), runtime.device)
        if settings.encoder_layers:
            encoder.keep_lowest(settings.encoder_layers)
        encoder.check_length(settings.max_length)
        encoder.make_room_for(vocabulary.special.markers)
        return cls(encoder, vocabulary, labels, settings, runtime, languages)

    def training_rows(self, bags: Bags, order: np.ndarray) -> np.ndarray:
        """What one step reads of a shuffled bag."""
        return self.readings(bags, order)[0]

    def plan(self, bags: Bags, held_out: Bags) -> TrainingPlan:
        settings, special = self.settings, self.vocabulary.special
        columns = {label: column for column, label in enumerate(self.labels)}
        gold, baseline = _gold(held_out), None
        if any(gold.values()):
            baseline = metrics.score(gold, frequency_baseline(_gold(bags), gold))["auc"]

        def example(bag: int, rng: np.random.Generator) -> Example:
            target = np.zeros(len(columns), dtype=np.float32)
            target[[columns[label] for label in bags.labels[bag]]] = 1
            rows = self.training_rows(bags, rng.permutation(bags.members[bag]))
            hide_names = settings.mask_names > 0 and rng.random() < settings.mask_names
            return self.example(bags, rows, hide_names, target)

        def validate() -> float | None:
            if not any(gold.values()):
                return None
            return metrics.score(gold, self.score_bags(held_out, together=True))["auc"]

        is_na = np.array([labels == (NA,) for labels in bags.labels])
        framing = [special.start, special.separator, special.pad, special.blank]
        return TrainingPlan(
            draw=partial(draw_bags, is_na, settings.na_ratio),
            example=example,
            loss=_loss,
            token_ids=np.union1d(bags.sentences.values, framing),
            metric="auc",
            validate=validate,
            digest=digest(bags.digest(), held_out.digest(), settings.model_dump(exclude={"train"})),
            baseline=baseline,
        )

    def _complete(self, bags: Bags, held_out: Bags, folder: Path) -> dict[str, Any]:
        settings = self.settings.model_dump()
        if self.settings.calibrate:
            logits = self.logits(held_out, [held_out.members[bag] for bag in range(len(held_out))])
            truth = np.array([np.isin(self.labels[1:], labels) for labels in held_out.labels])
            self.calibration = platt(logits, truth)
            settings["threshold"] = best_threshold(self.probabilities(logits), truth)
            note(f"The fitted threshold is {settings['threshold']:.4g}.")
            write_json(folder / saved.FITTED, {"calibration": self.calibration})
        labelled = zip(bags.pairs + held_out.pairs, bags.labels + held_out.labels, strict=True)
        knowledge = knowledge_of(labelled, held_out.names | bags.names)
        if bags.names:
            saved.write_entities(folder, knowledge)
        described = {"labels": self.labels, "languages": self.languages, "settings": settings}
        described["schema"] = Schema.stored({}, knowledge).as_json()
        return {"task": "relations", **described, "longest_bag": int(bags.lengths().max())}


def label_list(bags: Bags) -> list[str]:
    found = {label for labels in bags.labels for label in labels}
    if not found - {NA}:
        raise InputError("the training data has no relation but NA, so there is nothing to learn.")
    if NA not in found:
        warn("every entity pair in training has a relation, so the model cannot learn to say no.")
    return [NA, *sorted(found - {NA})]


def draw_bags(is_na: np.ndarray, na_ratio: float | None, rng: np.random.Generator) -> np.ndarray:
    """Every bag with a fact, and up to `na_ratio` times as many NA bags."""
    if na_ratio is None:
        return np.arange(len(is_na))
    positive, negative = np.flatnonzero(~is_na), np.flatnonzero(is_na)
    return np.concatenate(
        [positive, rng.permutation(negative)[: math.ceil(na_ratio * len(positive))]]
    )


def _gold(bags: Bags) -> metrics.Gold:
    pairs = ((str(head), str(tail)) for head, tail in bags.pairs)
    return {pair: frozenset(labels) - {NA} for pair, labels in zip(pairs, bags.labels, strict=True)}


def _loss(outputs: Tensor, targets: Tensor) -> Tensor:
    logits, further = outputs.tensor_split([targets.shape[1]], dim=1)
    return (
        functional.binary_cross_entropy_with_logits(logits, targets, reduction="sum")
        + further.sum()
    )


@torch.no_grad()
def start_at_priors(
    classifier: nn.Linear, labels: list[str], bags: Bags, drawn: np.ndarray
) -> None:
    """Set each label's bias to the log-odds that a drawn bag has it; a shared one, on average.

    From 0, the first steps only push every logit down, and the encoder can do that by giving all
    texts one vector, from which it may not recover.
    """
    counts = Counter(label for bag in drawn for label in bags.labels[bag])
    priors = (torch.tensor([counts[label] for label in labels]) + 0.5) / (len(drawn) + 1)
    classifier.bias.copy_((priors if classifier.out_features > 1 else priors.mean()).logit())
