"""Distant supervision: a sentence that mentions a known pair takes that pair's relations."""

import hashlib
import shutil
from array import array
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import partial
from itertools import starmap
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from factloom.console import progress, warn
from factloom.datasets.manifest import Manifest
from factloom.datasets.records import NA
from factloom.errors import InputError
from factloom.extraction.entities import EntityFinder, NameSheet, warn_of_ambiguous_names
from factloom.extraction.facts import (
    Cooccurrence,
    as_example,
    cooccurrences,
    warn_of_long_sentences,
)
from factloom.extraction.models import Model, Variant
from factloom.extraction.taggers import Tagger, named_tagger, relation_model, tag_with_model
from factloom.files import write_json, write_json_lines
from factloom.io.articles import read_documents
from factloom.io.knowledge import Knowledge, read_knowledge
from factloom.io.sheets import write_csv
from factloom.settings.datasets import DatasetSettings
from factloom.starters import STARTER
from factloom.text.cleaning import tidy
from factloom.text.document import Document, Entity, Span
from factloom.text.sentences import split_sentences
from factloom.text.tally import Tally

if TYPE_CHECKING:
    from factloom.relations.predictor import RelationPredictor

FEW_BAGS = 10

_ROWS = "labelled.jsonl"
_UNSTATED = 0.05  # a sentence that scores below this only names the two entities


class Labeller:
    """Streams OpenNRE rows, and then says how much of the facts sheet they cover."""

    def __init__(
        self,
        knowledge: Knowledge,
        na_share: float = 1,
        tagger: Tagger | None = None,
        model: Model | None = None,
    ) -> None:
        """`tagger` finds entities beyond the sheets', and `model` judges each sentence too."""
        self._facts, self._model = knowledge.facts, model
        self._entities = EntityFinder(NameSheet(knowledge.entities.values()), tagger)
        self._teachers: dict[Variant, Teacher] = {}
        self._articles, self._long_sentences = 0, Tally()
        self._taught: set[tuple[str, str, str]] = set()
        self._na_limit = int(na_share * 2**64)
        self._rows = 0
        self._sentences: Counter[tuple[str, str]] = Counter()  # of each pair that has a fact
        self._na_pairs = array("Q")  # as hashes, since there can be millions

    def rows(self, documents: Iterable[Document]) -> Iterator[dict[str, Any]]:
        for document in progress(_noting_duplicates(documents), "reading", "articles", leave=False):
            self._articles += 1
            document.sentences = split_sentences(document, self._entities.punctuated)
            document.mentions = self._entities.find(document)
            found = list(cooccurrences(document, document.mentions, self._long_sentences))
            teacher = self._teacher(document.language)
            scores = teacher.scores(found) if teacher and found else [None] * len(found)
            for each, own in zip(found, scores, strict=True):
                for relation in self._relations(each, teacher, own):
                    self._rows += 1
                    yield _row(each, relation)
        warn_of_long_sentences(self._long_sentences)
        warn_of_ambiguous_names(self._entities.ambiguous)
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
        second_opinion: Counter[str] = Counter()
        for teacher in self._teachers.values():
            second_opinion.update(teacher.counts)
        return {
            "articles": self._articles,
            "ambiguous_names": len(self._entities.ambiguous),
            "sentences_left_out": len(self._long_sentences),
            **second_opinion,
            "rows": self._rows,
            "bags": positive + na_bags,
            "na_bags": na_bags,
            "facts": bags.total(),
            "facts_without_sentence": len(unseen),
            "bags_by_relation": dict(sorted(bags.items())),
        }

    def write_coverage(self, path: Path) -> None:
        write_csv(path, ("head", "relation", "tail", "sentences"), self._coverage())

    def _coverage(self) -> Iterator[tuple[str, str, str, int]]:
        for (head, tail), relations in self._facts.items():
            if relations != (NA,):
                yield from ((head, name, tail, self._sentences[head, tail]) for name in relations)

    def _teacher(self, language: str) -> "Teacher | None":
        if not self._model:
            return None
        if (variant := self._model.variant_for(language)) not in self._teachers:
            wanted = {name for relations in self._facts.values() for name in relations} - {NA}
            self._teachers[variant] = Teacher(variant.predictor, wanted)
        return self._teachers[variant]

    def _relations(
        self, found: Cooccurrence, teacher: "Teacher | None", scores: Any
    ) -> tuple[str, ...]:
        known = self._facts.get(pair := found.pair)
        if known and known != (NA,):
            if stated := teacher.stated(known, scores) if teacher else known:
                self._sentences[pair] += 1
            return stated
        is_unlisted = not known and pair[::-1] not in self._facts
        if teacher and is_unlisted and (said := teacher.unlisted(found, scores)) != (NA,):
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


