"""Distant supervision: training rows from articles and known facts, and a report of their coverage.

A sentence that mentions a known pair takes that pair's relations, as corrected by one of judges.py.
"""

import hashlib
import shutil
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from factloom.console import progress, warn
from factloom.datasets.manifest import Manifest
from factloom.datasets.records import NA
from factloom.errors import InputError
from factloom.extraction.entities import EntityFinder, NameSheet, warn_of_ambiguous_names
from factloom.extraction.facts import (
    EncodedArticle,
    cooccurrences,
    encode,
    warn_of_long_sentences,
)
from factloom.extraction.judges import Candidate, Judge, KnownFactsJudge, Reading, Teacher
from factloom.extraction.models import Model, Variant
from factloom.extraction.steps import in_batches
from factloom.extraction.taggers import Tagger, named_tagger, relation_model, tags_of
from factloom.files import write_json, write_json_lines
from factloom.io.articles import read_documents
from factloom.io.knowledge import Knowledge, read_knowledge
from factloom.io.sheets import write_csv
from factloom.settings.datasets import DatasetSettings
from factloom.starters import STARTER
from factloom.text.cleaning import tidy
from factloom.text.document import Document, Tag
from factloom.text.sentences import split_sentences
from factloom.text.tally import Tally

if TYPE_CHECKING:
    from factloom.relations.models.document.reader import EncodedText

FEW_BAGS = 10

_ROWS = "labelled.jsonl"


class _NamesOfJudge(EntityFinder):
    """Finds the sheets' names, and those that the judge's own pass has tagged."""

    def tags(self, document: Document, encoded: "EncodedText | None") -> list[Tag]:
        return tags_of(encoded) if encoded else []


