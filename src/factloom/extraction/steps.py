"""The steps that fill a Document: split, entities, facts, events. Every command shares them."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence, Sized
from itertools import chain
from operator import itemgetter
from typing import TYPE_CHECKING, Any

from factloom.console import progress, unless_said, warn
from factloom.errors import InputError
from factloom.extraction import events as event_step
from factloom.extraction import facts as fact_step
from factloom.extraction.entities import (
    DefaultFinder,
    EntityFinder,
    remembered,
    warn_of_ambiguous_names,
    without_overlaps,
)
from factloom.extraction.facts import Cooccurrence, FactFinder
from factloom.extraction.models import Model, Variant, warn_of_languages
from factloom.extraction.pooling import EntityPool, FactPool
from factloom.extraction.writing import event_record, fact_record
from factloom.io.articles import documents_from, given_language
from factloom.io.knowledge import Facts
from factloom.text.document import Document, Fact
from factloom.text.sentences import split_sentences
from factloom.text.tally import Tally

if TYPE_CHECKING:
    from factloom.events.predictor import Grouping

_BATCH_ARTICLES, _BATCH_CHARACTERS = 32, 20_000  # a batch ends when it reaches either


def in_batches(documents: Iterable[Document]) -> Iterator[list[Document]]:
    batch: list[Document] = []
    for document in documents:
        batch.append(document)
        size = sum(len(each.text) for each in batch)
        if len(batch) >= _BATCH_ARTICLES or size >= _BATCH_CHARACTERS:
            yield batch
            batch = []
    if batch:
        yield batch


class Extractor:
    """Fills Documents with what some relation models and an event model find in them."""

    def __init__(
        self,
        relations: Sequence[Model] = (),
        events: Model | None = None,
        *,
        language: str = "",
        entities: EntityFinder | None = None,
        threshold: float | None = None,
        known: Facts | None = None,
        questions: int = 0,
    ) -> None:
        """With `language`, the user insists: even an article in another language is read.

        `entities`, `threshold` and `known` take the place of each model's own. `questions` is how
        many of the least certain answers to keep for a review.
        """
        self._relations, self._events, self._language = relations, events, given_language(language)
        self._entities, self._threshold = entities, threshold
        self._known, self._questions = known, questions
        self._finders: dict[Variant, FactFinder] = {}
        self._said: set[str] = set()
        self.long_sentences, self.unread = Tally(), Tally()
        self._withheld: set[str] = set()  # from the unread articles: "facts", "events" or both
        self.groupings: list[Grouping] = []  # the event model's scores, if there are questions

    def fill(self, documents: Iterable[Document]) -> Iterator[Document]:
        """Yield each article with its own sentences, entities, facts and events."""
        for batch in self._batches(documents):
            self.fill_batch(batch)
            yield from batch

    def fill_batch(self, batch: Sequence[Document]) -> None:
        self._split(batch)
        self._find_entities_and_facts(batch)
        for document in batch if self._relations else ():
            document.facts = fact_step.distinct_facts(document.facts, self.finders)
        self._find_events(batch)

    def pooled_facts(
        self, documents: Iterable[Document], entities: EntityPool | None = None
    ) -> FactPool:
        """The facts of all the articles together. Their entities are added to `entities`."""
        facts = FactPool(self._facts_of(documents, entities))
        warn_of_ambiguous_names(self.ambiguous)
        fact_step.explain_result(facts, self.finders)
        return facts

    def _facts_of(
        self, documents: Iterable[Document], entities: EntityPool | None
    ) -> Iterator[Fact]:
        """A model that reads bags scores each pair last, from its sentences in all the articles."""
        bags: dict[FactFinder, list[Cooccurrence]] = {}
        for batch in self._batches(documents):
            self._split(batch)
            self._find_entities_and_facts(batch, bags)
            for document in batch:
                yield from fact_step.distinct_facts(document.facts, self.finders)
                if entities is not None:
                    entities.add(document)
        for finder, found in bags.items():
            scored = finder.score_bags(map(fact_step.Namesakes(found).apart, found))
            yield from fact_step.distinct_facts(finder.above_threshold(scored), [finder])

    def versions(self, language: str) -> tuple[list[str], str]:
        """Of the relation models and the event model for such an article. Nothing is loaded."""
        events = self._event_variant(language)
        relations = [variant.version for variant in self._variants(language)]
        return relations, events.version if events else ""

    @property
    def finders(self) -> list[FactFinder]:
        """Those of the relation models that have read an article so far."""
        return list(self._finders.values())

    @property
    def uncertain(self) -> list[Fact]:
        """The facts whose scores are nearest to their model's threshold, for a review."""
        near = [(abs(f.score - each.threshold), f) for each in self.finders for f in each.uncertain]
        if len(self.finders) > 1:
            near.sort(key=itemgetter(0))
        return [fact for _, fact in near[: self._questions]]

    @property
    def ambiguous(self) -> Counter[str]:
        distinct = dict.fromkeys(finder.entities for finder in self.finders)
        return sum((each.ambiguous for each in distinct), Counter())

    def _batches(self, documents: Iterable[Document]) -> Iterator[list[Document]]:
        self.long_sentences, self.unread, self._withheld = Tally(), Tally(), set()
        # A caller that streams its articles draws its own bar.
        total, done = len(documents) if isinstance(documents, Sized) else 0, 0
        bar = progress(None, "reading", "articles", total=total, disable=not total, leave=False)
        with bar:
            for batch in in_batches(documents):
                if done:  # only when more is to come, so a short run logs no line
                    bar.update(done)
                yield batch
                done = len(batch)
        fact_step.warn_of_long_sentences(self.long_sentences)
        for finder in self.finders:
            finder.model.warn_of_left_out()
        self.warn_of_unread()

    def warn_of_unread(self) -> None:
        if self.unread:
            warn(
                f"gave no {' or '.join(sorted(self._withheld, reverse=True))} for articles in a "
                f"language that the model does not read: {self.unread}. To have them read all the "
                "same, give --language."
            )

    def _variant(self, model: Model, language: str) -> Variant | None:
        variant = model.variant_for(language, self._language)
        return variant if self._language or variant.reads(language) else None

    def _variants(self, language: str) -> list[Variant]:
        return list(filter(None, (self._variant(model, language) for model in self._relations)))

    def _event_variant(self, language: str) -> Variant | None:
        return self._variant(self._events, language) if self._events else None

    def _finder(self, variant: Variant) -> FactFinder:
        if variant not in self._finders:
            model = variant.predictor
            own = (model.sheets and model.sheets()) or remembered(model.knowledge)
            known = own.facts if own and own.facts and self._known is None else self._known
            entities = self._entities or DefaultFinder(model, own)
            finder = FactFinder(model, entities, self._threshold, known, self._questions)
            self._finders[variant] = finder
        return self._finders[variant]

    def _split(self, batch: Sequence[Document]) -> None:
        """An article is split once. No sentence ends inside a name that a model knows."""
        for document in batch:
            variants = self._variants(document.language)
            names = [each for v in variants for each in self._finder(v).entities.punctuated]
            document.sentences = document.sentences or split_sentences(document, names)
            if self._relations:
                document.mentions, document.facts = [], []
                document.relation_models = [variant.version for variant in variants]
            withheld = ["facts"] if len(variants) < len(self._relations) else []
            if self._events and not self._event_variant(document.language):
                withheld.append("events")
                document.events, document.event_model = [], ""
            if withheld:
                self._withheld.update(withheld)
                self.unread.add(f"{document.id} ({document.language})")

    def _find_entities_and_facts(
        self, batch: Sequence[Document], bags: dict[FactFinder, list[Cooccurrence]] | None = None
    ) -> None:
        """One pass of a document model gives both. With `bags`, a bag model's pairs wait there."""
        for variant in chain.from_iterable(model.variants for model in self._relations):
            if not (own := [each for each in batch if variant in self._variants(each.language)]):
                continue
            self._doubt_languages(variant, own)
            finder, model = self._finder(variant), variant.predictor
            for document, encoded in zip(own, fact_step.encode(model, own), strict=True):
                # Of several models, the last that knows a relation has the say in it.
                document.facts = [f for f in document.facts if f.relation not in model.labels]
                mentions = finder.entities.find(document, encoded)
                document.mentions = without_overlaps(document.mentions + mentions)
                if encoded:
                    article = fact_step.EncodedArticle(document, encoded, mentions)
                    document.mentions = without_overlaps(document.mentions + article.references())
                    for scored in article.scores():
                        document.facts += finder.above_threshold(scored)
                    continue
                found = fact_step.cooccurrences(document, mentions, self.long_sentences)
                if bags is None:
                    document.facts += finder.above_threshold(finder.score_bags(found))
                else:
                    bags.setdefault(finder, []).extend(found)

    def _find_events(self, batch: Sequence[Document]) -> None:
        chosen = [self._event_variant(each.language) for each in batch]
        for variant in filter(None, dict.fromkeys(chosen)):
            own = [each for each, v in zip(batch, chosen, strict=True) if v is variant]
            self._doubt_languages(variant, own)
            for document in own:
                document.events, document.event_model = [], variant.version
            with unless_said(self._said):
                self._group(variant.predictor, own)

    def _group(self, model: Any, documents: Sequence[Document]) -> None:
        """An article that the event model refuses still keeps its facts."""
        try:
            threshold = None if self._relations else self._threshold
            grouping = event_step.find_events(model, documents, threshold)
            self.groupings += [grouping] if self._questions else []
        except InputError as error:
            if not self._relations:
                raise
            if len(documents) == 1:
                warn(f"found no events: {error}")
            for document in documents if len(documents) > 1 else ():
                self._group(model, [document])

    def _doubt_languages(self, variant: Variant, documents: Sequence[Document]) -> None:
        with unless_said(self._said):
            for language in dict.fromkeys(each.language for each in documents):
                warn_of_languages(variant, [language])


