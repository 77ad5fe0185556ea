"""The `document` architecture."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np

from factloom.console import progress
from factloom.datasets.labelled import LabelledText, Place, texts_of
from factloom.datasets.records import Id, RelationExample
from factloom.extraction.extraction import Judged
from factloom.extraction.finding import Finder, Found
from factloom.extraction.scanning import Scanned, Sighting
from factloom.extraction.tagged import Span, TaggedFinder
from factloom.learning.encoder import Encoder
from factloom.learning.restoring import restore
from factloom.learning.runtime import Runtime
from factloom.learning.vocabulary import Vocabulary
from factloom.relations.models.document.lessons import DocumentNetwork
from factloom.relations.models.document.network import DocumentHead
from factloom.relations.models.document.reader import Pass, WindowScores
from factloom.relations.models.document.tagging import tagged_places
from factloom.relations.predictions import Scores
from factloom.relations.predictor import RelationPredictor
from factloom.settings.relations import DocumentSettings
from factloom.text.matching import plain
from factloom.text.sentences import Sentence


class DocumentModel(RelationPredictor):
    settings: DocumentSettings
    network: DocumentNetwork

    def __init__(
        self,
        encoder: Encoder,
        vocabulary: Vocabulary,
        labels: list[str],
        entity_types: list[str],
        settings: DocumentSettings,
        runtime: Runtime,
    ) -> None:
        self.vocabulary, self.labels, self.entity_types = vocabulary, labels, entity_types
        self.settings, self.runtime = settings, runtime
        head = DocumentHead(encoder.width, encoder.word_width, len(labels) - 1, len(entity_types))
        self.network = DocumentNetwork(encoder, head)
        self._latest: Pass | None = None

    @classmethod
    def prepare(
        cls,
        train: Iterable[RelationExample],
        val: Iterable[RelationExample],
        settings: Any,
        folder: Path,
    ) -> None:
        from factloom.relations.models.document import training

        training.prepare(train, val, folder)

    @classmethod
    def train(cls, prepared: Path, settings: Any, out: Path) -> None:
        from factloom.relations.models.document import training

        training.train(cls, prepared, settings, out)

    @classmethod
    def restore(cls, folder: Path, card: dict[str, Any], settings: Any, runtime: Runtime) -> Self:
        parts = *restore(folder, runtime), card["labels"], card["entity_types"]
        model = cls(*parts, settings, runtime)
        model.network.load_head(folder)
        model.languages = card["languages"]
        return model

    def encode(self, sentences: Sequence[str]) -> Pass:
        parts = self.network, self.vocabulary, self.settings.max_length, self.runtime
        return Pass(sentences, *parts)

    def encode_article(self, sentences: list[str]) -> Pass:
        """The tagger and `judge` ask for the same article in turn, and share one pass."""
        if (latest := self._latest) is None or latest.sentences != sentences:
            latest = self._latest = self.encode(sentences)
        return latest

    def tagger(self) -> Finder | None:
        return _OwnTagger(self) if self.entity_types else None

    def score(self, mentions: Iterable[RelationExample], *, quiet: bool = False) -> Scores:
        rows = list(mentions)
        pairs: dict[tuple[str, str], tuple[Id, Id]] = {}
        for row in rows:
            pairs.setdefault(row.pair, (row.head, row.tail))
        scores = self.score_texts(texts_of(rows), list(pairs), quiet)
        return Scores(list(pairs.values()), self.labels[1:], scores)

    def score_texts(
        self, texts: Iterable[LabelledText], pairs: list[tuple[str, str]], quiet: bool = False
    ) -> np.ndarray:
        """(pairs, relations): the best score that any of the texts gives."""
        number = {pair: n for n, pair in enumerate(pairs)}
        values = np.zeros((len(pairs), len(self.labels) - 1))
        for text in progress(texts, "predicting", "texts", disable=quiet, leave=False):
            for window in self.encode(text.sentences).scores(text.places):
                for (head, tail), scores in zip(window.pairs, window.scores, strict=True):
                    if (n := number.get((text.entities[head], text.entities[tail]))) is not None:
                        values[n] = np.maximum(values[n], scores)
        return values

    def judge(self, articles: Iterable[Scanned]) -> Iterator[Judged]:
        for article in articles:
            found = [(n, each) for n, own in enumerate(article.found) for each in own]
            entities = {each.entity.id: each.entity for _, each in found}
            if len(entities) < 2:
                continue
            listed, number = list(entities.values()), {key: n for n, key in enumerate(entities)}
            places = [Place(n, f.start, f.end, number[f.entity.id]) for n, f in found]
            texts = [plain(sentence.text) for sentence in article.sentences]
            for window in self.encode_article(texts).scores(places):
                pairs = [(listed[head], listed[tail]) for head, tail in window.pairs.tolist()]
                yield Judged(pairs, window.scores, partial(_evidence, article, found, window))


class _OwnTagger(TaggedFinder):
    def __init__(self, model: DocumentModel) -> None:
        super().__init__()
        self._model = model

    def tag(self, texts: list[str], language: str) -> list[list[Span]]:
        read = self._model.encode_article(texts)
        spans: list[list[Span]] = [[] for _ in texts]
        for n, start, end, _, kind in tagged_places(
            read.tokens, read.tags(), self._model.entity_types
        ):
            spans[n].append((start, end, texts[n][start:end], kind))
        return spans


def _evidence(
    article: Scanned, found: list[tuple[int, Found]], window: WindowScores, row: int, column: int
) -> list[Sighting]:
    """The mention pair that decided, and any other that states the fact within one sentence."""
    own = np.flatnonzero(window.owners == row)
    evidence: dict[tuple[int, int], Sighting] = {}
    for n in own[np.argsort(-window.support[own, column], kind="stable")]:
        head, tail = (found[place] for place in window.places[n])
        if not evidence or (head[0] == tail[0] and window.support[n, column] > 0):
            evidence.setdefault((head[0], tail[0]), _stretch(article, head, tail))
    return list(evidence.values())


def _stretch(article: Scanned, *ends: tuple[int, Found]) -> Sighting:
    """The sentences from one mention to the other, as one."""
    first, last = sorted(n for n, _ in ends)
    own = article.sentences[first : last + 1]
    whole = Sentence(own[0].article, own[0].start, own[-1].end, " ".join(s.text for s in own))
    shifts = {first: 0, last: len(whole.text) - len(own[-1].text)}
    head, tail = (Found(f.start + shifts[n], f.end + shifts[n], f.entity) for n, f in ends)
    return Sighting(whole, article.document.language, head, tail)
