"""What an event model draws on besides what it has fitted. Each is loaded when first used."""

import shutil
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from factloom.datasets.annotation import Analysis, Annotator, Key, copy_taggers
from factloom.datasets.records import Article
from factloom.datasets.word_vectors import CATALOG, WordVectors, locate, read_vectors
from factloom.events.translation import in_english
from factloom.learning import saved
from factloom.learning.digests import digest
from factloom.project import Prepared
from factloom.settings.events import EventSettings
from factloom.text.languages import language_of_article


def annotation_file(taggers: str | None) -> str:
    return f"{digest(taggers)[:16]}.jsonl"


def sentence_keys(articles: Iterable[Article], settings: EventSettings) -> list[Key]:
    """Each sentence with the language that its tagger must know."""
    spoken = ((a, "en" if settings.translate else language_of_article(a)) for a in articles)
    return [(language, text) for article, language in spoken for text in article.sentences]


@dataclass(frozen=True)
class EmbeddingCache:
    """The frozen encoder's vectors, by the text of a sentence."""

    sentences: dict[str, Any] = field(default_factory=dict)
    pieces: dict[str, Any] = field(default_factory=dict)
    events: dict[str, Any] = field(default_factory=dict)


@dataclass
class Tools:
    settings: EventSettings
    taggers: str | None
    word_vectors: str
    prepared: Prepared
    device: str = "auto"  # of the tagger and the translator
    embeddings: EmbeddingCache = field(default_factory=EmbeddingCache)

    @classmethod
    def for_training(cls, settings: EventSettings, prepared: Prepared | None = None) -> Self:
        """Paths become absolute, so that the model predicts from any folder."""
        taggers, vectors = settings.taggers, settings.word_vectors
        return cls(
            settings,
            taggers and str(Path(taggers).resolve()),
            vectors if vectors in CATALOG else str(Path(vectors).resolve()),
            prepared or Prepared(),
            settings.train.device,
        )

    @classmethod
    def of_model(
        cls, folder: Path, card: dict[str, Any], settings: EventSettings, prepared: Prepared | None
    ) -> Self:
        """What is bundled in the folder, or else what training used, or else the setting."""

        def found(key: str, bundled: str) -> Any:
            return saved.tool(folder, card, key, bundled) or getattr(settings, key)

        paths = found("taggers", saved.TAGGERS), found("word_vectors", saved.WORD_VECTORS)
        return cls(settings, *paths, prepared or Prepared())

    def describe(self) -> dict[str, str | None]:
        return {"taggers": self.taggers, "word_vectors": self.word_vectors}

    @cached_property
    def vectors(self) -> WordVectors:
        return read_vectors(locate(self.word_vectors))

    @cached_property
    def _annotator(self) -> Annotator:
        from factloom.learning.runtime import choose_runtime

        kept, device = self.prepared.annotations, choose_runtime(self.device).device.type
        return Annotator(
            self.taggers, kept and kept / annotation_file(self.settings.taggers), device
        )

    def analyses(self, articles: Sequence[Article]) -> list[list[Analysis]]:
        """For each article, each sentence's."""
        flat = iter(self._annotator.annotate(sentence_keys(articles, self.settings)))
        return [[next(flat) for _ in article.sentences] for article in articles]

    def forget(self) -> None:
        for known in vars(self.embeddings).values():
            known.clear()
        if "_annotator" in vars(self):
            self._annotator.forget()

    def readable(self, articles: Iterable[Article]) -> list[Article]:
        """The articles in the language that the model reads."""
        if self.settings.translate is None:
            return list(articles)
        return in_english(
            articles,
            self.settings.translate,
            self.prepared.memory,
            may_send=False,
            device=self.device,
        )

    def bundle(self, folder: Path, languages: Sequence[str]) -> None:
        """Copy the taggers of these languages, and the vectors, into a model's folder."""
        if self.settings.similarities == "extended" and not (folder / saved.WORD_VECTORS).exists():
            shutil.copyfile(locate(self.word_vectors), folder / saved.WORD_VECTORS)
        if self.settings.needs_tagger and not (folder / saved.TAGGERS).exists():
            codes = ["en"] if self.settings.translate else languages
            copy_taggers(self.taggers, codes, folder / saved.TAGGERS)
