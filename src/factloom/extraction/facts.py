"""The facts step: scoring an article's pairs of entities, and choosing the facts among them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from functools import partial
from itertools import combinations, starmap
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar, cast

import numpy as np

from factloom.console import note, warn
from factloom.datasets.labelled import MentionSpan
from factloom.datasets.records import NA, RelationExample
from factloom.extraction.entities import EntityFinder, model_input
from factloom.io.knowledge import Facts
from factloom.learning.calibration import least_certain
from factloom.text.document import Document, Entity, Evidence, Fact, Mention, Span, Status
from factloom.text.matching import plain
from factloom.text.mentions import qualified
from factloom.text.names import are_told_apart, kind_of
from factloom.text.tally import Tally

if TYPE_CHECKING:
    from factloom.relations.models.document.reader import EncodedText, WindowScores
    from factloom.relations.predictor import RelationPredictor

# A model that scores pair by pair skips a sentence beyond these: it is a table or a list, whose
# pairs grow as the square of its names.
MAX_ENTITIES = 20
MAX_CHARACTERS = 5_000

# Within an article, the status that says most has the last word: a bid is planned, then cancelled.
_PRECEDENCE = ("current", "planned", "former", "cancelled")
_POSSESSIVES = frozenset({"his", "her", "su", "sus", "seu", "sua", "seus", "suas"})


class PairScores(NamedTuple):
    pairs: Sequence[tuple[Entity, Entity]]  # heads and tails
    scores: np.ndarray  # (pairs, relations)
    evidence: Callable[[int, int], list[Evidence]]  # for a row and column, the most telling first


class Cooccurrence(NamedTuple):
    """An ordered pair of entities in one sentence."""

    head: Entity
    tail: Entity
    evidence: Evidence

    @property
    def pair(self) -> tuple[str, str]:
        return self.head.id, self.tail.id


Pair = TypeVar("Pair", Cooccurrence, Fact)


def as_example(head: Entity, tail: Entity, evidence: Evidence) -> RelationExample:
    about: dict[str, Any] = {"language": evidence.language, "article": evidence.article}
    row = RelationExample(head.id, tail.id, evidence.text, *evidence.head, *evidence.tail)
    return row._replace(head_type=head.type, tail_type=tail.type, **about)


def cooccurrences(
    document: Document, mentions: Sequence[Mention], left_out: Tally
) -> Iterator[Cooccurrence]:
    """Both orders of each two entities that share a sentence, at their closest mentions."""
    by_sentence: dict[int, list[Mention]] = defaultdict(list)
    for mention in mentions:
        by_sentence[mention.sentence].append(mention)
    for n, own in by_sentence.items():
        sentence, distinct = document.sentences[n], len({each.entity.id for each in own})
        if distinct > MAX_ENTITIES or (distinct > 1 and len(sentence.text) > MAX_CHARACTERS):
            left_out.add(f"{document.id} at {sentence.start}")
            continue
        for first, second in _closest_pairs(own):
            for head, tail in ((first, second), (second, first)):
                yield Cooccurrence(head.entity, tail.entity, document.evidence(head, tail))


def _closest_pairs(mentions: Sequence[Mention]) -> Iterable[tuple[Mention, Mention]]:
    def gap(first: Mention, second: Mention) -> int:
        return second.span.start - first.span.end

    closest: dict[frozenset[str], tuple[Mention, Mention]] = {}
    latest: dict[str, Mention] = {}
    for second in mentions:
        for other, first in latest.items():
            key = frozenset((other, second.entity.id))
            if len(key) > 1 and (key not in closest or gap(first, second) < gap(*closest[key])):
                closest[key] = first, second
        latest[second.entity.id] = second
    return closest.values()


def encode(
    model: "RelationPredictor", documents: Sequence[Document]
) -> Sequence["EncodedText | None"]:
    """A model's pass over each article, or None where the model reads bags of sentences."""
    return model.encode(list(map(model_input, documents)), [each.language for each in documents])


