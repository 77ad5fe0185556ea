"""The language of a text: as its row or the name of its file states it, or as detected."""

import re
from functools import cache
from pathlib import Path
from typing import Any

from factloom.datasets.records import Article
from factloom.io.fields import name, shown
from factloom.io.rows import BadRow

_NAMES = {"english": "en", "french": "fr", "german": "de", "portuguese": "pt", "spanish": "es"}
_CODES = _NAMES | {"pr": "pt"}  # CASE 2021 calls Portuguese "pr"
_IN_FILE_NAME = re.compile(
    rf"^relx_(?:distant_)?([a-z]{{2}})$|^(en|es|pr|pt)-|(?<![a-z])({'|'.join(_NAMES)})(?![a-z])"
)
_TAG = re.compile(r"([a-z]{2,3})(?:[-_][a-z0-9]+)*")
_SAMPLE = 1000  # characters that the detector reads
_CONFIDENCE = 0.5
_EVENT_LANGUAGES = ("en", "es", "pt")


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


def detected(text: str) -> str:
    """A two-letter code, or nothing where the text is too short or mixed to tell."""
    language, confidence = _detector().classify(" ".join(text[:_SAMPLE].split()))
    return str(language) if confidence >= _CONFIDENCE else ""


def language_of_article(article: Article) -> str:
    """The stated language without its region, or else the likeliest of en, es and pt."""
    if article.language:
        return re.split("[-_]", article.language)[0]
    ranking = _detector().rank(" ".join(article.sentences)[:_SAMPLE])
    return next(code for code, _ in ranking if code in _EVENT_LANGUAGES)


@cache
def _detector() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    detector = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
    # With dialects to choose from, short English passes for Nigerian Pidgin and Chinese for Wu.
    detector.set_languages([code for code in detector.labels if len(code) == 2])
    return detector
