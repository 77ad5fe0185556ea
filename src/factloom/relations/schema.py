"""What the training facts show of each relation: whether it is symmetric, and between what."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

from factloom.text.names import kind_of

_ENOUGH = 10  # facts of a relation, to tell which types it joins
_RARE = 0.02  # a pair of types with less than this share, or with one fact, is taken for a slip


@dataclass(frozen=True)
class Schema:
    symmetric: frozenset[str] = frozenset()
    joins: Mapping[str, list[list[str]]] = field(default_factory=dict)  # head and tail types

    @classmethod
    def of(cls, facts: Iterable[tuple[Any, str, Any]], types: Mapping[Hashable, str]) -> Self:
        distinct = set(facts)
        totals = Counter(relation for _, relation, _ in distinct)
        mutual = Counter(r for head, r, tail in distinct if (tail, r, head) in distinct)
        typed: dict[str, Counter[tuple[str, str]]] = defaultdict(Counter)
        for head, relation, tail in distinct:
            if types.get(head) and types.get(tail):
                typed[relation][_named(types[head]), _named(types[tail])] += 1
        joins = {
            relation: sorted(list(pair) for pair, n in seen.items() if n > max(1, _RARE * total))
            for relation, seen in sorted(typed.items())
            if (total := seen.total()) >= _ENOUGH
        }
        return cls(frozenset(r for r, n in mutual.items() if 2 * n >= totals[r]), joins)

    @classmethod
    def stored(cls, card: dict[str, Any], knowledge: dict[str, Any] | None) -> Self:
        if "schema" in card:
            return cls(frozenset(card["schema"]["symmetric"]), card["schema"]["joins"])
        if knowledge is None:
            return cls()
        types = {entity["id"]: entity["type"] for entity in knowledge["entities"]}
        return cls.of(map(tuple, knowledge["facts"]), types)

    def as_json(self) -> dict[str, Any]:
        return {"symmetric": sorted(self.symmetric), "joins": self.joins}

    @cached_property
    def _familiar(self) -> set[str]:
        return {name for pairs in self.joins.values() for pair in pairs for name in pair}

    def fits(self, head_type: str, relation: str, tail_type: str) -> bool:
        """A type that training never showed fits anything: a tagger may name types otherwise."""
        own = _named(head_type), _named(tail_type)
        return not self.joins.get(relation) or any(
            all(a == b or a not in self._familiar for a, b in zip(own, pair, strict=True))
            for pair in self.joins[relation]
        )


def _named(entity_type: str) -> str:
    kind = kind_of(entity_type)
    return kind if kind in ("PER", "ORG", "LOC") else entity_type.upper()
