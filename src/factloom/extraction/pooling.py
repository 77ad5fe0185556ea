"""Judging each pair once, from its sentences in all articles."""

from collections import defaultdict
from collections.abc import Iterable
from typing import TYPE_CHECKING

from factloom.extraction.extraction import Judged, as_mention
from factloom.extraction.scanning import Scanned, Sighting

if TYPE_CHECKING:
    from factloom.relations.predictor import RelationPredictor


def judge_bags(model: "RelationPredictor", articles: Iterable[Scanned]) -> Judged:
    gathered: dict[tuple[str, str], list[Sighting]] = defaultdict(list)
    for article in articles:
        for sighting in article.sightings():
            gathered[sighting.pair].append(sighting)
    bags = list(gathered.values())

    def evidence(row: int, column: int) -> list[Sighting]:
        """Sentences that the model had no room to read come last."""
        if len(bag := bags[row]) == 1:
            return bag
        (quoted,) = model.evidence(list(map(as_mention, bag)), [column])
        weights = {each["text"]: each["weight"] for each in quoted}
        return sorted(bag, key=lambda sighting: -weights.get(sighting.sentence.text, -1))

    scores = model.score(as_mention(sighting) for bag in bags for sighting in bag)
    pairs = [(bag[0].head.entity, bag[0].tail.entity) for bag in bags]
    return Judged(pairs, scores.values, evidence)
