"""Training an event model: the paper's network, the linear model, or both."""

import math
import time
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.nn.functional import cross_entropy

from factloom.console import note
from factloom.corpus.splits import split_key, stable_fraction
from factloom.corpus.text.languages import language_of_article
from factloom.errors import InputError
from factloom.events import metrics
from factloom.events.decision import choose, options
from factloom.events.detector import fit_detector
from factloom.events.embedding import Embedder
from factloom.events.features import Features
from factloom.events.linear import cross_fit, log_loss
from factloom.events.pairs import UNKNOWN, Pairs, by_article, gather
from factloom.events.predictions import by_id
from factloom.events.predictor import EventPredictor, build_network
from factloom.events.tools import Tools
from factloom.files import write_json
from factloom.learning import saved
from factloom.learning.batching import Example
from factloom.learning.digests import digest, unit_hashes
from factloom.learning.encoder import Encoder
from factloom.learning.loop import TrainingPlan
from factloom.learning.runtime import Runtime, runtime_for
from factloom.learning.trainer import training
from factloom.learning.vocabulary import Vocabulary
from factloom.project import Prepared
from factloom.settings.events import EventSettings

LINEAR_PAIRS = 100_000  # the most that the linear model is fitted on, for its memory


def train(
    pairs: Pairs,
    held_out: Pairs,
    vocabulary: Vocabulary,
    settings: EventSettings,
    out: Path,
    prepared: Prepared | None = None,
    embedder: Embedder | None = None,
) -> None:
    """The pairs are translated already. An `embedder` spares encoding what it has seen."""
    if not np.isin([0, 1], pairs.same_event).all():
        raise InputError(
            "the training articles need both kinds of sentence pair: some of the same event and "
            "some of different events."
        )
    seen = unit_hashes(article.sentences for article in pairs.articles)
    if settings.architecture == "linear":
        pairs = _within_limit(pairs, vocabulary)
        model = untrained(vocabulary, settings, runtime_for(settings.train), pairs, prepared)
        model.embedder = embedder
        _fit_alone(model, pairs, held_out, seen, out)
        return
    _report_long_pairs(pairs, settings.max_length)
    with training(settings.train) as trainer:
        model = untrained(vocabulary, settings, trainer.runtime, pairs, prepared)
        model.embedder = embedder
        plan = plan_for(model, pairs, held_out)
        complete = partial(_complete, model, pairs, held_out)
        assert model.network is not None
        trainer.train_and_save(model.network, plan, vocabulary, complete, seen, out)


def untrained(
    vocabulary: Vocabulary,
    settings: EventSettings,
    runtime: Runtime,
    pairs: Pairs,
    prepared: Prepared | None = None,
) -> EventPredictor:
    """With the network's features fitted to the training pairs."""
    tools = Tools.for_training(settings, prepared)
    model = EventPredictor(vocabulary, settings, runtime, tools, options(settings)[0])
    if settings.architecture != "linear":
        encoder = Encoder.load(settings.encoder, runtime.device)
        encoder.check_length(settings.max_length)
        with torch.random.fork_rng([]):  # loading a tagger draws random numbers
            model.features["network"] = Features.fit(pairs.articles, tools, None)
            tools.analyses(pairs.articles if settings.pos else [])
        model.network = build_network(encoder, settings, model.features["network"])
    return model


def frozen_embedder(vocabulary: Vocabulary, settings: EventSettings, runtime: Runtime) -> Embedder:
    return Embedder(Encoder.load(settings.encoder, runtime.device), vocabulary, runtime)


def _fit_alone(
    model: EventPredictor, pairs: Pairs, held_out: Pairs, seen: np.ndarray, out: Path
) -> None:
    with saved.writing(out, seen) as folder, model.runtime.explaining_memory("train.batch_tokens"):
        started = time.monotonic()
        card = _complete(model, pairs, held_out, folder)
        write_json(folder / saved.TIMING, {"epoch_seconds": time.monotonic() - started})
        loss = log_loss(model.logits(pairs)[1], pairs.same_event, pairs.same_event != UNKNOWN)
        history = [{"epoch": 1, "loss": loss, "validation": card["validation"]}]
        model.vocabulary.save(folder)
        saved.write_card(folder, card | {"metric": "conll_f1", "best_epoch": 1, "history": history})


