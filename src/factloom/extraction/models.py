"""A saved model as extraction sees it: which predictor reads which language."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self

from factloom.console import warn
from factloom.learning import saved
from factloom.starters import starter_folders, starter_languages


@dataclass(eq=False)
class Variant:
    """One predictor, which is loaded, and its encoder downloaded, when it is first used."""

    version: str
    languages: Sequence[str]  # the only ones that it reads; empty where that is not known
    load: Callable[[], Any]

    @cached_property
    def predictor(self) -> Any:
        return self.load()

    def reads(self, language: str) -> bool:
        return not language or not self.languages or language in self.languages

    def is_reliable_in(self, language: str) -> bool:
        """An English encoder is doubted on other languages, even if its card names none."""
        if self.languages or not language:
            return self.reads(language)
        return language == "en" or _crosses_languages(self.predictor)


class Model:
    """One saved model, or a starter, which has a variant for each group of languages."""

    def __init__(self, task: str, variants: Sequence[Variant]) -> None:
        self.task, self.variants = task, variants

    @classmethod
    def of(cls, task: str, predictor: Any) -> Self:
        trained_on = sorted({code.replace("_", "-").split("-")[0] for code in predictor.languages})
        languages = trained_on if trained_on and not _crosses_languages(predictor) else []
        return cls(task, [Variant(predictor.version, languages, lambda: predictor)])

    @classmethod
    def starter(cls, task: str, load: Callable[[Path], Any]) -> Self:
        variants = [
            Variant(saved.version(folder), starter_languages(folder), partial(load, folder))
            for folder in starter_folders(task)
        ]
        return cls(task, variants)

    def variant_for(self, *languages: str) -> Variant:
        """The one for the first of these languages that has one, or else the first of all."""
        fitting = (each for code in languages for each in self.variants if each.reads(code))
        return next(fitting, self.variants[0])


def _crosses_languages(predictor: Any) -> bool:
    if getattr(predictor, "is_described", False):  # it lists the only ones that it reads
        return False
    return getattr(predictor.settings, "translate", False) or predictor.vocabulary.is_multilingual


def warn_of_languages(variant: Variant, languages: Iterable[str]) -> None:
    """Say which of the languages that a model is about to read it was not trained for."""
    if strange := Counter(code for code in languages if not variant.is_reliable_in(code)):
        warn(
            f"the model reads only {', '.join(variant.languages or ['en'])}, so do not trust what "
            f"it says of articles in {', '.join(sorted(strange))}. If that is not their language, "
            "give --language. Otherwise train a model with a multilingual encoder."
        )
