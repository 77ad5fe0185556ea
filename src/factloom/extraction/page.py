"""Extracted facts as one searchable web page."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from factloom import pages
from factloom.extraction.extraction import Fact
from factloom.extraction.scanning import Sighting

PAGE_SENTENCES = 20

# Of 300 or more characters between two names, about 80 stay at each end, in whole words.
_LONG_MIDDLE = re.compile(r"(.{80}\S{0,20})(.{140,}?)(\S{0,20}.{80})", re.DOTALL)


def write_page(path: Path, facts: Sequence[Fact], version: str = "") -> None:
    shown = ((fact, list(map(_marked, fact.evidence[:PAGE_SENTENCES]))) for fact in facts)
    marks_new = any(fact.known is not None for fact in facts)
    about = {"marks_new": marks_new, "names": _names(facts), "version": version}
    pages.write_page(path, "facts.html", facts=shown, **about)


def _names(facts: Sequence[Fact]) -> dict[str, list[str]]:
    """Each entity's name, its aliases, and whatever else the evidence calls it."""
    names: dict[str, dict[str, None]] = defaultdict(dict)
    for fact in facts:
        for entity in (fact.head, fact.tail):
            names[entity.id] |= dict.fromkeys((entity.name, *entity.aliases))
        for sighting in fact.evidence:
            for entity, found in ((fact.head, sighting.head), (fact.tail, sighting.tail)):
                names[entity.id][sighting.sentence.text[found.start : found.end]] = None
    return {key: list(spellings) for key, spellings in names.items()}


def _marked(sighting: Sighting) -> dict[str, Any]:
    text, pieces, done = sighting.sentence.text, [], 0
    for (start, end, _), role in sorted([(sighting.head, "head"), (sighting.tail, "tail")]):
        if done and (long := _LONG_MIDDLE.fullmatch(text, done, start)):
            pieces += [(long[1], ""), (long[2], "middle"), (long[3], "")]
        else:
            pieces.append((text[done:start], ""))
        pieces.append((text[start:end], role))
        done = end
    return {"pieces": [*pieces, (text[done:], "")], "source": sighting.sentence.article}
