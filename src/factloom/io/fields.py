"""Checks of single values. `what` names the value as a message should; None means absent."""

import difflib
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Any
from unicodedata import normalize

from factloom.console import warn
from factloom.errors import shown
from factloom.io.rows import BadRow
from factloom.text.cleaning import nfc, tidy, visible  # noqa: F401

NA = "NA"  # the label of a pair of entities between which no relation holds
MAX_TEXT = 100_000  # characters in a sentence, a name or any other value of a row

Id = str | int  # kept as the user wrote it; two ids are the same when their text is

_NA_SPELLINGS = frozenset({"na", "no_relation", "other"})
_MAX_NUMBER = 2**63 - 1  # what a Parquet column holds

_SEPARATORS = re.compile(r"[\s_\-\u2010-\u2015\u2212./()\[\]<>#]+")
_NEGATIVE = ("0", "o", "neg", "negative")
_NOTHING = re.compile(
    r"|\?+|na|nan|nil|null|none|no|false|empty|blank|nothing|unknown|others?|notapplicable"
    r"|(no|non|notan?)(event|rel|relation|relationship|label)s?|(un|not)related"
    r"|ningun[oa]|nenhuma?|não|aucune?|keine?|无"
)

_LANGUAGES = {"english": "en", "french": "fr", "german": "de", "portuguese": "pt", "spanish": "es"}
# CASE 2021 calls Portuguese "pr", and some news APIs give three letters.
_LANGUAGE_CODES = _LANGUAGES | {"pr": "pt", "eng": "en", "spa": "es", "por": "pt"}
_LANGUAGE_IN_FILE_NAME = re.compile(
    r"^relx_(?:distant_)?([a-z]{2})$|^(en|es|pr|pt)-"
    rf"|(?<![a-z])({'|'.join(_LANGUAGES)})(?![a-z])"
)
_LANGUAGE_TAG = re.compile(r"([a-z]{2,3})(?:[-_][a-z0-9]+)*")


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


def _label_key(label: str) -> str:
    return _SEPARATORS.sub("", normalize("NFKC", label).casefold())


def means_nothing(label: str) -> bool:
    """Whether a label is a way to write an empty value, such as `none`, `N/A` or a dash."""
    return _NOTHING.fullmatch(_label_key(label)) is not None


def doubt_relations(path: Path, labels: Iterable[str]) -> None:
    """Warn of labels that can be read, yet are probably not what their writer meant."""
    names = sorted(set(labels) - {NA})
    if empty := [n for n in names if means_nothing(n) or _label_key(n) in _NEGATIVE]:
        warn(
            f"{path}: these labels count as relations: {', '.join(map(shown, empty))}. "
            f"Write {NA} where one means that no relation holds."
        )
    spellings = defaultdict(list)
    for name in names:
        spellings[_label_key(name)].append(shown(name))
    if alike := [" and ".join(group) for group in spellings.values() if len(group) > 1]:
        warn(
            f"{path}: these labels differ only in case or separators, and count as different "
            f"relations: {'; '.join(alike)}. Spell each relation one way."
        )


def language_of_row(row: dict[str, Any], default: str) -> str:
    language = name(row.get("language"), '"language"').lower()
    return _LANGUAGE_CODES.get(language, language) or default


def language_of_file(path: Path) -> str:
    """The code in a name such as RELX_de.txt, pr-train.json or english.txt, or else nothing."""
    match = _LANGUAGE_IN_FILE_NAME.search(path.stem.lower())
    language = "".join(match.groups("")) if match else ""
    return _LANGUAGE_CODES.get(language, language)


def language_code(value: Any) -> str:
    """The code in a value such as `es`, `pt-BR` or `Italian`; nothing for an empty one."""
    language = language_of_row({"language": value}, "")
    if not language or _LANGUAGE_TAG.fullmatch(language):
        return re.split("[-_]", language)[0]
    if language not in _languages_by_name():
        raise BadRow(f"{shown(value)} is no language code. Write one such as en, es or pt.")
    return _languages_by_name()[language]


@cache
def _languages_by_name() -> dict[str, str]:
    from babel import Locale

    names = (Locale(locale).languages.items() for locale in ("en", "es", "pt"))
    return {name.lower(): code for items in names for code, name in items if len(code) == 2}
