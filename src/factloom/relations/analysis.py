"""What a model attends to, and where it is most confidently wrong."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from factloom.console import progress
from factloom.datasets.records import RelationExample
from factloom.relations import metrics
from factloom.relations.evidence import Explainer
from factloom.relations.models.pare import Pare
from factloom.relations.predictions import Scores
from factloom.relations.predictor import RelationPredictor
from factloom.relations.robustness import Pair, held_out, of_pairs, sample
from factloom.settings.training import StudySettings

_BAGS = 1000  # as in the paper
_WORDS, _MISTAKES, _SENTENCES = 8, 5, 3  # shown of each relation, kind of mistake, and bag


def analyse(
    model: RelationPredictor, corpus: Path, predicted: Scores, settings: StudySettings
) -> dict[str, Any]:
    mentions, threshold = held_out(corpus), model.settings.threshold
    gold = metrics.gold_facts(mentions)
    scores = predicted.of(gold)
    truth = np.array([[name in gold[pair] for name in scores.relations] for pair in gold])
    is_right = ((scores.values > threshold) == truth).all(axis=1) & truth.any(axis=1)
    right = sample(
        (p for p, ok in zip(gold, is_right, strict=True) if ok), settings.sample or _BAGS
    )
    parts = {"encoder": model.network.encoder, "head": model.network.head}
    attended = None
    if isinstance(model, Pare) and model.settings.summary != "cls":
        attended = attention(model, of_pairs(mentions, right), gold)
    return {
        "threshold": threshold,
        "parameters": {n: sum(p.numel() for p in part.parameters()) for n, part in parts.items()},
        "by_relation": metrics.by_relation(gold, scores, threshold),
        "attention": attended,
        "mistakes": _mistakes(model, mentions, list(gold), scores.values, truth),
    }


def attention(
    model: Pare, mentions: Sequence[RelationExample], gold: metrics.Gold
) -> dict[str, Any]:
    """The share on padding for true and false relations, and each relation's favourite words."""
    explainer = Explainer(model, mentions)
    on_padding: dict[bool, list[float]] = {True: [], False: []}
    words: dict[str, Counter[str]] = defaultdict(Counter)
    for bag, (head, tail) in enumerate(progress(explainer.bags.pairs, "attention", "bags")):
        readings = explainer.attend(bag)
        assert readings[0].padding is not None
        for column, relation in enumerate(model.labels[1:]):
            holds = relation in gold[str(head), str(tail)]
            on_padding[holds].append(float(readings[0].padding[column]))
            if holds:
                words[relation].update(_favourite(explainer.sentences(readings, column)))
    means = {holds: float(np.mean(each)) if each else None for holds, each in on_padding.items()}
    return {
        "bags": len(explainer.bags),
        "on_padding": {"true": means[True], "false": means[False]},
        "words": {relation: words[relation].most_common(_WORDS) for relation in sorted(words)},
    }


def _favourite(sentences: list[dict[str, Any]]) -> list[str]:
    """The most attended word, if there is one that is neither a stop word nor part of a name."""
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    weighted = [
        (word["weight"], text)
        for sentence in sentences
        for word in sentence["words"]
        if (text := word["word"].lower()).isalpha() and text not in ENGLISH_STOP_WORDS
        if not any(a <= word["pos"][0] < b for a, b in (sentence["head_pos"], sentence["tail_pos"]))
    ]
    return [max(weighted)[1]] if weighted else []


def _mistakes(
    model: RelationPredictor,
    mentions: Sequence[RelationExample],
    pairs: list[Pair],
    values: np.ndarray,
    truth: np.ndarray,
) -> list[dict[str, Any]]:
    wrong = (values > model.settings.threshold) != truth
    chosen = []
    for missed in (False, True):
        cells = np.argwhere(wrong & (truth == missed))
        confidence = values[tuple(cells.T)] * (1 if missed else -1)
        chosen += cells[np.argsort(confidence, kind="stable")[:_MISTAKES]].tolist()
    return [
        {
            "pair": pairs[row],
            "relation": model.labels[column + 1],
            "score": float(values[row, column]),
            "is_missed": bool(truth[row, column]),
            "gold": [model.labels[n + 1] for n in np.flatnonzero(truth[row])],
            "evidence": model.evidence(of_pairs(mentions, {pairs[row]}), [column])[0][:_SENTENCES],
        }
        for row, column in chosen
    ]
