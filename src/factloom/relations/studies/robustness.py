"""How a model's AUC stands up to other names, orders, lengths and languages."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, combinations
from pathlib import Path
from typing import Any

import numpy as np

from factloom.datasets.records import RelationExample
from factloom.datasets.tables import load_examples
from factloom.learning.significance import spread
from factloom.relations import metrics
from factloom.relations.bags import Bags, gather
from factloom.relations.models.bag_model import BagModel
from factloom.relations.predictions import Scores
from factloom.relations.predictor import RelationPredictor
from factloom.relations.studies.permutation import permuted
from factloom.relations.studies.sampling import held_out, of_pairs, sample
from factloom.settings.training import StudySettings

BINS = 7
_MOST_LANGUAGES = 5  # the study of languages tries every subset


def robustness(
    model: RelationPredictor, corpus: Path, predicted: Scores, settings: StudySettings
) -> dict[str, Any]:
    """`predicted` is the model's scores for all the held-out bags."""
    everything = held_out(corpus)
    gold = metrics.gold_facts(everything)
    mentions = of_pairs(everything, chosen := sample(gold, settings.sample))
    before = auc_of(gold, predicted, chosen)
    train = corpus / "train.parquet"
    unseen = chain.from_iterable(map(load_examples, sorted({*corpus.glob("*.parquet")} - {train})))
    renamed, changed = permuted(mentions, unseen, load_examples(train))
    after = _auc(model, renamed)
    loss = 1 - after / before if before and after is not None else None
    by_language, language_study = _languages(model, mentions)
    return {
        "bags": len(chosen),
        "auc": before,
        "entity_permutation": {"auc": after, "loss": loss, "bags_changed": changed},
        "sentence_orders": _orders(model, mentions, predicted, settings.orders),
        "length_bins": length_bins(gather(everything, model.vocabulary), gold, predicted),
        "by_language": by_language,
        "languages_in_a_bag": language_study,
    }


def auc_of(gold: metrics.Gold, scores: Scores, pairs: Any) -> float | None:
    return metrics.score({pair: gold[pair] for pair in pairs}, scores.of(pairs))["auc"]


def _auc(model: RelationPredictor, mentions: Sequence[RelationExample]) -> float | None:
    return metrics.score(metrics.gold_facts(mentions), model.score(mentions, quiet=True))["auc"]


def random_orders(bags: Bags, count: int) -> list[list[tuple[int, ...]]]:
    rng = np.random.default_rng(0)
    return [
        [tuple(rng.permutation(bags.members[b])) for b in range(len(bags))] for _ in range(count)
    ]


def _orders(
    model: RelationPredictor, mentions: Sequence[RelationExample], predicted: Scores, count: int
) -> dict[str, Any]:
    if not isinstance(model, BagModel):  # the others put no pair's sentences in an order
        return {"count": 0, "auc": None, "macro_f1": None}
    bags, gold = model.gather(mentions), metrics.gold_facts(mentions)
    draws, usual = random_orders(bags, count), [bags.members[bag] for bag in range(len(bags))]

    def read(order: Any) -> tuple[tuple[int, ...], ...]:
        """Orders that give the model the same input are run once. A rival's input is a set."""
        arrange: Any = tuple if model.reads_in_order else sorted
        return tuple(tuple(arrange(rows)) for rows in model.readings(bags, np.array(order)))

    own = predicted.of([(str(head), str(tail)) for head, tail in bags.pairs])
    scores = dict(zip(map(read, usual), own.values, strict=True))
    inputs = [[read(order) for order in draw] for draw in draws]
    met = (zip(keys, draw, strict=True) for keys, draw in zip(inputs, draws, strict=True))
    new = {key: np.array(order) for each in met for key, order in each if key not in scores}
    scores |= zip(new, model.probabilities(model.logits(bags, list(new.values()))), strict=True)
    tables = (np.array([scores[key] for key in keys]) for keys in inputs)
    threshold = model.settings.threshold
    runs = [metrics.score(gold, Scores(own.pairs, own.relations, t), threshold) for t in tables]
    return {"count": count} | {key: spread(run[key] for run in runs) for key in ("auc", "macro_f1")}


def length_bins(bags: Bags, gold: metrics.Gold, scores: Scores) -> list[dict[str, Any]]:
    """The bags with a fact, in bins of equal size by their tokens before any are cut."""
    pairs = [(str(head), str(tail)) for head, tail in bags.pairs]
    sized = sorted(
        (int(n), pair) for n, pair in zip(bags.lengths(), pairs, strict=True) if gold[pair]
    )
    parts = ([sized[n] for n in part] for part in np.array_split(np.arange(len(sized)), BINS))
    return [
        {
            "tokens": [part[0][0], part[-1][0]],
            "bags": len(part),
            "auc": auc_of(gold, scores, [pair for _, pair in part]),
        }
        for part in parts
        if part
    ]


def language_subsets(
    mentions: Sequence[RelationExample],
) -> Iterator[tuple[int, list[RelationExample]]]:
    """For each subset of the languages, its size and its part of the bags that have them all."""
    languages = sorted({mention.language for mention in mentions} - {""})
    spoken = defaultdict(set)
    for mention in mentions:
        spoken[mention.pair].add(mention.language)
    whole = of_pairs(mentions, {pair for pair in spoken if spoken[pair] >= set(languages)})
    for size in range(1, len(languages) + 1) if whole and len(languages) <= _MOST_LANGUAGES else ():
        for kept in combinations(languages, size):
            yield size, [mention for mention in whole if mention.language in kept]


def _languages(
    model: RelationPredictor, mentions: Sequence[RelationExample]
) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    if len(languages := sorted({mention.language for mention in mentions} - {""})) < 2:
        return {}, []
    alone = {code: _auc(model, [m for m in mentions if m.language == code]) for code in languages}
    aucs, bags = defaultdict(list), 0
    for size, part in language_subsets(mentions):
        aucs[size].append(_auc(model, part))
        bags = len({mention.pair for mention in part})
    study = [
        {"languages": n, "bags": bags, "auc": spread(each)["mean"]} for n, each in aucs.items()
    ]
    return alone, study
