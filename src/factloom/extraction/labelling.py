"""Distant supervision: a sentence that mentions a known pair takes that pair's relations."""

import hashlib
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from factloom.console import warn
from factloom.datasets.records import NA
from factloom.errors import InputError
from factloom.extraction.finding import BothFinders, Finder, Found, SheetFinder
from factloom.extraction.scanning import Scanner, Sighting
from factloom.extraction.teacher import Teacher
from factloom.io.articles import Document
from factloom.io.fields import tidy
from factloom.io.knowledge import Knowledge
from factloom.io.sheets import write_csv
from factloom.text.tally import Tally

if TYPE_CHECKING:
    from factloom.relations.predictor import RelationPredictor

FEW_BAGS = 10


class Labeller:
    """Streams OpenNRE rows, and then says how much of the facts sheet they cover."""

    def __init__(
        self,
        knowledge: Knowledge,
        na_share: float = 1,
        tagger: Finder | None = None,
        model: "RelationPredictor | None" = None,
    ) -> None:
        """`tagger` finds entities beyond the sheets', and `model` judges each sentence too."""
        self._facts = knowledge.facts
        names = SheetFinder(knowledge.entities.values())
        self._scanner = Scanner(BothFinders(names, tagger, None) if tagger else names)
        wanted = {relation for relations in self._facts.values() for relation in relations} - {NA}
        self._teacher = Teacher(model, wanted) if model else None
        self._taught: set[tuple[str, str, str]] = set()
        self._na_limit = int(na_share * 2**64)
        self._rows = 0
        self._sentences: Counter[tuple[str, str]] = Counter()  # of each pair that has a fact
        self._na_pairs = array("Q")  # as hashes, since there can be millions

    def rows(self, documents: Iterable[Document]) -> Iterator[dict[str, Any]]:
        for article in self._scanner.articles(_noting_duplicates(documents)):
            seen = list(article.sightings())
            scores = self._teacher.scores(seen) if self._teacher and seen else [None] * len(seen)
            for sighting, own in zip(seen, scores, strict=True):
                for relation in self._relations(sighting, own):
                    self._rows += 1
                    yield _row(sighting, relation)
        if not self._facts and not self._taught:
            raise InputError(
                "the model finds no fact in the articles, so there is nothing to learn."
            )
        if not self._sentences and not self._taught:
            raise InputError(
                "no sentence mentions both the head and the tail of a fact, so there is nothing "
                "to learn from. Names must be spelt as in the articles, capitals included. "
                "Give other spellings, or the names behind ids, with --entities."
            )

    def report(self) -> dict[str, Any]:
        """Count what the rows cover, and warn of what they lack."""
        bags: Counter[str] = Counter()
        unseen = Tally()
        for head, relation, tail, sentences in self._coverage():
            bags[relation] += sentences > 0
            if not sentences:
                unseen.add(f"{head} {relation} {tail}")
        bags.update(relation for _, relation, _ in self._taught)
        positive = len(self._sentences.keys() | {(head, tail) for head, _, tail in self._taught})
        na_bags = len(np.unique(np.asarray(self._na_pairs)))
        if unseen:
            warn(f"facts that no sentence mentions: {unseen}. The coverage sheet lists them all.")
        if rare := [f"{name} ({count})" for name, count in bags.items() if count < FEW_BAGS]:
            warn(f"relations with under {FEW_BAGS} bags, too few to learn: {', '.join(rare)}.")
        if not na_bags:
            warn(
                "there is no NA bag, so the model cannot learn to say no. Raise the NA share, or "
                "find more entities with an entity sheet or --ner."
            )
        second_opinion = dict(self._teacher.counts) if self._teacher else {}
        return (
            self._scanner.counts()
            | second_opinion
            | {
                "rows": self._rows,
                "bags": positive + na_bags,
                "na_bags": na_bags,
                "facts": bags.total(),
                "facts_without_sentence": len(unseen),
                "bags_by_relation": dict(sorted(bags.items())),
            }
        )

    def write_coverage(self, path: Path) -> None:
        write_csv(path, ("head", "relation", "tail", "sentences"), self._coverage())

    def _coverage(self) -> Iterator[tuple[str, str, str, int]]:
        for (head, tail), relations in self._facts.items():
            if relations != (NA,):
                yield from ((head, name, tail, self._sentences[head, tail]) for name in relations)

    def _relations(self, sighting: Sighting, scores: Any) -> tuple[str, ...]:
        known = self._facts.get(pair := sighting.pair)
        if known and known != (NA,):
            if stated := self._teacher.stated(known, scores) if self._teacher else known:
                self._sentences[pair] += 1
            return stated
        is_unlisted = not known and pair[::-1] not in self._facts
        if (
            self._teacher
            and is_unlisted
            and (said := self._teacher.unlisted(sighting, scores)) != (NA,)
        ):
            self._taught.update((pair[0], relation, pair[1]) for relation in said)
            return said
        # By hash, so that a bag is kept whole, and stays kept as articles are added.
        draw = int.from_bytes(hashlib.blake2b("\t".join(pair).encode(), digest_size=8).digest())
        if known or draw < self._na_limit:
            self._na_pairs.append(draw)
            return (NA,)
        return ()


def _noting_duplicates(documents: Iterable[Document]) -> Iterator[Document]:
    firsts: dict[bytes, str] = {}
    duplicates = Tally()
    for document in documents:
        digest = hashlib.blake2b(tidy(document.text).encode(), digest_size=16).digest()
        if (first := firsts.setdefault(digest, document.id)) != document.id:
            duplicates.add(f"{document.id} repeats {first}")
        yield document
    if duplicates:
        warn(f"duplicate articles, whose sentences count again: {duplicates}. Remove the copies.")


def _row(sighting: Sighting, relation: str) -> dict[str, Any]:
    text = sighting.sentence.text
    row = {
        "text": text,
        "h": _entity(sighting.head, text),
        "t": _entity(sighting.tail, text),
        "relation": relation,
        "article": sighting.sentence.article,
    }
    if sighting.language:
        row["language"] = sighting.language
    return row


def _entity(found: Found, text: str) -> dict[str, Any]:
    start, end, entity = found
    fields = {"id": entity.id, "name": text[start:end], "pos": [start, end]}
    return fields | {"type": entity.type} if entity.type else fields