class EncodedArticle:
    """A document model's pass over an article, in terms of that article's mentions."""

    def __init__(
        self, document: Document, encoded: "EncodedText", names: Sequence[Mention]
    ) -> None:
        self._document, self._encoded = document, encoded
        self._entities = list({name.entity.id: name.entity for name in names}.values())
        number = {entity.id: n for n, entity in enumerate(self._entities)}
        spans = [
            MentionSpan(name.sentence, *name.span, number[name.entity.id], name.entity.type)
            for name in names
        ]
        self._mentions = spans + encoded.references(spans)

    def references(self) -> list[Mention]:
        """The pronouns, and phrases such as "the firm", that mean one of the entities."""
        return [self._mention(each) for each in self._mentions if each.is_reference]

    def scores(self) -> Iterator[PairScores]:
        for window in self._encoded.scores(self._mentions) if len(self._entities) > 1 else ():
            pairs = [(self._entities[h], self._entities[t]) for h, t in window.pairs.tolist()]
            yield PairScores(pairs, window.scores, partial(self._evidence, window))

    def within_sentences(self) -> Iterator[tuple[tuple[str, str, str], "WindowScores", int]]:
        """Of two mentions in a sentence: its text and their ids, their window, and their row."""
        for window in self._encoded.scores(self._mentions) if len(self._entities) > 1 else ():
            for n, (head, tail) in enumerate(window.mentions):
                if head.sentence == tail.sentence:
                    ids = self._entities[head.entity].id, self._entities[tail.entity].id
                    yield (self._document.sentences[head.sentence].text, *ids), window, n

    def _evidence(self, window: "WindowScores", row: int, column: int) -> list[Evidence]:
        return [
            self._document.evidence(
                self._mention(head), self._mention(tail), cast("Status", status)
            )
            for head, tail, status in window.support(row, column)
        ]

    def _mention(self, marked: MentionSpan) -> Mention:
        entity, span = self._entities[marked.entity], Span(marked.start, marked.end)
        return self._document.mention(
            entity, marked.sentence, span, is_reference=marked.is_reference
        )


def warn_of_long_sentences(left_out: Tally) -> None:
    if left_out:
        warn(
            f"left out sentences with over {MAX_ENTITIES} entities or {MAX_CHARACTERS:,} "
            f"characters: {left_out}. A blank line ends a sentence."
        )


