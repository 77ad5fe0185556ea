"""Entity spans: checked against their sentence and name, and turned into NFC character offsets."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Any, NoReturn

from factloom.io import fields
from factloom.io.fields import nfc, shown
from factloom.io.rows import BadRow
from factloom.text.matching import is_whole

Span = tuple[int, int]

_UNITS = 'Offsets count characters when a row has "text", and tokens when it has "token".'
_INCLUSIVE = "The ends look inclusive, but offsets are [start, end): add 1 to each end."
_CHARACTERS = "Count characters, from 0."
_WORDS_AND_MARKS = re.compile(r"\w+|[^\w\s]")


def offsets(value: Any, what: str) -> Span:
    if not isinstance(value, list | tuple) or len(value) != 2:
        raise BadRow(f"{what} is {shown(value)}. It must be two offsets, [start, end].")
    start, end = value
    what = f"an offset in {what}"
    return fields.integer(start, what), fields.integer(end, what)


def gap(first: Span, second: Span) -> int:
    """The distance between two spans, which is negative when they overlap."""
    return max(first[0], second[0]) - min(first[1], second[1])


def character_span(
    text: str, span: Span, role: str, name: str = "", *, unit_is_known: bool = False
) -> Span:
    """Where a span of `text` lies in `nfc(text)`.

    A name may be an alias, so a span that does not spell it is refused only if it would do so when
    counted in another way.
    """
    if not fits(text, span, name) and (miscount := _miscount(text, span, name, unit_is_known)):
        _refuse(role, span, *miscount)
    _check_bounds(span, len(text), role, "characters")
    return settled(text, span, role)


def token_span(tokens: Sequence[str], text: str, span: Span, role: str, name: str = "") -> Span:
    """Where a span of `tokens` lies in `nfc(text)`; `text` is the tokens joined by spaces."""
    start, end = span
    covered = " ".join(tokens[start:end])
    if name and covered != name and (key := _key(name)) != _key(covered):
        if key == _key("".join(tokens[start : end + 1])):
            _refuse(role, span, f"stops one token short of {shown(name)}", _INCLUSIVE)
        if key == _key(text[start:end]) and end - start == len(name):
            _refuse(role, span, f"gives {shown(name)} in character offsets, not tokens", _UNITS)
    _check_bounds(span, len(tokens), role, "tokens")
    first = sum(map(len, tokens[:start])) + start
    return settled(text, (first, first + len(covered)), role)


def look_swapped(text: str, places: tuple[Span, Span], names: tuple[str, str]) -> bool:
    """Whether each of two spans spells the other's name."""
    first, second = (text[start:end] for start, end in places)
    return (
        first != names[0]
        and all(names)
        and _key(first) == _key(names[1]) != _key(second) == _key(names[0])
    )


def fits(text: str, span: Span, name: str) -> bool:
    """Whether a span spells its name or, if it has none, covers whole words."""
    start, end = span
    if not 0 <= start < end <= len(text):
        return False
    covered = text[start:end]
    if name:
        return covered == name or _key(covered) == _key(name)
    return is_whole(text, end - len(covered.lstrip()), start + len(covered.rstrip()))


def from_utf16(text: str, span: Span) -> Span:
    """A span that counts as JavaScript does, to which an emoji is two units, in characters."""
    return _recounted(text, span, "utf-16-le", 2)


def _recounted(text: str, span: Span, encoding: str, unit: int) -> Span:
    encoded = text.encode(encoding)
    if not 0 <= span[0] < span[1] <= len(encoded) // unit:
        return span
    start, end = (len(encoded[: at * unit].decode(encoding, "ignore")) for at in span)
    return start, end


def _key(text: str) -> str:
    """What is left of a name without its case, spacing and punctuation."""
    return "".join(filter(str.isalnum, nfc(text).casefold())) or text.strip()


def _miscount(text: str, span: Span, name: str, unit_is_known: bool) -> tuple[str, str] | None:
    """How a span that does not fit was counted, and the remedy, if that shows."""
    start, end = span
    if not unit_is_known and fits(text, from_utf16(text, span), name):
        return "counts UTF-16 units, of which an emoji has two", _CHARACTERS
    if fits(nfc(text), span, name):
        return "was counted before the text's accents were decomposed", "Save the text as NFC."
    if not name:
        return None
    if fits(text, _recounted(text, span, "utf-8", 1), name):
        return "counts bytes, or accents apart from their letters", _CHARACTERS
    if end - start < len(name) and fits(text, (start, end + 1), name):
        return f"stops one character short of {shown(name)}", _INCLUSIVE
    for tokens in (text.split(), _WORDS_AND_MARKS.findall(text)):
        if end <= len(tokens) and _key("".join(tokens[start:end])) == _key(name):
            return f"gives {shown(name)} in token offsets, not characters", _UNITS
    found = text.find(name, max(0, start - len(name) + 1), end + len(name) - 1)
    if found >= 0 and start >= 0 and end <= len(text) and end - start == len(name):
        return f"covers {shown(text[start:end])}, but {shown(name)} starts at {found}", _CHARACTERS
    return None


def _check_bounds(span: Span, length: int, role: str, unit: str) -> None:
    start, end = span
    if start < 0:
        _refuse(role, span, "starts before the sentence", "Offsets count from 0.")
    if end > length:
        _refuse(role, span, f"runs past the end of the sentence ({length} {unit})", _UNITS)
    if start >= end:
        _refuse(role, span, "is empty", "Offsets are [start, end), so an end is never inclusive.")


def settled(text: str, span: Span, role: str) -> Span:
    """A span within bounds, without spaces at its edges and moved to the composed text."""
    start, end = span
    covered = text[start:end]
    start += len(covered) - len(covered.lstrip())
    end = start + len(covered.strip())
    if not unicodedata.is_normalized("NFC", text):
        start, end = len(nfc(text[:start])), len(nfc(text[:end]))
    if start >= end:
        _refuse(role, span, f"covers only {shown(covered)}", "Point it at the entity's name.")
    return start, end


def _refuse(role: str, span: Span, problem: str, fix: str) -> NoReturn:
    raise BadRow(f"the {role} span [{span[0]}, {span[1]}) {problem}. {fix}", "span")