def _row(found: Cooccurrence, relation: str) -> dict[str, Any]:
    head, tail, evidence = found
    row = {
        "text": evidence.text,
        "h": _entity(head, evidence.head, evidence.text),
        "t": _entity(tail, evidence.tail, evidence.text),
        "relation": relation,
        "article": evidence.article,
    }
    return row | {"language": evidence.language} if evidence.language else row


def _entity(entity: Entity, span: Span, text: str) -> dict[str, Any]:
    fields = {"id": entity.id, "name": text[span.start : span.end], "pos": list(span)}
    return fields | {"type": entity.type} if entity.type else fields


class Teacher:
    """A model's second opinion on each sentence. Without `relations`, it teaches its own."""

    def __init__(self, model: "RelationPredictor", relations: Collection[str]) -> None:
        self._model, self._names = model, model.labels[1:]
        own = {_plain(name): name for name in relations or self._names}
        self._taught = [own.get(_plain(name)) for name in self._names]  # None if it is not wanted
        self._knows_all = set(own.values()) <= set(self._taught)
        self.counts: Counter[str] = Counter(rows_from_model=0, rows_unstated=0, rows_doubted=0)

    def scores(self, found: Sequence[Cooccurrence]) -> np.ndarray:
        """(pairs, 2, relations): each in its own sentence, forwards and then backwards."""
        sentences: dict[str, int] = {}
        rows = []
        for row in starmap(as_example, found):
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

    def unlisted(self, pair: Cooccurrence, scores: np.ndarray) -> tuple[str, ...]:
        """The labels of a pair that the sheet has in neither direction, if it is to be kept."""
        schema, types = self._model.schema, (pair.head.type, pair.tail.type)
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


def labeller_for(
    knowledge: Knowledge, na_share: float, ner: str | None, model: Model | None
) -> Labeller:
    """With a model and no `ner`, entities are found by the model itself, or else by the starter."""
    tagger: Tagger | None = None
    if ner:
        tagger = named_tagger(ner, _runtime())
    elif model and (len(model.variants) > 1 or model.variants[0].predictor.entity_types):
        tagger = partial(tag_with_model, model)
    elif model:
        tagger = named_tagger(STARTER, _runtime())
    return Labeller(knowledge, na_share, tagger, model)


def _runtime() -> Any:
    from factloom.learning.runtime import choose_runtime  # a sheet alone needs no torch

    return choose_runtime()


def label_dataset(dataset: DatasetSettings, raw: Path, out: Path) -> None:
    """Write a dataset of articles and facts as labelled rows, for validation to split and check."""
    assert dataset.articles is not None
    facts, entities = (raw / name if name else None for name in (dataset.facts, dataset.entities))
    knowledge = read_knowledge(facts, entities)
    teacher = relation_model(dataset.teacher, _runtime()) if dataset.teacher else None
    labeller = labeller_for(knowledge, dataset.na_share, dataset.ner, teacher)
    documents = read_documents(raw / dataset.articles, dataset.language or "")
    write_json_lines(out / _ROWS, labeller.rows(documents))
    labeller.write_coverage(out / "coverage.csv")
    write_json(out / "coverage.json", labeller.report())
    manifest = Manifest.load(raw)
    reviews = [f"review-{n}-{Path(name).name}" for n, name in enumerate(manifest.reviews)]
    for source, target in zip(manifest.reviews, reviews, strict=True):
        shutil.copyfile(raw / source, out / target)
    changes = {"files": {"train": [_ROWS]}, "format": "opennre", "reviews": reviews, "sha256": {}}
    manifest.model_copy(update=changes).save(out)
