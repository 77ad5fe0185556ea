"""Detecting the language of a text."""

import re
from functools import cache
from typing import TYPE_CHECKING, Any

import regex

if TYPE_CHECKING:
    from factloom.datasets.records import Article

_SAMPLE = 1000  # characters that the detector reads
_EVENT_LANGUAGES = ("en", "es", "pt")
# A run of capitalised words with the particles between them, as in "Banque de Lorraine".
_NAME = regex.compile(
    r"\b\p{Lu}[\w'’-]*(?:(?: (?:d[aeiou]s?|del|della|la|las|los|le|van|von|der|of|the|y|e))*"
    r" \p{Lu}[\w'’-]*)*"
)
_OTHER_SCRIPT = regex.compile(r"(?!\p{Latin})\p{L}")
_FEW_LETTERS = 4
# Log-odds in favour of the languages that most articles here are in. They only sway a short text.
_PRIORS = {"en": 9.0, "es": 7.0, "pt": 7.0}


def detected(text: str) -> str:
    """A two-letter code, or nothing for a text with no words.

    Names are left out, since "Giulia Benedetti founded Pasta della Nonna" is English.
    """
    sample = " ".join(text[:_SAMPLE].split())
    if not any(map(str.isalpha, sample)):
        return ""
    words = " ".join(_NAME.sub(" ", sample).split())
    if sum(map(str.isalpha, words)) < _FEW_LETTERS:
        if not sample.isupper() and not _OTHER_SCRIPT.search(sample):
            return "en"  # a headline in title case, which is an English habit
        words = sample.lower()
    scores = {code: score + _PRIORS.get(code, 0) for code, score in _detector().rank(f" {words} ")}
    return str(max(scores, key=scores.__getitem__))


def language_of_article(article: "Article") -> str:
    """The stated language without its region, or else the likeliest of en, es and pt."""
    if article.language:
        return re.split("[-_]", article.language)[0]
    ranking = _detector().rank(" ".join(article.sentences)[:_SAMPLE])
    return next(code for code, _ in ranking if code in _EVENT_LANGUAGES)


@cache
def _detector() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    detector = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=False)
    # With dialects to choose from, short English passes for Nigerian Pidgin and Chinese for Wu.
    detector.set_languages([code for code in detector.labels if len(code) == 2])
    return detector
