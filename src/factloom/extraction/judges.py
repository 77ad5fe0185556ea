"""The judges of distant supervision, which decide what each pair of a sentence is labelled with.

The plain one goes by the facts sheet. A teacher, which is any relation model, corrects the sheet's
labels. So does a linear model of what the known facts' sentences have in common.
"""

import json
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from itertools import starmap
from tempfile import TemporaryFile
from typing import Any, NamedTuple

import numpy as np

from factloom.datasets.records import NA
from factloom.extraction.facts import (
    Cooccurrence,
    EncodedArticle,
    as_example,
)
from factloom.extraction.models import Model, Variant
from factloom.io.knowledge import Facts
from factloom.text.document import Entity, Span
from factloom.text.names import kind_of

_UNSTATED = 0.05  # a sentence that scores below this only names the two entities


class Candidate(NamedTuple):
    """An ordered pair in a sentence, with the labels that it has so far."""

    row: dict[str, Any]  # in OpenNRE's form, without `relation`
    relations: tuple[str, ...]  # NA alone, or none if the row is left out

    @property
    def pair(self) -> tuple[str, str]:
        return self.row["h"]["id"], self.row["t"]["id"]


class Reading(NamedTuple):
    """An article's pairs, and the model that read it."""

    found: list[Cooccurrence]
    variant: Variant | None
    article: EncodedArticle | None  # None for a model that reads bags


class Judge:
    """Labels each pair by the sheet alone. Its subclasses correct that, and count how often."""

    def __init__(self, facts: Facts, model: Model | None = None) -> None:
        self.facts, self.model = facts, model
        self.relations = sorted({name for relations in facts.values() for name in relations} - {NA})
        counted = ("rows_from_model", "rows_unstated", "rows_doubted") if model else ()
        self.counts = Counter(dict.fromkeys(counted, 0))

    def labels(self, readings: Iterable[Reading]) -> Iterator[Candidate]:
        for found in (found for reading in readings for found in reading.found):
            yield Candidate(_row(found), self.facts.get(found.pair, (NA,)))

    def is_unlisted(self, pair: tuple[str, str]) -> bool:
        return pair not in self.facts and pair[::-1] not in self.facts


class Teacher(Judge):
    """A relation model's opinion. With no known facts, it teaches its own relations."""

    def labels(self, readings: Iterable[Reading]) -> Iterator[Candidate]:
        for found, variant, article in readings:
            if not variant or not found:
                continue
            model = variant.predictor
            own = {_plain(name): name for name in self.relations or model.labels[1:]}
            taught = [own.get(_plain(name)) for name in model.labels[1:]]  # None if not wanted
            if article:
                scores = _scores_in_article(article, found, len(taught))
            else:
                scores = _scores_by_sentence(model, found)
            for each, both in zip(found, scores, strict=True):
                relations = self.facts.get(each.pair, (NA,))
                if relations != (NA,):
                    relations = self._stated(relations, taught, both)
                elif self.is_unlisted(each.pair):
                    relations = self._found(model, each, taught, both)
                yield Candidate(_row(each), relations)

    def _stated(
        self, known: tuple[str, ...], taught: list[str | None], scores: np.ndarray
    ) -> tuple[str, ...]:
        """Those of a pair's known relations that its sentence may state."""

        def best(relation: str) -> float:  # of a relation that the model lacks, any link will do
            return scores[0, taught.index(relation)] if relation in taught else scores.max()

        kept = tuple(relation for relation in known if best(relation) > _UNSTATED)
        self.counts["rows_unstated"] += len(known) - len(kept)
        return kept

    def _found(
        self, model: Any, pair: Cooccurrence, taught: list[str | None], scores: np.ndarray
    ) -> tuple[str, ...]:
        """The labels of a pair that the sheet has in neither direction."""
        schema, threshold, found = model.schema, model.settings.threshold, []
        for name, label, own, reverse in zip(model.labels[1:], taught, *scores, strict=True):
            is_likelier = own > reverse or name in schema.symmetric
            fits = schema.fits(pair.head.type, name, pair.tail.type)
            if label and own > threshold and is_likelier and fits:
                found.append(label)
        self.counts["rows_from_model"] += len(found)
        # The model sees some link, which may be a wanted relation that it knows by another name.
        if not found and not set(self.relations) <= set(taught) and scores.max() > threshold:
            self.counts["rows_doubted"] += 1
            return ()
        return tuple(found) or (NA,)


def _scores_in_article(
    article: EncodedArticle, found: Sequence[Cooccurrence], relations: int
) -> np.ndarray:
    """(pairs, 2, relations): each in its own sentence, forwards and then backwards."""
    from scipy.special import expit

    number: dict[tuple[str, ...], int] = {
        (each.evidence.text, *each.pair): n for n, each in enumerate(found)
    }
    logits = np.full((len(found), relations), -np.inf)
    for key, window, row in article.within_sentences():
        if key in number:
            logits[number[key]] = np.maximum(logits[number[key]], window.logits[row])
    ways = [[number[each.evidence.text, *each.pair[::step]] for step in (1, -1)] for each in found]
    return expit(logits[ways])