def _complete(model: EventPredictor, pairs: Pairs, held_out: Pairs, folder: Path) -> dict[str, Any]:
    """Fit all that is not the network, save it, and return the card."""
    settings = model.settings
    unseen = None
    if settings.architecture != "esci":
        unseen = _fit_linear(model, _within_limit(pairs, model.vocabulary))
    logits = model.logits(held_out)
    articles, choosing_from = held_out.articles, logits
    if settings.architecture == "linear" and unseen is not None:  # far more articles to choose on
        articles, both = articles + pairs.articles, np.concatenate([logits[1], unseen])
        choosing_from = both, both
    shares = {option.network_share for option in options(settings)}
    scores = {share: model.mixed(choosing_from, share) for share in shares}
    model.decision = choose(settings, articles, scores)
    if len(options(settings)) > 1:
        note(f"Chose {model.decision.clustering} clustering above {model.decision.threshold}.")
    model.save_fitted(folder)
    everything = pairs.articles + held_out.articles
    spoken = (language_of_article(a) if settings.needs_tagger else a.language for a in everything)
    return {
        "task": "events",
        "settings": settings.model_dump(),
        "languages": sorted(set(spoken) - {""}),
        "tools": model.tools.describe(),
        "validation": _conll_f1(model, held_out, model.mixed(logits, model.decision.network_share)),
    }


def _within_limit(pairs: Pairs, vocabulary: Vocabulary) -> Pairs:
    if len(pairs) <= LINEAR_PAIRS:
        return pairs
    order = sorted(pairs.articles, key=lambda a: (not a.answers, stable_fraction(str(a.id))))
    totals = np.cumsum([math.comb(len(article.sentences), 2) for article in order])
    kept = order[: max(1, int(np.searchsorted(totals, LINEAR_PAIRS, side="right")))]
    if len(kept) < len(order):
        note(f"The linear model is fitted on a sample of {len(kept):,} of {len(order):,} articles.")
    return gather(kept, vocabulary)


def _fit_linear(model: EventPredictor, pairs: Pairs) -> np.ndarray | None:
    """Fit the linear model and the detector. Returns the pairs' out-of-fold logits."""
    articles, labels = pairs.articles, pairs.same_event
    embedder = model.embedder or frozen_embedder(model.vocabulary, model.settings, model.runtime)
    model.embedder, model.detector = embedder, fit_detector(articles, embedder)
    model.features["linear"] = Features.fit(articles, model.tools, embedder)
    table, known = model.features["linear"].table(articles), labels != UNKNOWN
    counts = [len(own) for own in by_article(articles, labels)]
    # The metrics count sentences, so a long article's many pairs must not outweigh the rest.
    shares = np.repeat([1 / len(article.sentences) for article in articles], counts)
    shares *= known / shares[known].mean()
    _, groups = np.unique([split_key(article) for article in articles], return_inverse=True)
    model.linear, unseen = cross_fit(table, labels, shares, np.repeat(groups, counts))
    return unseen


def _conll_f1(model: EventPredictor, held_out: Pairs, scores: np.ndarray) -> float | None:
    if not len(held_out):
        return None
    records = model.decision.records(held_out.articles, scores)
    return metrics.score(held_out.articles, by_id(records))["conll_f1"]


def plan_for(model: EventPredictor, pairs: Pairs, held_out: Pairs) -> TrainingPlan:
    settings, special = model.settings, model.vocabulary.special
    pairs, held_out = model.with_features(pairs), model.with_features(held_out)
    known = np.flatnonzero(pairs.same_event != UNKNOWN)
    balanced = len(known) / (2 * np.bincount(pairs.same_event[known], minlength=2))
    class_weights = torch.tensor(balanced, dtype=torch.float32, device=model.runtime.device)
    alone = settings.model_copy(update={"architecture": "esci"})

    def example(pair: int, _: np.random.Generator) -> Example:
        return pairs.example(pair, special, settings.max_length, pairs.same_event[pair])

    def validate() -> float | None:
        logits = model.network_logits(held_out, together=True)
        scores = model.mixed((logits, logits), 1)
        model.decision = choose(alone, held_out.articles, {1: scores})
        return _conll_f1(model, held_out, scores)

    return TrainingPlan(
        draw=lambda _: known,
        example=example,
        loss=partial(cross_entropy, weight=class_weights, reduction="sum"),
        token_ids=np.union1d(pairs.sentences.values, [special.start, special.separator]),
        metric="conll_f1",
        validate=validate,
        digest=digest(pairs.digest(), held_out.digest(), settings.model_dump(exclude={"train"})),
    )


def _report_long_pairs(pairs: Pairs, max_length: int) -> None:
    lengths = np.diff(pairs.sentences.offsets)[pairs.rows].sum(axis=1) + 3
    if long := int((lengths > max_length).sum()):
        note(f"{long:,} of {len(pairs):,} training pairs exceed {max_length} tokens and are cut.")
