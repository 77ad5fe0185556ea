"""The entities step: finding an article's names, by a sheet, a tagger or both, and joining them."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Any

from factloom.console import note, warn
from factloom.errors import InputError, shown
from factloom.extraction import taggers
from factloom.extraction.taggers import Tagger
from factloom.io.knowledge import Knowledge
from factloom.starters import starter_folders, starter_languages
from factloom.text.cleaning import clean
from factloom.text.document import Document, Entity, Mention, Span, Tag
from factloom.text.matching import Matcher, plain
from factloom.text.mentions import mentions_from
from factloom.text.names import kind_of
from factloom.text.tally import Tally

if TYPE_CHECKING:
    from factloom.relations.models.document.reader import EncodedText
    from factloom.relations.predictor import RelationPredictor


class NameSheet:
    """The names and aliases of entities that the user lists, or that a model remembers."""

    def __init__(self, entities: Iterable[Entity]) -> None:
        owners: dict[str, list[Entity]] = defaultdict(list)
        for entity in entities:
            for name in dict.fromkeys(
                plain(clean(each) or each) for each in (entity.name, *entity.aliases)
            ):
                owners[name].append(entity)
        self._names, self._owners = list(owners), list(owners.values())
        self._matcher = Matcher(self._names)
        punctuated = [name for name in self._names if re.search(r"[^\w\s'-].", name)]
        self.punctuated = [Matcher(punctuated)] if punctuated else []  # a splitter might cut these

    def mentions(self, document: Document, ambiguous: Counter[str]) -> list[Mention]:
        """An alias that entities share means the one whose own name is in the same article."""
        matches = [
            (n, Span(start, end), name)
            for n, sentence in enumerate(document.sentences)
            for start, end, name in self._matcher.find(sentence.text)
        ]
        named = (self._owners[name] for _, _, name in matches)
        certain = {owners[0].id for owners in named if len(owners) == 1}
        mentions = []
        for n, span, name in matches:
            fitting = [entity for entity in self._owners[name] if entity.id in certain]
            if len(fitting) == 1:
                mentions.append(document.mention(fitting[0], n, span))
            else:
                ambiguous[self._names[name]] += 1
        return mentions

    def as_listed(self, tagged: Entity) -> Entity:
        """The one listed entity that has a tagged entity's name, or else the tagged one."""
        names = tagged.name, tagged.id  # a country's id is its English name
        matches = [
            n
            for name in names
            for start, end, n in self._matcher.find(name)
            if end - start == len(name)
        ]
        owners = self._owners[matches[0]] if matches else []
        return (
            owners[0]._replace(type=owners[0].type or tagged.type) if len(owners) == 1 else tagged
        )


class EntityFinder:
    """Finds a sheet's names and a tagger's. Of two that overlap, the longer is kept."""

    def __init__(self, sheet: NameSheet | None = None, tagger: Tagger | None = None) -> None:
        self._sheet, self._tagger = sheet, tagger
        self.punctuated = sheet.punctuated if sheet else []
        self.ambiguous: Counter[str] = Counter()  # mentions left out for fitting several entities

    def find(self, document: Document, encoded: "EncodedText | None" = None) -> list[Mention]:
        """The mentions of a split article, in order. `encoded` is the relation model's pass."""
        tags = self.tags(document, encoded) if document.sentences else []
        tagged = mentions_from(document, tags, self.ambiguous)
        if not self._sheet:
            return tagged
        tagged = [each._replace(entity=self._sheet.as_listed(each.entity)) for each in tagged]
        typed = {each.entity.id: each.entity for each in tagged}
        listed = [
            each._replace(entity=typed.get(each.entity.id, each.entity))
            for each in self._sheet.mentions(document, self.ambiguous)
        ]
        return without_overlaps(sorted(listed + tagged, key=lambda m: m.span.start - m.span.end))

    def tags(self, document: Document, encoded: "EncodedText | None") -> list[Tag]:
        return self._tagger(model_input(document), document.language) if self._tagger else []


class DefaultFinder(EntityFinder):
    """Finds the names that a model remembers, and those of its own tagger or else the starter's."""

    def __init__(self, model: "RelationPredictor", known: Knowledge | None) -> None:
        super().__init__(NameSheet(known.entities.values()) if known else None)
        self._model, self._source = model, taggers.DEFAULT_MODEL
        if known and not model.entity_types:
            note(
                f"No --entities or --ner: finding the {len(known.entities):,} entities that the "
                f"model knows, and new names with {self._source}."
            )
        elif not model.entity_types:
            note(f"No --entities or --ner: finding entities with {self._source}.")

    @cached_property
    def _languages(self) -> list[str]:
        return [code for each in starter_folders("relations") for code in starter_languages(each)]

    def tags(self, document: Document, encoded: "EncodedText | None") -> list[Tag]:
        if encoded and self._model.entity_types:
            return taggers.tags_of(encoded)
        if not document.language or document.language in self._languages:
            tagger = taggers.named_tagger(self._source, self._model.runtime)
            return tagger(model_input(document), document.language)
        if self._sheet:
            return []
        raise InputError(
            f"the default NER model, {self._source}, reads only {', '.join(self._languages)}, and "
            f"the article {shown(document.id)} is in {document.language}.\n"
            "Give --entities SHEET, --ner stanza, or --ner with a model for it. If it is in "
            "English and states no language, give --language en."
        )


def warn_of_ambiguous_names(ambiguous: Counter[str]) -> None:
    if ambiguous:
        names = Tally(name for name, _ in ambiguous.most_common())
        warn(
            f"names that fit several entities: {names}. Left out the mentions that their "
            f"article does not settle: {ambiguous.total():,}."
        )


def model_input(document: Document) -> list[str]:
    """The sentences as taggers and document models read them."""
    return [plain(sentence.text) for sentence in document.sentences]


def without_overlaps(mentions: Iterable[Mention]) -> list[Mention]:
    """In the article's order. Of two that overlap, the one that was given first."""
    kept: dict[int, list[Mention]] = defaultdict(list)
    for mention in mentions:
        start, end = mention.span
        if all(end <= each.span.start or each.span.end <= start for each in kept[mention.sentence]):
            kept[mention.sentence].append(mention)
    return sorted(
        (each for own in kept.values() for each in own), key=lambda m: (m.sentence, m.span)
    )


def remembered(stored: dict[str, Any] | None) -> Knowledge | None:
    """The entities of a model that was trained on what `label` wrote. Early ones have facts too."""
    if stored is None:
        return None
    facts: dict[tuple[str, str], tuple[str, ...]] = defaultdict(tuple)
    for head, relation, tail in stored.get("facts", ()):
        facts[head, tail] += (relation,)
    entities = {}
    for each in stored["entities"]:
        name, *aliases = sorted(each["names"], key=len, reverse=True)
        if kind_of(each["type"]) == "PER":  # in another article, a surname is someone else's
            aliases = [alias for alias in aliases if alias not in name.split()]
        entities[each["id"]] = Entity(each["id"], name, each["type"], tuple(aliases))
    return Knowledge(entities, dict(facts))
