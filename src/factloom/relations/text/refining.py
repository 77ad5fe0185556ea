"""Making extracted facts easier to trust: plausible types, and the telling sentence first."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from factloom.console import note, progress
from factloom.corpus.records import Mention
from factloom.corpus.text.knowledge import Knowledge
from factloom.relations.evidence import Witness, deciding
from factloom.relations.text.extraction import Fact

if TYPE_CHECKING:
    from factloom.relations.models.bag_model import BagModel

_ENOUGH = 10  # known facts of a relation, to tell which types it joins


def of_fitting_types(facts: Sequence[Fact], known: Knowledge) -> list[Fact]:
    """Leave out a fact between types that its relation never joins, such as one read backwards."""
    types = {key: entity.type for key, entity in known.entities.items() if entity.type}
    joined: dict[str, Counter[tuple[str, str]]] = defaultdict(Counter)
    for (head, tail), relations in known.facts.items():
        for relation in relations if head in types and tail in types else ():
            joined[relation][types[head], types[tail]] += 1
    familiar = set(types.values())  # a tagger may name its types otherwise than the sheet

    def fits(fact: Fact) -> bool:
        pair, seen = (fact.head.type, fact.tail.type), joined[fact.relation]
        return pair in seen or seen.total() < _ENOUGH or not familiar.issuperset(pair)

    kept = list(filter(fits, facts))
    if dropped := len(facts) - len(kept):
        note(f"Left out facts between types that their relation never joined before: {dropped:,}.")
    return kept


def most_attended_first(
    facts: Sequence[Fact], mentions: Iterable[Mention], model: BagModel
) -> list[Fact]:
    """Sentences that the model had no room to read come last."""
    several = {(fact.head.id, fact.tail.id) for fact in facts if len(fact.evidence) > 1}
    witness = Witness(model, [each for each in mentions if (each.head, each.tail) in several])
    weights: dict[tuple, dict[str, float]] = defaultdict(dict)
    for bag, pair in enumerate(progress(witness.bags.pairs, "evidence", "bags", leave=False)):
        readings = witness.attend(bag)
        for column, relation in enumerate(model.labels[1:]):
            best = deciding(readings, column)
            texts = (witness.mentions[row].text for row in best.rows)
            weights[*pair, relation] = dict(zip(texts, best.sentences[column], strict=True))

    def ranked(fact: Fact) -> Fact:
        own = weights[fact.head.id, fact.tail.id, fact.relation]
        order = sorted(fact.evidence, key=lambda sighting: -own.get(sighting.sentence.text, -1))
        return fact._replace(evidence=order)

    return list(map(ranked, facts))
