"""A model's features of sentence pairs, with what they take from the training data."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from factloom.datasets.annotation import Analysis
from factloom.datasets.records import Article
from factloom.events import context, similarities
from factloom.events.context import Columns, Idf
from factloom.events.embedding import Embedder, Matches, fit_event_words
from factloom.events.regression import DAMPING, Regression
from factloom.events.tools import Tools
from factloom.learning.batching import Ragged
from factloom.learning.vocabulary import Offsets, Vocabulary
from factloom.settings.events import UPOS

CHUNK = 128  # articles that are encoded at a time
_KEPT = 2**25  # values kept of the articles seen, since fitting and the studies ask several times
_FARTHEST = 6  # standard deviations: an article of 200 sentences is far outside the training data


def aligned_tags(offsets: Offsets, analysis: Analysis) -> list[int]:
    """The part of speech of each word piece: that of the first word of the token that it is in.

    A piece that is in no token gets -1.
    """
    tags: dict[int, int] = {}
    for word in reversed(analysis.words):
        tag = UPOS.index(word.tag if word.tag in UPOS else "X")
        tags |= dict.fromkeys(range(word.start, word.end), tag)
    return [tags.get(end - 1, -1) for _, end in offsets]


def piece_tags(
    articles: Sequence[Article], tools: Tools, vocabulary: Vocabulary, *, blank: bool
) -> Ragged:
    return Ragged.of(
        [-1] * len(offsets) if blank else aligned_tags(offsets, analysis)
        for article, analyses in zip(articles, tools.analyses(articles), strict=True)
        for (_, offsets), analysis in zip(
            vocabulary.encode_with_offsets(article.sentences), analyses, strict=True
        )
    )


def _unlabelled(article: Article) -> Article:
    """All that features may depend on."""
    return Article("", tuple(article.sentence_no), tuple(article.sentences), None, article.language)


@dataclass
class Features:
    """Named columns, each scaled to the training pairs' mean and spread."""

    tools: Tools
    embedder: Embedder | None  # with one, these are the linear model's features
    # Counts of the training text's words, which only models of formats up to 5 hold.
    rarity: dict[str, Idf] = field(default_factory=dict)
    scaling: dict[str, Sequence[float]] = field(default_factory=dict)
    _names: Sequence[str] = ()
    _kept: dict[Article, np.ndarray] = field(default_factory=dict)  # (features, pairs)

    @classmethod
    def fit(cls, articles: Sequence[Article], tools: Tools, embedder: Embedder | None) -> Self:
        if embedder:
            embedder.event_words = fit_event_words(embedder)
        features = cls(tools, embedder)
        for name, column in features.columns(articles).items():
            deviation = float(column.std()) * (DAMPING if name.startswith("content.") else 1)
            features.scaling[name] = float(column.mean()), deviation if deviation > 1e-6 else 0.0
        return features

    def state(self) -> dict[str, Any]:
        return {"scaling": self.scaling, "event_words": self.event_words}

    @classmethod
    def restore(cls, state: dict[str, Any], tools: Tools, embedder: Embedder | None) -> Self:
        rarity = {name: Idf(*parts) for name, parts in state.get("rarity", {}).items()}
        if embedder and state.get("event_words"):
            embedder.event_words = Regression(*state["event_words"])
        return cls(tools, embedder, rarity, state["scaling"])

    @property
    def event_words(self) -> Regression | None:
        return self.embedder.event_words if self.embedder else None

    @property
    def groups(self) -> list[str]:
        return list(dict.fromkeys(name.partition(".")[0] for name in self.scaling))

    def table(self, articles: Sequence[Article], without: Collection[str] = ()) -> np.ndarray:
        """(pairs, features). A group that is left out stands at its training mean."""
        pairs = sum(len(a.sentences) * (len(a.sentences) - 1) // 2 for a in articles)
        table = np.zeros((pairs, len(self.scaling)), dtype=np.float32)
        columns = self.columns(articles) if pairs and self.scaling else {}
        for n, (name, (mean, deviation)) in enumerate(self.scaling.items()):
            if pairs and deviation and name.partition(".")[0] not in without:
                table[:, n] = ((columns[name] - mean) / deviation).clip(-_FARTHEST, _FARTHEST)
        return table

    def columns(self, articles: Sequence[Article]) -> Columns:
        paired = [_unlabelled(article) for article in articles if len(article.sentences) > 1]
        blocks = {article: self._kept.get(article) for article in paired}
        new = [article for article, block in blocks.items() if block is None]
        tagged = self.tools.settings.similarities != "none"
        analyses = self.tools.analyses(new) if tagged else [[]] * len(new)
        room = _KEPT - sum(block.size for block in self._kept.values())
        for n, (article, own) in enumerate(zip(new, analyses, strict=True)):
            if self.embedder and not n % CHUNK:
                encode = self.embedder.pieces if self.event_words else self.embedder.embed
                encode([text for each in new[n : n + CHUNK] for text in each.sentences])
            columns = self._of(article, own)
            self._names = list(columns)
            blocks[article] = block = np.array(list(columns.values()), dtype=np.float32)
            if (room := room - block.size) > 0:
                self._kept[article] = block
        each: list = [blocks[article] for article in paired]
        return dict(zip(self._names, np.hstack(each), strict=True)) if each else {}

    def matches(self, article: Article) -> Matches:
        assert self.embedder
        assert self.event_words
        return Matches.of(self.embedder.pieces(article.sentences), self.event_words)

    def forget(self) -> None:
        self._kept.clear()

    def _of(self, article: Article, analyses: list[Analysis]) -> Columns:
        settings = self.tools.settings
        columns: Columns = {}
        if self.embedder or settings.context:
            columns |= context.position(article)
            stems = self._idf("stems", map(context.stems, article.sentences))
            letters = self._idf("letters", map(context.letters, article.sentences))
            columns |= context.overlap(article, stems, letters)
        if self.embedder:
            vectors = self.embedder.embed(article.sentences)
            columns |= context.in_context("embedding", context.cosines(vectors))
            columns |= context.content(vectors - vectors.mean(axis=0)) | context.days(article)
        if self.embedder and self.event_words:
            columns |= self.matches(article).columns()
            columns |= context.content(self.embedder.event_vectors(article.sentences), "event_")
        if settings.similarities != "none":
            columns |= similarities.basic(article.sentences, analyses)
        if settings.similarities == "extended":
            idf = self._idf("words", map(similarities.content_words, analyses))
            tags = settings.similarity_tags
            columns |= similarities.extended(analyses, tags, idf, self.tools.vectors)
        return columns

    def _idf(self, kind: str, sentences: Iterable[Iterable[str]]) -> Idf:
        """Rarity is counted within the article, so that a model keeps no word of its data."""
        return self.rarity.get(kind) or Idf.fit(sentences)
