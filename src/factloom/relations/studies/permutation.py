"""The paper's entity permutation: each bag with a fact gets a pair that no split has."""

import random
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from factloom.datasets.records import NA, RelationExample
from factloom.relations.studies.sampling import Pair

_TRIES = 50
_Pools = dict[tuple, list[tuple[str, str]]]  # the ids and names of each kind of entity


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
