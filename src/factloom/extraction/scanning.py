"""Walking through articles to each sentence that mentions two entities."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from factloom.console import progress, warn
from factloom.extraction.finding import Finder, Found, sentences_for
from factloom.io.articles import Document
from factloom.text.sentences import Sentence
from factloom.text.tally import Tally

# Beyond these a sentence is a table or a list, whose pairs grow as the square of its names.
MAX_ENTITIES = 20
MAX_CHARACTERS = 5_000


class Sighting(NamedTuple):
    """An ordered pair of entities in one sentence."""

    sentence: Sentence
    language: str
    head: Found
    tail: Found

    @property
    def pair(self) -> tuple[str, str]:
        return self.head.entity.id, self.tail.entity.id


class Scanned(NamedTuple):
    document: Document
    sentences: list[Sentence]
    found: list[list[Found]]  # in each sentence; none in one that is past the limits

    def sightings(self) -> Iterator[Sighting]:
        for sentence, found in zip(self.sentences, self.found, strict=True):
            yield from sightings(sentence, self.document.language, found)


class Scanner:
    def __init__(self, finder: Finder) -> None:
        self._finder = finder
        self._articles = 0
        self._left_out = Tally()
        finder.ambiguous.clear()

    def articles(
        self, documents: Iterable[Document], *, in_part: bool = False
    ) -> Iterator[Scanned]:
        """`in_part` is for one batch of many, nearly each of which has some ambiguous name."""
        for document in progress(documents, "reading", "articles", leave=False):
            self._articles += 1
            sentences = sentences_for(self._finder, document)
            entities = self._finder.find([s.text for s in sentences], document.language)
            for sentence, found in zip(sentences, entities, strict=True):
                distinct = len({item.entity.id for item in found})
                too_long = distinct > 1 and len(sentence.text) > MAX_CHARACTERS
                if too_long or distinct > MAX_ENTITIES:
                    self._left_out.add(f"{sentence.article} at {sentence.start}")
                    found.clear()
            yield Scanned(document, sentences, entities)
        self._report(in_part)

    def counts(self) -> dict[str, int]:
        return {
            "articles": self._articles,
            "ambiguous_names": len(self._finder.ambiguous),
            "sentences_left_out": len(self._left_out),
        }

    def _report(self, in_part: bool) -> None:
        if self._left_out:
            warn(
                f"left out sentences with over {MAX_ENTITIES} entities or {MAX_CHARACTERS:,} "
                f"characters: {self._left_out}. A blank line ends a sentence."
            )
        if not in_part and (ambiguous := self._finder.ambiguous):
            names = Tally(name for name, _ in ambiguous.most_common())
            warn(
                f"names that fit several entities: {names}. Left out the mentions that their "
                f"article does not settle: {ambiguous.total():,}."
            )


def sightings(sentence: Sentence, language: str, found: Sequence[Found]) -> Iterator[Sighting]:
    """Both orders of each two entities, at their closest mentions."""
    closest: dict[tuple[str, str], tuple[Found, Found]] = {}
    latest: dict[str, Found] = {}
    for second in found:
        own = second.entity.id
        for other, first in latest.items():
            if other != own:
                key = (own, other) if own < other else (other, own)
                best = closest.get(key)
                if best is None or second.start - first.end < best[1].start - best[0].end:
                    closest[key] = first, second
        latest[own] = second
    for first, second in closest.values():
        yield Sighting(sentence, language, first, second)
        yield Sighting(sentence, language, second, first)
