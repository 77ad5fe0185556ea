"""Entities from a tagger, and Stanza as one."""

import re
from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Sequence

from factloom.datasets.annotation import Annotator
from factloom.extraction.finding import Found
from factloom.io.knowledge import Entity
from factloom.text.countries import countries_by_adjective
from factloom.text.matching import plain
from factloom.text.names import full_names, kind_of

Span = tuple[int, int, str, str]  # start, end, name and type

_AMOUNTS = frozenset({"DATE", "TIME", "PERCENT", "MONEY", "QUANTITY", "ORDINAL", "CARDINAL"})
_SMALL = r"(?:of|and|or|the|in|at|on|to|for|by|with|from)"
_SIGNS = r"[\s,;:'\"“”(&/-]"
_DANGLING = re.compile(rf"^(?:{_SIGNS}|[.)]|{_SMALL}\s)+|(?:{_SIGNS}|\s{_SMALL})+$")
_CLAUSE = re.compile(r",(?: [a-z]+)+$")  # as in "Ada Voss, who"
_LETTER = re.compile(r"[^\W\d_\u0e00-\U000323af]")  # of a script that puts spaces between words


class TaggedFinder(ABC):
    """An entity is its full name, so the same name in two articles is the same entity."""

    def __init__(self) -> None:
        self.ambiguous: Counter[str] = Counter()

    @abstractmethod
    def tag(self, texts: list[str], language: str) -> list[list[Span]]: ...

    def find(self, sentences: Sequence[str], language: str = "") -> list[list[Found]]:
        texts = list(map(plain, sentences))
        tagged = list(map(_whole_names, texts, self.tag(texts, language) if texts else []))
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


def _whole_names(text: str, spans: list[Span]) -> list[Span]:
    """Without pieces of words, dangling small words, and common nouns. "German" is Germany."""
    names = []
    for start, end, name, kind in spans:
        if kind_of(kind) != "VALUE":
            if any(
                _LETTER.match(text[at - 1 : at]) and _LETTER.match(text, at) for at in (start, end)
            ):
                continue
            is_owner = kind_of(kind) in ("PER", "LOC")  # Moody's is a whole name
            name = _DANGLING.sub("", name.removesuffix("'s") if is_owner else name)
            name = name if text.islower() else _CLAUSE.sub("", name)
            is_common = name in ("A", "An", "The") or (name.islower() and not text.islower())
            if is_common or not any(map(str.isalpha, name)):
                continue
            start = text.index(name, start)
            end = start + len(name)
        if kind_of(kind) == "LOC":
            name = countries_by_adjective().get(name, name)
        names.append((start, end, name, kind))
    return names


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