def _scores_by_sentence(model: Any, found: Sequence[Cooccurrence]) -> np.ndarray:
    """The same, from a model that reads bags."""
    sentences: dict[str, int] = {}
    rows = []
    for row in starmap(as_example, found):
        n = sentences.setdefault(row.text, len(sentences))
        rows.append(row._replace(head=f"{n}:{row.head}", tail=f"{n}:{row.tail}", article=""))
    scores = model.score(rows, quiet=True)
    forwards = scores.of(row.pair for row in rows)
    backwards = scores.of(row.pair[::-1] for row in rows)
    return np.stack([forwards.values, backwards.values], axis=1)


def _plain(relation: str) -> str:
    return relation.casefold().replace("_", " ")


class KnownFactsJudge(Judge):
    """Learns from all the articles how known facts are stated, and then judges each sentence."""

    def labels(self, readings: Iterable[Reading]) -> Iterator[Candidate]:
        with ExitStack() as stack:
            spools: dict[Variant, _Spool] = {}  # each of the starter's models has its own vectors
            for reading in readings:
                found, variant, article = reading
                vectors = _pair_vectors(article) if article and found else {}
                for each, candidate in zip(found, super().labels([reading]), strict=True):
                    if variant is None or (key := (each.evidence.text, *each.pair)) not in vectors:
                        yield candidate
                        continue
                    if variant not in spools:
                        spools[variant] = _Spool(stack)
                    spools[variant].add(candidate, vectors[key])
            for spool in spools.values():
                yield from self._judged(spool)

    def _judged(self, spool: "_Spool") -> Iterator[Candidate]:
        from factloom.relations.distant import resemblance

        pairs, types, vectors = np.array(spool.pairs), np.array(spool.types), spool.vectors()
        listed = [self.facts.get(pair, ()) for pair in spool.numbers]
        either_way = np.array(
            [min(n, spool.numbers.get(p[::-1], n)) for p, n in spool.numbers.items()]
        )
        judged = {}
        for relation in self.relations:
            is_known = np.array([relation in own for own in listed])[pairs]
            if rows := resemblance(vectors, either_way[pairs], types, is_known):
                judged[relation] = rows
        for n, candidate in enumerate(spool.candidates()):
            relations = known = candidate.relations
            if known != (NA,):
                relations = tuple(r for r in known if r not in judged or not judged[r].none[n])
                self.counts["rows_unstated"] += len(known) - len(relations)
            elif self.is_unlisted(candidate.pair):
                if found := tuple(r for r, rows in judged.items() if rows.clear[n]):
                    relations = found
                    self.counts["rows_from_model"] += len(found)
                elif any(rows.some[n] for rows in judged.values()):
                    relations = ()
                    self.counts["rows_doubted"] += 1
            yield candidate._replace(relations=relations)


def _pair_vectors(article: EncodedArticle) -> dict[tuple[str, str, str], np.ndarray]:
    """By sentence, head and tail: the vector of the two mentions that are likeliest linked."""
    ranked = sorted(article.within_sentences(), key=lambda each: each[1].logits[each[2]].max())
    return {
        key: window.vectors[row].half().cpu().numpy()
        for key, window, row in ranked
        if window.vectors is not None
    }


class _Spool:
    """Candidates and their vectors in temporary files, since there can be millions."""

    def __init__(self, stack: ExitStack) -> None:
        self._rows = stack.enter_context(TemporaryFile("w+", encoding="ascii"))  # noqa: SIM115
        self._vectors = stack.enter_context(TemporaryFile())  # noqa: SIM115
        self.numbers: dict[tuple[str, str], int] = {}
        self._type_numbers: dict[tuple[str, ...], int] = {}
        self.pairs, self.types = array("q"), array("q")  # each candidate's two numbers

    def add(self, candidate: Candidate, vector: np.ndarray) -> None:
        self._rows.write(json.dumps(candidate) + "\n")
        self._vectors.write(vector.tobytes())
        self.pairs.append(self.numbers.setdefault(candidate.pair, len(self.numbers)))
        types = tuple(kind_of(candidate.row[end].get("type", "")) for end in "ht")
        self.types.append(self._type_numbers.setdefault(types, len(self._type_numbers)))

    def vectors(self) -> np.ndarray:
        self._vectors.flush()
        return np.memmap(self._vectors, np.float16, "r").reshape(len(self.pairs), -1)

    def candidates(self) -> Iterator[Candidate]:
        self._rows.seek(0)
        return (Candidate(row, tuple(names)) for row, names in map(json.loads, self._rows))


def _row(found: Cooccurrence) -> dict[str, Any]:
    head, tail, evidence = found
    row = {
        "text": evidence.text,
        "h": _entity(head, evidence.head, evidence.text),
        "t": _entity(tail, evidence.tail, evidence.text),
        "article": evidence.article,
    }
    return row | {"language": evidence.language} if evidence.language else row


def _entity(entity: Entity, span: Span, text: str) -> dict[str, Any]:
    fields = {"id": entity.id, "name": text[span.start : span.end], "pos": list(span)}
    return fields | {"type": entity.type} if entity.type else fields
