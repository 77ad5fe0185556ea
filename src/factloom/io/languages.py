"""The language that a row, or the name of a file, states."""

import re
from pathlib import Path
from typing import Any

from factloom.io.fields import name, shown
from factloom.io.rows import BadRow

_NAMES = {"english": "en", "french": "fr", "german": "de", "portuguese": "pt", "spanish": "es"}
_CODES = _NAMES | {"pr": "pt"}  # CASE 2021 calls Portuguese "pr"
_IN_FILE_NAME = re.compile(
    rf"^relx_(?:distant_)?([a-z]{{2}})$|^(en|es|pr|pt)-|(?<![a-z])({'|'.join(_NAMES)})(?![a-z])"
)
_TAG = re.compile(r"([a-z]{2,3})(?:[-_][a-z0-9]+)*")


def language_of_row(row: dict[str, Any], default: str) -> str:
    language = name(row.get("language"), '"language"').lower()
    return _CODES.get(language, language) or default


def language_of_file(path: Path) -> str:
    """The code in a name such as RELX_de.txt, pr-train.json or english.txt, or else nothing."""
    match = _IN_FILE_NAME.search(path.stem.lower())
    language = "".join(match.groups("")) if match else ""
    return _CODES.get(language, language)


def stated(value: Any) -> str:
    """The code in a value such as `es`, `pt-BR` or `English`; nothing for an empty one."""
    language = language_of_row({"language": value}, "")
    if language and not _TAG.fullmatch(language):
        raise BadRow(f"{shown(value)} is no language code. Write one such as en, es or pt.")
    return re.split("[-_]", language)[0]
