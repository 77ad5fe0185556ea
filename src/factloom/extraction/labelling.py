"""Distant supervision: a sentence that mentions a known pair takes that pair's relations.

A judge then corrects those labels. It is a teacher, which is any relation model, or else a linear
model of what the known facts' sentences have in common, as the starter reads them.
"""

import hashlib
import json
import shutil
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from itertools import starmap
from pathlib import Path
from tempfile import TemporaryFile
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from factloom.console import progress, warn
from factloom.datasets.manifest import Manifest
from factloom.datasets.records import NA
from factloom.errors import InputError
from factloom.extraction.entities import EntityFinder, NameSheet, warn_of_ambiguous_names
from factloom.extraction.facts import (
    Cooccurrence,
    EncodedArticle,
    as_example,
    cooccurrences,
    encode,
    warn_of_long_sentences,
)
from factloom.extraction.models import Model, Variant
from factloom.extraction.steps import in_batches
from factloom.extraction.taggers import Tagger, named_tagger, relation_model, tags_of
from factloom.files import write_json, write_json_lines
from factloom.io.articles import read_documents
from factloom.io.knowledge import Facts, Knowledge, read_knowledge
from factloom.io.sheets import write_csv
from factloom.settings.datasets import DatasetSettings
from factloom.starters import STARTER
from factloom.text.cleaning import tidy
from factloom.text.document import Document, Entity, Span, Tag
from factloom.text.names import kind_of
from factloom.text.sentences import split_sentences
from factloom.text.tally import Tally

if TYPE_CHECKING:
    from factloom.relations.models.document.reader import EncodedText

FEW_BAGS = 10

_ROWS = "labelled.jsonl"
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
