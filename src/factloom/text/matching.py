"""Finding many names at once in a text, as whole words and longest first."""

import re
import unicodedata
from collections.abc import Iterable
from functools import cache

from factloom.text.cleaning import visible

_UNSPACED = re.compile(  # Thai, Lao, Burmese, Khmer, Chinese and Japanese do not space their words
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005-\u3007\u3040-\u30ff\u31f0-\u31ff"
    "\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\uff66-\uff9f\U00020000-\U000323af]"
)
_PARTICLES = re.compile(  # which Korean writes onto a name, as it does titles and the copula
    "(?:[은는이가을를의에와과도로만서랑나며고다요인란든뿐엔께씨님측들]|으로|에게|한테|부터|까지|보다|처럼"
    "|마저|조차|밖에|마다|대로|하고|같이|라[고는며도면]?|입니다|[였었](?:다|고|으며|던|습니다)){1,4}(?!\\w)"
)


def plain(text: str) -> str:
    """One spelling of the apostrophe, which editors change unasked. Offsets stay as they are."""
    return text.replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")


class Matcher:
    def __init__(self, names: Iterable[str]) -> None:
        from ahocorasick_rs import AhoCorasick

        patterns = [plain(visible(name)) or name for name in names]
        # The library swaps the states that end a name to the front, in quadratic time where nearly
        # all do, as with serial names. A first pattern as long as the list keeps those swaps apart.
        self._automaton = AhoCorasick(
            ["\n" * len(patterns) + "\0", *patterns], store_patterns=False
        )

    def find(self, text: str) -> list[tuple[int, int, int]]:
        """The start, end and number of each name found. They are in order and never overlap."""
        # Overlapping, so that "Acme" survives where the longer "Acme Lab" fails in "Acme Labs".
        matches = [
            (start, end, name - 1)
            for name, start, end in self._automaton.find_matches_as_indexes(plain(text), True)
            if name and is_whole(text, start, end)
        ]
        if len(matches) < 2:
            return matches
        taken, kept = bytearray(len(text)), []
        for start, end, name in sorted(matches, key=lambda match: (match[0] - match[1], match[0])):
            if not taken[start] and not taken[end - 1]:  # what came before is no shorter
                taken[start:end] = b"\1" * (end - start)
                kept.append((start, end, name))
        return sorted(kept)


def is_whole(text: str, start: int, end: int) -> bool:
    """Whether a span neither starts nor ends inside a word."""
    return _is_edge(text, start) and (_is_edge(text, end) or bool(_PARTICLES.match(text, end)))


def _is_edge(text: str, at: int) -> bool:
    if at in (0, len(text)):
        return True
    if text[at - 1].isalpha() and unicodedata.category(text[at]) in ("Mn", "Mc"):  # its own mark
        return False
    return not (_joins(text[at - 1]) and _joins(text[at]))


@cache
def _joins(character: str) -> bool:
    """Whether a character makes one word with another such character beside it."""
    return unicodedata.category(character)[0] in "LMN" and not _UNSPACED.match(character)
