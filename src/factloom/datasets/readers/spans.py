"""Entity spans: checked against their sentence and name, and turned into NFC character offsets."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Any, NoReturn

from factloom.io import fields
from factloom.io.fields import nfc, shown
from factloom.io.rows import BadRow

Span = tuple[int, int]

_UNITS = 'Offsets count characters when a row has "text", and tokens when it has "token".'
_INCLUSIVE = "The ends look inclusive, but offsets are [start, end): add 1 to each end."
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


def character_span(text: str, span: Span, role: str, name: str = "") -> Span:
    """Where a span of `text` lies in `nfc(text)`."""
    start, end = span
    if name and text[start:end] != name and _key(text[start:end]) != _key(name):
        for moved in (_recounted(text, span, "utf-16-le", 2), _recounted(text, span, "utf-8", 1)):
            if _key(text[moved[0] : moved[1]]) == _key(name):
                return _settled(text, moved, role)
        text = _as_counted(text, span, role, name)
    elif not name and not _is_words(text, span):
        if _is_words(nfc(text), span):
            text = nfc(text)  # its accents were decomposed after the offsets were counted
        elif _is_words(text, moved := _recounted(text, span, "utf-16-le", 2)):
            span = moved  # by a browser or Java, to which an emoji is two characters
    _check_bounds(span, len(text), role, "characters")
    return _settled(text, span, role)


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
    return _settled(text, (first, first + len(covered)), role)


def look_swapped(text: str, places: tuple[Span, Span], names: tuple[str, str]) -> bool:
    """Whether each of two spans spells the other's name."""
    first, second = (text[start:end] for start, end in places)
    return (
        first != names[0]
        and all(names)
        and _key(first) == _key(names[1]) != _key(second) == _key(names[0])
    )


def _recounted(text: str, span: Span, encoding: str, unit: int) -> Span:
    """A span that counts an encoding's units of so many bytes, in characters; empty if outside."""
    encoded = text.encode(encoding)
    if not 0 <= span[0] < span[1] <= len(encoded) // unit:
        return 0, 0
    start, end = (len(encoded[: at * unit].decode(encoding, "ignore")) for at in span)
    return start, end


def _key(text: str) -> str:
    """What is left of a name without its case, spacing and punctuation."""
    return "".join(filter(str.isalnum, nfc(text).casefold())) or text.strip()


def _is_words(text: str, span: Span) -> bool:
    """Whether a span starts and ends at the edges of words."""
    start, end = span
    if not 0 <= start < end <= len(text):
        return False
    inside, outside = text[start] + text[end - 1], text[start - 1 : start] + text[end : end + 1]
    return all(map(_is_of_word, inside)) and not any(map(_is_of_word, outside))


def _is_of_word(character: str) -> bool:
    return unicodedata.category(character)[0] in "LMN"  # letters, their accents, and numbers


def _as_counted(text: str, span: Span, role: str, name: str) -> str:
    """The form of `text` that a span was counted in, given that it does not spell its name.

    The name may be an alias, so the span is refused only where the name shows a miscount.
    """
    (start, end), key = span, _key(name)
    # An editor may have composed or decomposed the accents after the offsets were counted.
    for form in (nfc(text), unicodedata.normalize("NFD", text)):
        if nfc(form[start:end]).casefold() == name.casefold():
            return form
    if _key(text[start : end + 1]) == key and end - start < len(name):
        _refuse(role, span, f"stops one character short of {shown(name)}", _INCLUSIVE)
    for tokens in (text.split(), _WORDS_AND_MARKS.findall(text)):
        if end <= len(tokens) and _key("".join(tokens[start:end])) == key:
            _refuse(role, span, f"gives {shown(name)} in token offsets, not characters", _UNITS)
    if start >= 0 and end <= len(text) and end - start == len(name):
        found = text.find(name, max(0, start - len(name) + 1), end + len(name) - 1)
        if found >= 0:
            _refuse(
                role,
                span,
                f"covers {shown(text[start:end])}, but {shown(name)} starts at {found}",
                "Count characters, not bytes, from 0.",
            )
    return text


def _check_bounds(span: Span, length: int, role: str, unit: str) -> None:
    start, end = span
    if start < 0:
        _refuse(role, span, "starts before the sentence", "Offsets count from 0.")
    if end > length:
        _refuse(role, span, f"runs past the end of the sentence ({length} {unit})", _UNITS)
    if start >= end:
        _refuse(role, span, "is empty", "Offsets are [start, end), so an end is never inclusive.")


def _settled(text: str, span: Span, role: str) -> Span:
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
