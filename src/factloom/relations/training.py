"""Training PARE and its rivals."""

import math
from collections import Counter
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from factloom.console import note, warn
from factloom.corpus.records import NA
from factloom.errors import InputError
from factloom.files import write_json, write_json_lines
from factloom.learning import saved
from factloom.learning.batching import Example
from factloom.learning.digests import digest, unit_hashes
from factloom.learning.encoder import Encoder
from factloom.learning.loop import Course
from factloom.learning.runtime import Runtime
from factloom.learning.trainer import training
from factloom.learning.vocabulary import Vocabulary
from factloom.relations import metrics
from factloom.relations.bags import Bags
from factloom.relations.calibration import best_threshold, platt
from factloom.relations.encoders import encoder_source
from factloom.relations.long_bags import note_for_training
from factloom.relations.model import PareHead
from factloom.relations.predictor import RelationPredictor, build_network
from factloom.relations.priming import PASSAGES, prime, start_at_shares
from factloom.relations.rivals.sentences import Noise, SentenceBag
from factloom.settings.relations import RelationSettings


def train(
    bags: Bags, held_out: Bags, vocabulary: Vocabulary, settings: RelationSettings, out: Path
) -> None:
    labels, languages = label_list(bags), sorted(filter(None, bags.languages))
    if settings.calibrate and not any(set(each) & set(labels[1:]) for each in held_out.labels):
        raise InputError("calibrate needs validation data with a fact. Add some, or turn it off.")
    if settings.architecture == "pare":
        note_for_training(bags.lengths(), settings.max_length)
    with training(settings.train) as trainer:
        model = untrained(vocabulary, labels, settings, trainer.runtime, languages)
        course = course_for(model, bags, held_out)
        if settings.prime_classifier:
            _prime(model, course, bags)
        complete = partial(_complete, model, bags, held_out)
        seen = unit_hashes(bags.pairs)
        trainer.train_and_save(model.network, course, vocabulary, complete, seen, out)


def _prime(model: RelationPredictor, course: Course, bags: Bags) -> None:
    settings, head = model.settings, model.network.head
    rng = np.random.default_rng(settings.train.seed)
    if isinstance(head, PareHead):
        passages = [course.example(bag, rng) for bag in rng.permutation(len(bags))[:PASSAGES]]
        prime(model.network, passages)
        return
    drawn = course.draw(rng)
    counts = Counter(label for bag in drawn for label in bags.labels[bag])
    classifier = head if settings.architecture == "pare" else head.aggregation.classifier
    start_at_shares(classifier, [counts[label] for label in model.labels], len(drawn))


def _complete(model: RelationPredictor, bags: Bags, held_out: Bags, folder: Path) -> dict[str, Any]:
    settings = model.settings.model_dump()
    if model.settings.calibrate:
        logits = model.logits(held_out, [held_out.members[bag] for bag in range(len(held_out))])
        truth = np.array([np.isin(model.labels[1:], labels) for labels in held_out.labels])
        model.calibration = platt(logits, truth)
        settings["threshold"] = best_threshold(model.probabilities(logits), truth)
        note(
            f"The fitted threshold is {settings['threshold']:.4g}; give it to `score --threshold`."
        )
        write_json(folder / saved.FITTED, {"calibration": model.calibration})
    if bags.names:
        write_json_lines(folder / saved.KNOWLEDGE, [_knowledge(bags, held_out)])
    described = {"labels": model.labels, "languages": model.languages, "settings": settings}
    return {"task": "relations", **described, "longest_bag": int(bags.lengths().max())}


def _knowledge(bags: Bags, held_out: Bags) -> dict[str, Any]:
    facts = [
        [str(head), label, str(tail)]
        for part in (bags, held_out)
        for (head, tail), labels in zip(part.pairs, part.labels, strict=True)
        for label in labels
        if label != NA
    ]
    entities = [
        {"id": key, "type": kind, "names": names}
        for key, (kind, names) in (held_out.names | bags.names).items()
    ]
    return {"entities": entities, "facts": facts}


def label_list(bags: Bags) -> list[str]:
    found = {label for labels in bags.labels for label in labels}
    if not found - {NA}:
        raise InputError("the training data has no relation but NA, so there is nothing to learn.")
    if NA not in found:
        warn("the training data has no NA bag, so the model cannot learn to say no.")
    return [NA, *sorted(found - {NA})]


def untrained(
    vocabulary: Vocabulary,
    labels: list[str],
    settings: RelationSettings,
    runtime: Runtime,
    languages: list[str] | None = None,
) -> RelationPredictor:
    encoder = Encoder.load(encoder_source(settings), runtime.device)
    encoder.check_length(settings.max_length)
    encoder.make_room_for(vocabulary.special.markers)
    network = build_network(encoder, vocabulary, settings, len(labels), len(languages or ()))
    return RelationPredictor(network, vocabulary, labels, settings, runtime, languages or [])


def course_for(model: RelationPredictor, bags: Bags, held_out: Bags) -> Course:
    settings, special = model.settings, model.vocabulary.special
    columns = {label: column for column, label in enumerate(model.labels)}
    gold = {
        (str(head), str(tail)): frozenset(labels) - {NA}
        for (head, tail), labels in zip(held_out.pairs, held_out.labels, strict=True)
    }
    noise = Noise(bags.sentences.values, special) if settings.architecture == "cil" else None

    def example(bag: int, rng: np.random.Generator) -> Example:
        target = np.zeros(len(columns), dtype=np.float32)
        target[[columns[label] for label in bags.labels[bag]]] = 1
        rows = model.readings(bags, rng.permutation(bags.members[bag]))[0]
        if settings.architecture != "pare":
            rows = rows[: settings.bag_size]
        hide_names = settings.mask_names > 0 and rng.random() < settings.mask_names
        made = model.example(bags, rows, hide_names, target)
        return noise.added_to(made, rng) if noise and isinstance(made, SentenceBag) else made

    def validate() -> float | None:
        if not any(gold.values()):
            return None
        return metrics.score(gold, model.score_bags(held_out, together=True))["auc"]

    is_na = np.array([labels == (NA,) for labels in bags.labels])
    framing = [special.start, special.separator, special.pad, special.blank]
    return Course(
        draw=partial(draw_bags, is_na, settings.na_ratio),
        example=example,
        loss=_loss,
        token_ids=np.union1d(bags.sentences.values, framing),
        metric="auc",
        validate=validate,
        digest=digest(bags.digest(), held_out.digest(), settings.model_dump(exclude={"train"})),
    )


def _loss(outputs: Tensor, targets: Tensor) -> Tensor:
    logits, further = outputs.tensor_split([targets.shape[1]], dim=1)
    return binary_cross_entropy_with_logits(logits, targets, reduction="sum") + further.sum()


def draw_bags(is_na: np.ndarray, na_ratio: float | None, rng: np.random.Generator) -> np.ndarray:
    """Every bag with a fact, and up to `na_ratio` times as many NA bags."""
    if na_ratio is None:
        return np.arange(len(is_na))
    positive, negative = np.flatnonzero(~is_na), np.flatnonzero(is_na)
    return np.concatenate(
        [positive, rng.permutation(negative)[: math.ceil(na_ratio * len(positive))]]
    )
