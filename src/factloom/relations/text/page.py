"""Extracted facts as one searchable web page."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from factloom import pages
from factloom.relations.text.extraction import Fact
from factloom.relations.text.scanning import Sighting

PAGE_SENTENCES = 20


def write_page(path: Path, facts: Sequence[Fact]) -> None:
    shown = ((fact, list(map(_marked, fact.evidence[:PAGE_SENTENCES]))) for fact in facts)
    marks_new = any(fact.known is not None for fact in facts)
    pages.write_page(path, "facts.html", facts=shown, marks_new=marks_new)


def _marked(sighting: Sighting) -> dict[str, Any]:
    text, pieces, done = sighting.sentence.text, [], 0
    for (start, end, _), role in sorted([(sighting.head, "head"), (sighting.tail, "tail")]):
        pieces += [(text[done:start], ""), (text[start:end], role)]
        done = end
    return {"pieces": [*pieces, (text[done:], "")], "source": sighting.sentence.article}
