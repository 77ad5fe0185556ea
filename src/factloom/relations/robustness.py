"""How a model's AUC stands up to other names, orders, lengths and languages."""

import random
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, combinations
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from factloom.datasets.records import NA, RelationExample
from factloom.datasets.splits import stable_fraction
from factloom.datasets.tables import labelled_split, load_examples
from factloom.learning.significance import spread
from factloom.relations import metrics
from factloom.relations.bags import Bags, gather
from factloom.relations.models.bag_model import BagModel
from factloom.relations.predictions import Scores
from factloom.relations.predictor import RelationPredictor
from factloom.settings.training import StudySettings

BINS = 7
_MOST_LANGUAGES = 5  # the study of languages tries every subset

_TRIES = 50
_Pools = dict[tuple, list[tuple[str, str]]]  # the ids and names of each kind of entity

Pair = tuple[str, str]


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


class _Entity(NamedTuple):
    id: str
    start: int
    end: int
    type: str


def _entities(m: RelationExample) -> tuple[_Entity, _Entity]:
    head = _Entity(str(m.head), m.head_start, m.head_end, m.head_type)
    return head, _Entity(str(m.tail), m.tail_start, m.tail_end, m.tail_type)


def _kinds(mention: RelationExample, role: int) -> list[tuple]:
    """What an entity may be swapped within: its type, or else its role in each of its relations."""
    if kind := _entities(mention)[role].type:
        return [(kind,)]
    return [(role, relation) for relation in mention.relations if relation != NA]


def permuted(
    mentions: Sequence[RelationExample],
    unseen: Iterable[RelationExample],
    trained_on: Iterable[RelationExample] = (),
    seed: int = 0,
) -> tuple[list[RelationExample], int]:
    """The mentions with one entity of each fact's bag replaced, and how many bags that changed.

    A bag stays as it is if its two names overlap, or if no new pair can be found for it.
    """
    pools, taken = _pools_and_pairs(unseen, trained_on)
    bags: dict[Pair, list[RelationExample]] = defaultdict(list)
    for mention in mentions:
        bags[mention.pair].append(mention)
    rng, result, changed = random.Random(seed), [], 0
    for pair, bag in sorted(bags.items()):
        for role, key, name in _candidates(bag, pools, rng):
            if len(new := frozenset((key, pair[1 - role]))) == 2 and new not in taken:
                taken.add(new)
                bag, changed = [_renamed(mention, role, key, name) for mention in bag], changed + 1
                break
        result += bag
    return result, changed


def _pools_and_pairs(
    unseen: Iterable[RelationExample], trained_on: Iterable[RelationExample]
) -> tuple[_Pools, set[frozenset[str]]]:
    """An entity that training showed in a relation's role is left out: it gives the label away."""
    pairs, telling = set(), set()
    names: dict[tuple, dict[str, str]] = defaultdict(dict)
    for is_trained_on, mentions in ((True, trained_on), (False, unseen)):
        for mention in mentions:
            pairs.add(frozenset(mention.pair))
            for role, entity in enumerate(_entities(mention)):
                for kind in _kinds(mention, role):
                    if is_trained_on and not entity.type:
                        telling.add((kind, entity.id))
                    elif (kind, entity.id) not in telling:
                        names[kind].setdefault(entity.id, mention.text[entity.start : entity.end])
    return {kind: sorted(pool.items()) for kind, pool in names.items()}, pairs


def _candidates(
    bag: list[RelationExample], pools: _Pools, rng: random.Random
) -> Iterator[tuple[int, str, str]]:
    """The paper's entity permutation: each bag with a fact gets a pair that no split has."""
    stating = next((mention for mention in bag if set(mention.relations) - {NA}), None)
    overlaps = any(m.head_start < m.tail_end and m.tail_start < m.head_end for m in bag)
    for _ in range(0 if stating is None or overlaps else _TRIES):
        assert stating is not None
        role = rng.randrange(2)
        if pool := pools.get(_kinds(stating, role)[0]):
            yield role, *rng.choice(pool)


def _renamed(mention: RelationExample, role: int, key: str, name: str) -> RelationExample:
    """Wherever else the old name stands, it goes too."""
    entities, text = _entities(mention), mention.text
    old = text[entities[role].start : entities[role].end]
    elsewhere = re.compile(rf"(?<!\w){re.escape(old)}(?!\w)")
    made, spans, done = "", {}, 0
    for place, entity in sorted(enumerate(entities), key=lambda item: item[1].start):
        made += elsewhere.sub(lambda _: name, text[done : entity.start])
        written = name if place == role else text[entity.start : entity.end]
        spans[place], made, done = (len(made), len(made + written)), made + written, entity.end
    made += elsewhere.sub(lambda _: name, text[done:])
    head, tail = (key if place == role else entity.id for place, entity in enumerate(entities))
    return RelationExample._make((head, tail, made, *spans[0], *spans[1], *mention[7:]))


def held_out(corpus: Path) -> list[RelationExample]:
    return list(load_examples(corpus / f"{labelled_split(corpus)}.parquet"))


def sample(pairs: Iterable[Pair], size: int | None) -> set[Pair]:
    """The same pairs for every model."""
    return set(sorted(pairs, key=lambda pair: stable_fraction("study\t" + "\t".join(pair)))[:size])


def of_pairs(mentions: Iterable[RelationExample], pairs: set[Pair]) -> list[RelationExample]:
    return [mention for mention in mentions if mention.pair in pairs]
