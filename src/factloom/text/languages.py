"""Detecting the language of a text."""

import re
from functools import cache
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from factloom.datasets.records import Article

_SAMPLE = 1000  # characters that the detector reads
_CONFIDENCE = 0.5
_EVENT_LANGUAGES = ("en", "es", "pt")


def detected(text: str) -> str:
    """A two-letter code, or nothing where the text is too short or mixed to tell."""
    language, confidence = _detector().classify(" ".join(text[:_SAMPLE].split()))
    return str(language) if confidence >= _CONFIDENCE else ""


def language_of_article(article: "Article") -> str:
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
