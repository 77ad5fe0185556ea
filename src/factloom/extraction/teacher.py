"""A model's second opinion on what the facts sheet makes of each sentence."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

import numpy as np

from factloom.datasets.records import NA
from factloom.extraction.extraction import as_mention
from factloom.extraction.scanning import Sighting

if TYPE_CHECKING:
    from factloom.relations.predictor import RelationPredictor

_UNSTATED = 0.05  # a sentence that scores below this only names the two entities


class Teacher:
    """`relations` are those to learn. With none, they are the model's."""

    def __init__(self, model: "RelationPredictor", relations: Collection[str]) -> None:
        self._model, self._names = model, model.labels[1:]
        own = {_plain(name): name for name in relations or self._names}
        self._taught = [own.get(_plain(name)) for name in self._names]  # None if it is not wanted
        self._knows_all = set(own.values()) <= set(self._taught)
        self.counts: Counter[str] = Counter(rows_from_model=0, rows_unstated=0, rows_doubted=0)

    def scores(self, sightings: Sequence[Sighting]) -> np.ndarray:
        """(sightings, 2, relations): each in its own sentence, forwards and then backwards."""
        sentences: dict[str, int] = {}
        rows = []
        for row in map(as_mention, sightings):
            n = sentences.setdefault(row.text, len(sentences))
            rows.append(row._replace(head=f"{n}:{row.head}", tail=f"{n}:{row.tail}", article=""))
        scores = self._model.score(rows, quiet=True)
        forwards = scores.of(row.pair for row in rows)
        backwards = scores.of(row.pair[::-1] for row in rows)
        return np.stack([forwards.values, backwards.values], axis=1)

    def stated(self, known: tuple[str, ...], scores: np.ndarray) -> tuple[str, ...]:
        """Those of a pair's known relations that its sentence may state."""

        def best(relation: str) -> float:  # of a relation that the model lacks, any link will do
            taught = relation in self._taught
            return scores[0, self._taught.index(relation)] if taught else scores.max()

        kept = tuple(relation for relation in known if best(relation) > _UNSTATED)
        self.counts["rows_unstated"] += len(known) - len(kept)
        return kept

    def unlisted(self, sighting: Sighting, scores: np.ndarray) -> tuple[str, ...]:
        """The labels of a pair that the sheet has in neither direction, if it is to be kept."""
        schema, types = self._model.schema, (sighting.head.entity.type, sighting.tail.entity.type)
        threshold, found = self._model.settings.threshold, []
        for name, taught, own, reverse in zip(self._names, self._taught, *scores, strict=True):
            is_likelier = own > reverse or name in schema.symmetric
            if taught and own > threshold and is_likelier and schema.fits(types[0], name, types[1]):
                found.append(taught)
        self.counts["rows_from_model"] += len(found)
        # The model sees some link, which may be a wanted relation that it knows by another name.
        if not found and not self._knows_all and scores.max() > threshold:
            self.counts["rows_doubted"] += 1
            return ()
        return tuple(found) or (NA,)


def _plain(relation: str) -> str:
    return relation.casefold().replace("_", " ")