class LoadedModel(Model):
    """What `factloom.load` returns: a predictor, which can also `extract` from plain articles."""

    def extract(
        self, texts: Any, threshold: float | None = None, *, language: str = ""
    ) -> list[dict[str, Any]]:
        """The facts, or the events, of one string or record with `text`, or of any number of them.

        `threshold` takes the place of the model's own. `language` is as --language.
        """
        self._check(threshold)
        documents = list(documents_from(texts, language))
        if self.task == "relations":
            extractor = Extractor([self], language=language, threshold=threshold)
            return list(map(fact_record, extractor.pooled_facts(documents)))
        # As one batch, so that a server's limit holds for the whole request.
        extractor = Extractor(events=self, language=language, threshold=threshold)
        extractor.fill_batch(documents)
        extractor.warn_of_unread()
        return list(map(event_record, documents))

    def _check(self, threshold: Any) -> None:
        is_number = isinstance(threshold, int | float)
        if self.task == "relations":
            if threshold is not None and not (is_number and 0 <= threshold <= 1):
                raise InputError(f"threshold: found {threshold!r}. Give a number from 0 to 1.")
        elif threshold is not None and not (is_number and 0 < threshold < 1):
            raise InputError(f"threshold: found {threshold!r}. Give a number between 0 and 1.")

    @property
    def version(self) -> str:
        return self.variants[0].version

    def __getattr__(self, name: str) -> Any:
        """`predict` and the rest are the predictor's: of a starter, the English one's."""
        if name.startswith("__") or name == "variants":
            raise AttributeError(name)
        return getattr(self.variants[0].predictor, name)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in ("task", "variants"):
            super().__setattr__(name, value)
        else:
            setattr(self.variants[0].predictor, name, value)
