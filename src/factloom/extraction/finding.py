"""Finding the entities of an article, and doing so by the names in a sheet."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple, Protocol

from factloom.io.articles import Document
from factloom.io.knowledge import Entity
from factloom.text.matching import Matcher, plain
from factloom.text.sentences import Sentence, split_sentences


class Found(NamedTuple):
    start: int  # [start, end) characters of the sentence
    end: int
    entity: Entity


class Finder(Protocol):
    ambiguous: Counter[str]  # how often each name was passed over for fitting several entities

    def find(self, sentences: Sequence[str], language: str = "") -> list[list[Found]]:
        """The entities in each sentence of one article, in order."""


class SheetFinder:
    """A name that entities share means the one that its article also calls by a name of its own."""

    def __init__(self, entities: Iterable[Entity]) -> None:
        owners: dict[str, list[Entity]] = defaultdict(list)
        for entity in entities:
            for name in dict.fromkeys(map(plain, (entity.name, *entity.aliases))):
                owners[name].append(entity)
        self._names, self._owners = list(owners), list(owners.values())
        self._matcher = Matcher(self._names)
        punctuated = [name for name in self._names if re.search(r"[^\w\s'-].", name)]
        self.punctuated = Matcher(punctuated) if punctuated else None  # a splitter might cut these
        self.ambiguous: Counter[str] = Counter()

    def find(self, sentences: Sequence[str], language: str = "") -> list[list[Found]]:
        matches = [self._matcher.find(sentence) for sentence in sentences]
        named = (self._owners[name] for sentence in matches for _, _, name in sentence)
        certain = {owners[0].id for owners in named if len(owners) == 1}
        return [self._resolved(sentence, certain) for sentence in matches]

    def named(self, name: str) -> Entity | None:
        """The one entity that has this name."""
        matches = [n for start, end, n in self._matcher.find(name) if end - start == len(name)]
        owners = self._owners[matches[0]] if matches else []
        return owners[0] if len(owners) == 1 else None

    def _resolved(self, matches: list[tuple[int, int, int]], certain: set[str]) -> list[Found]:
        found = []
        for start, end, name in matches:
            fitting = [entity for entity in self._owners[name] if entity.id in certain]
            if len(fitting) == 1:
                found.append(Found(start, end, fitting[0]))
            else:
                self.ambiguous[self._names[name]] += 1
        return found


class BothFinders:
    """Known names, and what a tagger finds in its languages. Of two that overlap, the longer."""

    def __init__(
        self, known: SheetFinder, tagger: Finder, languages: Sequence[str] | None = ("en",)
    ) -> None:
        self._known, self._tagger, self._languages = known, tagger, languages
        self.punctuated = known.punctuated
        self.ambiguous = tagger.ambiguous = known.ambiguous

    def find(self, sentences: Sequence[str], language: str = "") -> list[list[Found]]:
        known = self._known.find(sentences)
        if self._languages and language and language not in self._languages:
            return known
        return list(map(self._merged, known, self._tagger.find(sentences, language)))

    def _merged(self, known: list[Found], tagged: list[Found]) -> list[Found]:
        named = [found._replace(entity=self._as_known(found.entity)) for found in tagged]
        typed = {found.entity.id: found.entity for found in named}
        known = [found._replace(entity=typed.get(found.entity.id, found.entity)) for found in known]
        kept: list[Found] = []
        for found in sorted(known + named, key=lambda found: found.start - found.end):
            if all(found.end <= other.start or other.end <= found.start for other in kept):
                kept.append(found)
        return sorted(kept)

    def _as_known(self, tagged: Entity) -> Entity:
        known = self._known.named(tagged.name)
        return known._replace(type=known.type or tagged.type) if known else tagged


def sentences_for(finder: Finder, document: Document) -> list[Sentence]:
    """An article's sentences, none of which ends inside a name that the finder knows."""
    names = finder.punctuated if isinstance(finder, SheetFinder | BothFinders) else None
    return split_sentences(document, names)