class FactFinder:
    """One relation model with its way to find entities, and a count of what it has seen."""

    def __init__(
        self,
        model: "RelationPredictor",
        entities: EntityFinder,
        threshold: float | None = None,
        known: Facts | None = None,
        questions: int = 0,
    ) -> None:
        """`questions` is how many of the least certain facts to keep for a review."""
        self.model, self.entities, self._questions = model, entities, questions
        self.threshold = model.settings.threshold if threshold is None else threshold
        self.known = None if known is None else _triples(known, model.labels)
        # A model that was taught by sentence gives a symmetric fact once, and any other twice.
        self._is_stating = getattr(model, "statuses", None) is not None
        self._undirected = model.schema.symmetric if self._is_stating else frozenset()
        self.pairs, self.mistyped, self.best_score = 0, 0, 0.0
        self.uncertain: list[Fact] = []

    def score_bags(self, found: Iterable[Cooccurrence]) -> PairScores:
        """Score each pair once, from all its sentences, with a model that reads bags."""
        gathered: dict[tuple[str, str], list[Cooccurrence]] = defaultdict(list)
        for each in found:
            gathered[each.pair].append(each)
        # Each bag costs a pass of the encoder, and most are of types that no relation joins.
        bags = [bag for bag in gathered.values() if self._may_be_related(*bag[0][:2])]
        self.pairs += len(gathered) - len(bags)

        def evidence(row: int, column: int) -> list[Evidence]:
            """Sentences that the model had no room to read come last."""
            sentences = [each.evidence for each in bags[row]]
            if len(sentences) == 1:
                return sentences
            (quoted,) = self.model.evidence([as_example(*each) for each in bags[row]], [column])
            weights = {each["text"]: each["weight"] for each in quoted}
            return sorted(sentences, key=lambda each: -weights.get(each.text, -1))

        scores = self.model.score(as_example(*each) for bag in bags for each in bag)
        return PairScores([(bag[0].head, bag[0].tail) for bag in bags], scores.values, evidence)

    def _may_be_related(self, head: Entity, tail: Entity) -> bool:
        fits = self.model.schema.fits
        return any(fits(head.type, relation, tail.type) for relation in self.model.labels[1:])

    def above_threshold(self, scored: PairScores) -> list[Fact]:
        """The scores above the threshold, where the relation joins such types."""
        self.pairs += len(scored.pairs)
        self.best_score = max(self.best_score, scored.scores.max(initial=0))
        facts = []
        for row, column in np.argwhere(scored.scores > self.threshold).tolist():
            head, tail = scored.pairs[row]
            if self.model.schema.fits(head.type, self.model.labels[column + 1], tail.type):
                facts.append(self._fact(scored, row, column))
            else:
                self.mistyped += 1
        if self._questions:
            self._keep_uncertain(scored)
        return _without_runners_up(_without_relatives_deeds(facts)) if self._is_stating else facts

    def _fact(self, scored: PairScores, row: int, column: int) -> Fact:
        (head, tail), relation = scored.pairs[row], self.model.labels[column + 1]
        score, evidence = float(scored.scores[row, column]), scored.evidence(row, column)
        triples = {(plain(head.id), relation, plain(tail.id))}
        if relation in self._undirected:
            triples.add((plain(tail.id), relation, plain(head.id)))
            if tail.id < head.id:
                head, tail, evidence = tail, head, [each.reversed() for each in evidence]
        known = None if self.known is None else not triples.isdisjoint(self.known)
        status = latest_status(evidence)
        return Fact(head, relation, tail, score, evidence, status, self.model.version, known)

    def _keep_uncertain(self, scored: PairScores) -> None:
        nearest = least_certain(scored.scores.ravel(), self.threshold, self._questions)
        cells = (divmod(cell, scored.scores.shape[1]) for cell in nearest.tolist())
        facts = [*self.uncertain, *(self._fact(scored, *cell) for cell in cells)]
        facts = list({fact.triple: fact for fact in facts}.values())
        scores = np.array([fact.score for fact in facts])
        self.uncertain = [facts[n] for n in least_certain(scores, self.threshold, self._questions)]


class Namesakes:
    """The places of one name that different articles put in different regions."""

    def __init__(self, pairs: Iterable[Cooccurrence | Fact] = ()) -> None:
        self._regions: dict[str, set[str]] = defaultdict(set)
        for pair in pairs:
            self.add(pair)

    def add(self, pair: Cooccurrence | Fact) -> None:
        for entity in (pair.head, pair.tail):
            if entity.qualifier and kind_of(entity.type) == "LOC":
                self._regions[entity.name].add(entity.qualifier)

    def id_of(self, entity: Entity) -> str:
        """Its own id, which also names its region if it has a namesake."""
        regions = self._regions.get(entity.name, ())
        has_namesake = any(starmap(are_told_apart, combinations(regions, 2)))
        return qualified(entity).id if has_namesake else entity.id

    def apart(self, pair: Pair) -> Pair:
        head, tail = (each._replace(id=self.id_of(each)) for each in (pair.head, pair.tail))
        return pair._replace(head=head, tail=tail)


