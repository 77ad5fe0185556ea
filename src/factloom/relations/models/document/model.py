"""The `document` architecture, as it predicts. training.py trains it."""

from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch

from factloom.console import progress
from factloom.datasets.labelled import LabelledText, texts_of
from factloom.datasets.records import Id, RelationExample
from factloom.learning.batching import by_token_budget
from factloom.learning.encoder import Encoder
from factloom.learning.restoring import restore
from factloom.learning.runtime import Runtime
from factloom.learning.vocabulary import Vocabulary
from factloom.relations.models.document.loss import DocumentNetwork
from factloom.relations.models.document.network import InferenceHead, StatementHead
from factloom.relations.models.document.reader import EncodedText
from factloom.relations.models.document.windows import tokenise, windows_of
from factloom.relations.predictions import Scores
from factloom.relations.predictor import RelationPredictor
from factloom.settings.relations import DocumentSettings

_TEXTS_AT_ONCE = 16


class DocumentModel(RelationPredictor):
    settings: DocumentSettings
    network: DocumentNetwork
    without_status: Sequence[str] = ()  # relations whose statuses a parent could only guess
    suits_int8 = False

    def __init__(
        self,
        encoder: Encoder,
        vocabulary: Vocabulary,
        labels: list[str],
        entity_types: list[str],
        statuses: list[str] | None,
        settings: DocumentSettings,
        runtime: Runtime,
    ) -> None:
        """`statuses` are those that it was taught, or None if its labels were not on sentences."""
        self.vocabulary, self.labels, self.entity_types = vocabulary, labels, entity_types
        self.statuses, self.settings, self.runtime = statuses, settings, runtime
        kind = InferenceHead if statuses is None else StatementHead
        head = kind(encoder.width, encoder.word_width, len(labels) - 1, len(entity_types))
        self.network = DocumentNetwork(encoder, head)

    @classmethod
    def restore(cls, folder: Path, card: dict[str, Any], settings: Any, runtime: Runtime) -> Self:
        parts = *restore(folder, runtime), card["labels"], card["entity_types"]
        model = cls(*parts, card.get("statuses"), settings, runtime)
        model.network.load_head(folder)
        model.languages, model.without_status = card["languages"], card.get("without_status", ())
        model.suits_int8 = card.get("int8", False)
        return model

    @torch.no_grad()
    def encode(
        self, texts: Sequence[Sequence[str]], languages: Sequence[str] = ()
    ) -> list[EncodedText]:
        """The texts' windows share the encoder's batches."""
        network, runtime = self.network.eval(), self.runtime
        tokens = [tokenise(sentences, self.vocabulary) for sentences in texts]
        shape = self.vocabulary.special, self.settings.max_length
        by_text = [list(windows_of(each, *shape)) for each in tokens]
        windows, outputs = [window for own in by_text for window in own], {}
        with runtime.explaining_memory("--batch-tokens"):
            for group in by_token_budget(windows, runtime.batch_tokens):
                with runtime.autocast():
                    hidden, tags = network.encode([windows[n] for n in group])
                vectors = network.head.token_vectors(hidden)
                chances = tags.softmax(-1).cpu().numpy()
                for row, n in enumerate(group):
                    length = len(windows[n])
                    outputs[n] = vectors[row : row + 1, :length], chances[row, 1 : length - 1]
        in_order = (outputs[n] for n in range(len(windows)))
        without_status = np.isin(self.labels[1:], self.without_status)
        about = network, self.entity_types, self.statuses, without_status
        return [
            EncodedText(*about, each, own, list(islice(in_order, len(own))))
            for each, own in zip(tokens, by_text, strict=True)
        ]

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
        remaining = iter(progress(texts, "predicting", "texts", disable=quiet, leave=False))
        while batch := list(islice(remaining, _TEXTS_AT_ONCE)):
            for text, encoded in zip(batch, self.encode([t.sentences for t in batch]), strict=True):
                names = [mention for mention in text.mentions if not mention.is_reference]
                for window in encoded.scores(names + encoded.references(names)):
                    for (head, tail), scores in zip(window.pairs, window.scores, strict=True):
                        pair = text.entities[head], text.entities[tail]
                        if (n := number.get(pair)) is not None:
                            values[n] = np.maximum(values[n], scores)
        return values
