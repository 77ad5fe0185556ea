"""Paragraphs and a headline from the pages of a PDF, which holds only lines and their places."""

import re
import unicodedata
from collections import Counter
from itertools import pairwise
from statistics import median
from typing import Any, NamedTuple

_TOP = 5  # paragraphs among which a headline stands
_LONGEST_TITLE = 300  # characters
# What a browser prints in the margins: the page's address, and the time of printing.
_PRINTED = re.compile(r"(?:https?|file)://\S+ 0(?:/0)?$|0[-/.]0[-/.]0,? 0:0")


class Line(NamedTuple):
    text: str
    size: float  # of its first letters, in points
    height: float  # above the foot of the page


def page_lines(page: Any) -> list[Line]:
    """The lines of one of pypdf's pages, in the order in which they are drawn."""
    from pypdf import mult

    lines = [Line("", 0, 0)]

    def add(text: str, transform: list[float], place: list[float], _: Any, size: float) -> None:
        *_, scale, _, height = mult(place, transform)
        for number, piece in enumerate(text.split("\n")):
            if number:
                lines.append(Line("", 0, 0))
            if lines[-1].text:
                lines[-1] = lines[-1]._replace(text=lines[-1].text + piece)
            elif piece.strip():
                lines[-1] = Line(piece, round(abs(size * scale), 1), height)

    page.extract_text(visitor_text=add)
    return [line._replace(text=_unjoined(line.text)) for line in lines if line.text]


def _unjoined(text: str) -> str:
    """A line with single spaces, and with the letters of each ligature such as `ﬁ`."""
    letters = re.sub("[\ufb00-\ufb06]", lambda match: unicodedata.normalize("NFKC", match[0]), text)
    return " ".join(letters.split())


def _without_running_lines(pages: list[list[Line]]) -> list[list[Line]]:
    """Drop the headers, footers and page numbers, which would cut into sentences."""

    def margins(lines: list[Line]) -> dict[Line, tuple[str, int]]:
        ordered = sorted(lines, key=lambda line: line.height)
        ends = ordered[:1] + ordered[-1:]
        return {line: (re.sub(r"\d+", "0", line.text), round(line.height)) for line in ends}

    counts = Counter(key for lines in pages for key in margins(lines).values())
    most = max(1, len(pages) // 2)
    running = {key for key, count in counts.items() if count > most or _PRINTED.match(key[0])}
    kept = [
        [line for line in lines if ends.get(line) not in running]
        for lines, ends in zip(pages, map(margins, pages), strict=True)
    ]
    return kept if any(kept) else pages


def paragraphs_and_headline(pages: list[list[Line]]) -> tuple[list[str], str]:
    """The paragraphs, which end at a wide gap or a change of size, and the headline among them."""
    lines = [line for page in _without_running_lines(pages) for line in page]
    steps = [(above.height - line.height) / (line.size or 1) for above, line in pairwise(lines)]
    downward = sorted(step for step in steps if step > 0.8) or [1]
    usual_step = min(downward[len(downward) // 5], 2.4)  # which is double spacing
    groups = [lines[:1]]
    for (above, line), step in zip(pairwise(lines), steps, strict=True):
        if step > 1.25 * usual_step or abs(line.size - above.size) > 0.1 * line.size:
            groups.append([])
        groups[-1].append(line)
    paragraphs = ["\n".join(line.text for line in group) for group in groups]
    text_size = median(line.size for line in lines for _ in line.text[::10])
    size, headline = max(
        zip((group[0].size for group in groups[:_TOP]), paragraphs, strict=False),
        key=lambda sized: sized[0],
    )
    return paragraphs, headline if size > 1.1 * text_size and len(headline) < _LONGEST_TITLE else ""
