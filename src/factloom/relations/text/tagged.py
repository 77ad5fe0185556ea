"""Entities from a tagger, and Stanza as one."""

from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Sequence

from factloom.corpus.annotation import Annotator
from factloom.corpus.text.knowledge import Entity
from factloom.corpus.text.matching import plain
from factloom.relations.text.finding import Found
from factloom.relations.text.short_names import full_names

Span = tuple[int, int, str, str]  # start, end, name and type

_AMOUNTS = frozenset({"DATE", "TIME", "PERCENT", "MONEY", "QUANTITY", "ORDINAL", "CARDINAL"})


class TaggedFinder(ABC):
    """An entity is its full name, so the same name in two articles is the same entity."""

    def __init__(self) -> None:
        self.ambiguous: Counter[str] = Counter()

    @abstractmethod
    def tag(self, texts: list[str], language: str) -> list[list[Span]]: ...

    def find(self, sentences: Sequence[str], language: str = "") -> list[list[Found]]:
        tagged = self.tag(list(map(plain, sentences)), language) if sentences else []
        votes: dict[str, Counter[str]] = defaultdict(Counter)
        for spans in tagged:
            for _, _, name, kind in spans:
                votes[name][kind] += 1
        types = {name: kinds.most_common(1)[0][0] for name, kinds in votes.items()}
        fitting = full_names(types)
        found: list[list[Found]] = []
        for spans in tagged:
            found.append([])
            for start, end, name, _ in spans:
                full, *others = fitting[name]
                if others:
                    self.ambiguous[name] += 1
                else:
                    found[-1].append(Found(start, end, Entity(full, full, types[full])))
        return found


class StanzaFinder(TaggedFinder):
    def __init__(self, taggers: str | None) -> None:
        super().__init__()
        self._annotator = Annotator(taggers)

    def tag(self, texts: list[str], language: str) -> list[list[Span]]:
        analyses = self._annotator.annotate((language or "en", text) for text in texts)
        self._annotator.forget()
        return [
            [(a, b, text[a:b], kind) for a, b, kind in analysis.entities if kind not in _AMOUNTS]
            for text, analysis in zip(texts, analyses, strict=True)
        ]
