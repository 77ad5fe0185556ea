"""Checks of single values. `what` names the value as a message should; None means absent."""

import difflib
from collections.abc import Sequence
from typing import Any

from factloom.datasets.records import NA, Id
from factloom.errors import shown
from factloom.io.rows import BadRow
from factloom.text.cleaning import nfc, tidy, visible  # noqa: F401

MAX_TEXT = 100_000  # characters in a sentence, a name or any other value of a row

_NA_SPELLINGS = frozenset({"na", "no_relation", "other"})
_MAX_NUMBER = 2**63 - 1  # what a Parquet column holds


def required(row: dict[str, Any], key: str, fix: str, owner: str = "the row") -> Any:
    value = row.get(key)
    if value is None:
        others = {name.strip().lower(): name for name in row if type(name) is str and name != key}
        close = difflib.get_close_matches(key.lower(), others, n=1, cutoff=0.8)
        hint = f" (it has {shown(others[close[0]])})" if close else ""
        raise BadRow(f'{owner} has no "{key}"{hint}. {fix}')
    return value


def mapping(value: Any, what: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise BadRow(f"{what} is {shown(value)}. It must be an object, in {{braces}}.")
    return value


def sequence(value: Any, what: str) -> Sequence[Any]:
    if not isinstance(value, list | tuple):
        raise BadRow(f"{what} is {shown(value)}. It must be a list, in [brackets].")
    return value


def integer(value: Any, what: str) -> int:
    if isinstance(value, float) and value.is_integer():  # data frames write 3 as 3.0
        value = int(value)
    if type(value) is not int:
        raise BadRow(f"{what} is {shown(value)}. It must be a whole number, with no quotes.")
    if abs(value) > _MAX_NUMBER:
        raise BadRow(f"{what} is {shown(value)}, which is too large. Use a smaller number.")
    return value


def string(value: Any, what: str, limit: int = MAX_TEXT) -> str:
    """Text exactly as it was written, so that offsets into it still hold."""
    if not isinstance(value, str):
        raise BadRow(f"{what} is {shown(value)}. It must be text, in quotes.")
    if len(value) > limit:
        raise BadRow(f"{what} has over {limit:,} characters. Split it into shorter ones.")
    if not value.isascii():
        try:
            value.encode()
        except UnicodeEncodeError as error:
            raise BadRow(
                f"{what} holds {value[error.start]!r}, half of a character (a lone surrogate). "
                "Remove it, or restore the whole character."
            ) from None
    return value


def joined(tokens: Any, what: str) -> str:
    """A list of tokens as one text, with a space between them."""
    try:
        return string(" ".join(sequence(tokens, what)), what)
    except TypeError:
        wrong = next(token for token in tokens if not isinstance(token, str))
        raise BadRow(f"{what} holds {shown(wrong)}. A token must be text, in quotes.") from None


def name(value: Any, what: str) -> str:
    """Text that is compared with other text: trimmed, composed, and empty when absent."""
    return "" if value is None else nfc(string(value, what).strip())


def identifier(value: Any, what: str) -> Id:
    """An id, or the empty string when it is absent."""
    if value is None or isinstance(value, str):
        return name(value, what)
    if type(value) is int and value.bit_length() <= 256:
        return value
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return int(value)
    raise BadRow(f"{what} is {shown(value)}. An id must be text or a whole number.")


def label(value: Any, what: str) -> str:
    text = name(string(value, what), what)
    if not text:
        raise BadRow(f'{what} is empty. Name the relation, or write "NA" where none holds.')
    return NA if text.lower() in _NA_SPELLINGS else text


def row_labels(value: Any, what: str, labelled: bool) -> tuple[str, ...]:
    """The labels of a row whose format gives it one, which only unlabelled data may leave out."""
    if value is not None and (not isinstance(value, str) or value.strip()):
        return (label(value, what),)
    if labelled:
        raise BadRow(f'the row has no {what}. Name the relation, or write "NA" where none holds.')
    return ()