def _without_relatives_deeds(facts: Sequence[Fact]) -> list[Fact]:
    """In "His father, Al Ek, founded Elby", "His" links two people and did nothing else."""

    def possessives(fact: Fact) -> set[tuple[int, Span]]:
        first = fact.evidence[0]
        ends = (first.head, first.tail)
        return {(first.start, e) for e in ends if first.text[slice(*e)].lower() in _POSSESSIVES}

    def joins_people(fact: Fact) -> bool:
        return fact.head.type == fact.tail.type == "PER"

    of_relatives = {each for fact in filter(joins_people, facts) for each in possessives(fact)}
    return [f for f in facts if joins_people(f) or of_relatives.isdisjoint(possessives(f))]


def _without_runners_up(facts: Sequence[Fact]) -> list[Fact]:
    """A sentence gives a pair a second relation only if that is likelier than not.

    A model that hesitates between a stake and control gives both some score, for one link.
    """
    best: dict[tuple[str, str, int], float] = defaultdict(float)
    links = [(fact.head.id, fact.tail.id, fact.evidence[0].start) for fact in facts]
    for link, fact in zip(links, facts, strict=True):
        best[link] = max(best[link], fact.score)
    return [f for link, f in zip(links, facts, strict=True) if f.score >= min(best[link], 0.5)]


def distinct_facts(facts: Iterable[Fact], finders: Iterable[FactFinder]) -> list[Fact]:
    """Each fact once with all its evidence, best first. Of two directions, the likelier."""
    symmetric = {name for finder in finders for name in finder.model.schema.symmetric}
    alike: dict[tuple[str, str, str], list[Fact]] = defaultdict(list)
    for fact in facts:
        alike[fact.triple].append(fact)
    kept: dict[tuple[str, str, str], Fact] = {}
    for fact in sorted(map(joined, alike.values()), key=lambda fact: -fact.score):
        if fact.relation in symmetric or fact.triple[::-1] not in kept:
            kept[fact.triple] = fact
    return list(kept.values())


def joined(alike: list[Fact]) -> Fact:
    """One fact with the best score, and all the evidence, of several findings of it."""
    ranked = sorted(alike, key=lambda fact: -fact.score)
    passages: dict[tuple[str, int, int], Evidence] = {}
    for each in (each for fact in ranked for each in fact.evidence):
        passages.setdefault((each.article, each.start, each.end), each)
    evidence = list(passages.values())
    return ranked[0]._replace(evidence=evidence, status=latest_status(evidence))


def latest_status(evidence: Sequence[Evidence]) -> Status | None:
    """That of the latest article by date. An article with no date counts as the earliest."""
    stated = [
        (each.date, _PRECEDENCE.index(each.status), each.status) for each in evidence if each.status
    ]
    return max(stated)[-1] if stated else None


def explain_result(facts: Sized, finders: Sequence[FactFinder]) -> None:
    """Say what was left out, and why there is no fact if there is none."""
    if mistyped := sum(finder.mistyped for finder in finders):
        note(f"Left out facts between types that their relation never joins: {mistyped:,}.")
    if facts or not finders:
        return
    best = max(finders, key=lambda finder: (finder.best_score, finder.pairs))
    if not best.pairs:
        warn(
            "no sentence mentions two entities, so there is no fact to find. "
            "Name the entities with --entities, or try another --ner."
        )
    else:
        warn(
            f"found no fact. The best score is {best.best_score:.4g}, and the threshold "
            f"{best.threshold:.4g}. Try a lower --threshold. If the best is far below it, the "
            "model has not learnt this kind of text: try `starter`, `relations describe`, or "
            "training with `--set architecture=document --set start_from=starter "
            "--set train.top_layers=0`."
        )


def _triples(known: Facts, labels: list[str]) -> set[tuple[str, str, str]]:
    triples = {(plain(h), name, plain(t)) for (h, t), names in known.items() for name in names}
    if strange := sorted({name for _, name, _ in triples} - {NA, *labels}):
        warn(f"relations of the facts sheet that the model does not know: {Tally(strange)}.")
    return triples