class Labeller:
    """Streams OpenNRE rows, and then says how much of the facts sheet they cover."""

    def __init__(
        self,
        knowledge: Knowledge,
        judge: Judge,
        na_share: float = 1,
        tagger: Tagger | None = None,
        language: str = "",
    ) -> None:
        """`tagger` finds entities in the judge's place. With `language`, every article is read."""
        self._facts, self._judge, self._language = knowledge.facts, judge, language
        sheet = NameSheet(knowledge.entities.values())
        self._entities = EntityFinder(sheet, tagger) if tagger else _NamesOfJudge(sheet)
        self._articles, self._long_sentences, self._unread = 0, Tally(), Tally()
        self._taught: set[tuple[str, str, str]] = set()
        self._na_limit = int(na_share * 2**64)
        self._rows = 0
        self._sentences: Counter[tuple[str, str]] = Counter()  # of each pair that has a fact
        self._na_pairs = array("Q")  # as hashes, since there can be millions

    def rows(self, documents: Iterable[Document]) -> Iterator[dict[str, Any]]:
        for candidate in self._judge.labels(self._readings(documents)):
            for relation in self._counted(candidate):
                self._rows += 1
                yield candidate.row | {"relation": relation}
        warn_of_long_sentences(self._long_sentences)
        warn_of_ambiguous_names(self._entities.ambiguous)
        if self._unread:
            fate = (
                "left out" if isinstance(self._judge, Teacher) else "labelled by the sheets alone"
            )
            warn(
                f"articles in a language that the model does not read are {fate}: "
                f"{self._unread}. To have them read all the same, give --language."
            )
        if self._sentences or self._taught:
            return
        if not self._facts:
            raise InputError(
                "the model finds no fact in the articles, so there is nothing to learn."
            )
        if self._judge.counts["rows_unstated"]:
            raise InputError(
                "sentences mention the facts' names, but none was judged to state its fact, so "
                "there is nothing to learn from. Try another --model, or --sheets-only."
            )
        raise InputError(
            "no sentence mentions both the head and the tail of a fact, so there is nothing "
            "to learn from. Names must be spelt as in the articles, capitals included. "
            "Give other spellings, or the names behind ids, with --entities."
        )

    def _readings(self, documents: Iterable[Document]) -> Iterator[Reading]:
        used: dict[Variant, None] = {}
        remaining = progress(_noting_duplicates(documents), "reading", "articles", leave=False)
        for batch in in_batches(remaining):
            self._articles += len(batch)
            variants = list(map(self._variant, batch))
            for variant in dict.fromkeys(variants):
                own = [each for each, v in zip(batch, variants, strict=True) if v is variant]
                used |= {variant: None} if variant else {}
                yield from self._read(own, variant)
        for variant in used:
            variant.predictor.warn_of_left_out()

    def _variant(self, document: Document) -> Variant | None:
        if not self._judge.model:
            return None
        variant = self._judge.model.variant_for(document.language, self._language)
        if self._language or variant.reads(document.language):
            return variant
        self._unread.add(f"{document.id} ({document.language})")
        return None

    def _read(self, documents: list[Document], variant: Variant | None) -> Iterator[Reading]:
        for document in documents:
            document.sentences = split_sentences(document, self._entities.punctuated)
        passes = encode(variant.predictor, documents) if variant else [None] * len(documents)
        for document, encoded in zip(documents, passes, strict=True):
            mentions = self._entities.find(document, encoded)
            found = list(cooccurrences(document, mentions, self._long_sentences))
            yield Reading(
                found, variant, EncodedArticle(document, encoded, mentions) if encoded else None
            )

    def _counted(self, candidate: Candidate) -> tuple[str, ...]:
        """A candidate's labels, or none if it is NA and not in the sample of those."""
        pair, relations = candidate.pair, candidate.relations
        if relations == (NA,):
            # By hash, so that a bag is kept whole, and stays kept as articles are added.
            draw = int.from_bytes(hashlib.blake2b("\t".join(pair).encode(), digest_size=8).digest())
            if pair not in self._facts and draw >= self._na_limit:
                return ()
            self._na_pairs.append(draw)
        elif pair in self._facts:
            self._sentences.update([pair] if relations else [])
        else:
            self._taught.update((pair[0], relation, pair[1]) for relation in relations)
        return relations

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
            warn(f"relations with under {FEW_BAGS} facts, too few to learn: {', '.join(rare)}.")
        if not na_bags:
            warn(
                "every entity pair has a relation, so the model cannot learn to say no. Raise "
                "`na_share`, or find more entities with an entity sheet or --ner."
            )
        return {
            "articles": self._articles,
            "ambiguous_names": len(self._entities.ambiguous),
            "sentences_left_out": len(self._long_sentences),
            **self._judge.counts,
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


def labeller_for(
    knowledge: Knowledge,
    na_share: float,
    ner: str | None,
    teacher: Model | None,
    sheets_only: bool = False,
    language: str = "",
) -> Labeller:
    """Without `ner`, entities are found by the teacher, if it can, or else by the starter."""
    if sheets_only:
        judge = Judge(knowledge.facts)
    elif teacher:
        judge = Teacher(knowledge.facts, teacher)
        if len(teacher.variants) == 1 and not teacher.variants[0].predictor.entity_types:
            ner = ner or STARTER
    else:
        judge = KnownFactsJudge(knowledge.facts, relation_model(STARTER, _runtime()))
    tagger = named_tagger(ner, _runtime()) if ner else None
    return Labeller(knowledge, judge, na_share, tagger, language)


def _runtime() -> Any:
    from factloom.learning.runtime import choose_runtime  # a sheet alone needs no torch

    return choose_runtime()


def label_dataset(dataset: DatasetSettings, raw: Path, out: Path, memory: Path) -> None:
    """Write a dataset of articles and facts as labelled rows, for validation to split and check.

    `memory` keeps the answers of a teacher that is a language model.
    """
    assert dataset.articles is not None
    facts, entities = (raw / name if name else None for name in (dataset.facts, dataset.entities))
    knowledge = read_knowledge(facts, entities)
    teacher = relation_model(dataset.teacher, _runtime()) if dataset.teacher else None
    if teacher and teacher.variants[0].predictor.settings.architecture == "llm":
        teacher.variants[0].predictor.client.memory_path = memory
    options = dataset.na_share, dataset.ner, teacher, dataset.sheets_only, dataset.language or ""
    labeller = labeller_for(knowledge, *options)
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
