"""What RESIDE and REDSandT share: a parse and two entity types for each sentence, and a softmax."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from factloom.console import warn
from factloom.datasets.annotation import ROOT, Analysis, Annotator
from factloom.datasets.records import RelationExample
from factloom.errors import about
from factloom.learning import saved
from factloom.learning.batching import Example
from factloom.learning.loop import TrainingPlan
from factloom.learning.runtime import Runtime, choose_runtime
from factloom.learning.vocabulary import Offsets, Vocabulary
from factloom.relations.bags import Bags, gather, mark
from factloom.relations.models.rival import Aggregation, Rival, SentenceBag
from factloom.relations.passages import marker_places
from factloom.settings.relations import ParsingSettings
from factloom.text.names import kind_of

NO_WORD = -2  # the word of a marker, and of each token of a sentence that was not parsed

_LONGEST = 3000  # characters that are parsed, since the parser's memory grows with their square
_REMEMBERED = 20_000  # parses, so that evidence, studies and folds seldom make one again
_TYPE_NAMES = {"PER": "person", "ORG": "organization", "LOC": "location", "": "unknown"}


class Parse(NamedTuple):
    words: np.ndarray  # the word of each token of the marked sentence
    governors: np.ndarray  # of each word
    head_type: np.ndarray  # as `ParsingRival.type_ids` gives it
    tail_type: np.ndarray

    @classmethod
    def unpacked(cls, row: np.ndarray) -> Self:
        """From a row of `Bags.parses`: the four parts' lengths, and then the parts."""
        return cls(*np.split(row[4:], np.cumsum(row[:3])))

    def on_path(self, sentence: np.ndarray, markers: list[int]) -> np.ndarray:
        """Which tokens join the two names to the governor of their lowest common ancestor."""
        head, tail = (  # each from the name's highest word
            min(filter(None, map(self._ancestry, self.words[start:end])), key=len, default=[])
            for start, end in marker_places(sentence, markers).reshape(2, 2)
        )
        shared = [word for word in head if word in tail]
        return np.isin(self.words, list({*head, *tail} - {*shared[2:]}))

    def _ancestry(self, word: int) -> list[int]:
        line = []
        while word not in (ROOT, NO_WORD):
            line.append(word)
            word = self.governors[word]
        return line


@dataclass(frozen=True, kw_only=True)
class ParsedBag(SentenceBag):
    parts: list[Example]

    def sentences(self, noised: bool = False) -> list[Example]:
        return self.parts


class OneLabel(Aggregation):
    """A softmax over the labels for each label's own summary of the bag.

    It gives log-odds, so that a sigmoid gives that softmax back, as other models' logits do.
    """

    def forward(self, vectors: Tensor, languages: Tensor) -> Tensor:
        logits = self.weights(vectors, languages) @ self.classifier(vectors)  # (bags, query, label)
        own = torch.eye(logits.shape[1], dtype=torch.bool, device=logits.device)
        return logits[:, own] - logits.masked_fill(own, -torch.inf).logsumexp(dim=-1)


class ParsingRival(Rival):
    settings: ParsingSettings
    taggers: str | None = None  # where a saved model found them, in place of the setting
    parsed_in: Sequence[str] = ()  # the languages of its training rows
    favours_rare = 0.0  # a label's weight in the loss is its count to minus this power

    @staticmethod
    @abstractmethod
    def type_ids(name: str, vocabulary: Vocabulary) -> list[int]:
        """An entity type as the model reads it."""

    @abstractmethod
    def sentence(self, marked: np.ndarray, parse: Parse, hide_names: bool) -> Example:
        """What the encoder and the pooling read of one sentence."""

    @classmethod
    def restore(cls, folder: Path, card: dict[str, Any], settings: Any, runtime: Runtime) -> Self:
        model = super().restore(folder, card, settings, runtime)
        model.taggers = saved.tool(folder, card, "taggers", saved.TAGGERS)
        model.parsed_in = card["parsed_in"]
        return model

    def _complete(self, bags: Bags, held_out: Bags, folder: Path) -> dict[str, Any]:
        parsed_in = sorted({_code(language, "en") for language in bags.languages})
        needs = {"tools": {"taggers": _absolute(self.settings.taggers)}, "parsed_in": parsed_in}
        return super()._complete(bags, held_out, folder) | needs

    @classmethod
    def prepare(
        cls,
        train: Iterable[RelationExample],
        val: Iterable[RelationExample],
        settings: Any,
        folder: Path,
    ) -> None:
        vocabulary = cls.starting_vocabulary(settings)
        vocabulary.save(folder)
        device = choose_runtime(settings.train.device).device.type
        annotator = _annotator(_absolute(settings.taggers), device)
        parser = partial(cls._parses, annotator, vocabulary, "en")
        gather(train, vocabulary, parser).save(folder / "train")
        gather(val, vocabulary, parser).save(folder / "val")

    def gather(self, mentions: Iterable[RelationExample]) -> Bags:
        taggers = self.taggers or _absolute(self.settings.taggers)
        annotator = _annotator(taggers, self.runtime.device.type)
        usual = self.parsed_in[0] if len(self.parsed_in) == 1 else "en"
        parser = partial(self._parses, annotator, self.vocabulary, usual)
        return gather(mentions, self.vocabulary, parser)

    @classmethod
    def _parses(
        cls,
        annotator: Annotator,
        vocabulary: Vocabulary,
        usual_language: str,
        rows: list[RelationExample],
        offsets: list[Offsets],
    ) -> Iterator[list[int]]:
        keys = [(_code(row.language, usual_language), row.text) for row in rows]
        short = [key for key in keys if len(key[1]) <= _LONGEST]
        if left := len(keys) - len(short):
            warn(f"sentences of over {_LONGEST:,} characters are read with no parse: {left:,}.")
        annotator.forget(beyond=_REMEMBERED)
        with about("this model reads parses"):
            found = dict(zip(short, annotator.annotate(short), strict=True))
        for row, key, spans in zip(rows, keys, offsets, strict=True):
            analysis = found.get(key, Analysis([], []))
            words = mark(_words_of(spans, analysis), spans, row, [NO_WORD] * 4)
            types = (cls.type_ids(name, vocabulary) for name in entity_types(row, analysis))
            parts = words, [word.governor for word in analysis.words], *types
            yield [*map(len, parts), *(number for part in parts for number in part)]

    def example(
        self, bags: Bags, rows: np.ndarray, hide_names: bool, target: np.ndarray | None = None
    ) -> SentenceBag:
        assert bags.parses is not None
        parts = [
            self.sentence(bags.sentences[row], Parse.unpacked(bags.parses[row]), hide_names)
            for row in rows
        ]
        ids = np.concatenate([part.ids for part in parts])
        positions = np.concatenate([part.positions for part in parts])
        layout = {"bounds": np.cumsum([0, *map(len, parts)]), "languages": np.zeros(len(rows), int)}
        return ParsedBag(
            ids, positions, np.zeros_like(ids), len(ids), target, **layout, parts=parts
        )

    def plan(self, bags: Bags, held_out: Bags) -> TrainingPlan:
        found = Counter(label for labels in bags.labels for label in labels)
        counts = torch.tensor([max(found[label], 1) for label in self.labels])
        weights = counts**-self.favours_rare
        weights *= counts.sum() / (weights * counts).sum()
        return replace(super().plan(bags, held_out), loss=partial(_cross_entropy, weights))


def _cross_entropy(weights: Tensor, log_odds: Tensor, targets: Tensor) -> Tensor:
    """A bag's several labels share its loss."""
    soft_labels = targets / targets.sum(dim=-1, keepdim=True)
    return -(soft_labels * weights.to(soft_labels) * functional.logsigmoid(log_odds)).sum()


@lru_cache(maxsize=1)
def _annotator(taggers: str | None, device: str) -> Annotator:
    return Annotator(taggers, device=device)


def _absolute(taggers: str | None) -> str | None:
    return taggers and str(Path(taggers).resolve())


def _code(language: str, usual: str) -> str:
    return language.replace("_", "-").partition("-")[0] or usual


def _words_of(tokens: Offsets, analysis: Analysis) -> list[int]:
    """The word that each token ends in: of a contraction's words, the first."""
    starts = np.array([word.start for word in analysis.words])
    if not len(starts):
        return [NO_WORD] * len(tokens)
    last = np.searchsorted(starts, [end for _, end in tokens]).clip(min=1) - 1
    return np.searchsorted(starts, starts[last]).tolist()


def entity_types(row: RelationExample, analysis: Analysis) -> Iterator[str]:
    """The head's and the tail's: the row's own, or else that of the tagger's entity there."""
    for stated, start, end in (
        (row.head_type, row.head_start, row.head_end),
        (row.tail_type, row.tail_start, row.tail_end),
    ):
        overlaps = [(min(end, b) - max(start, a), kind) for a, b, kind in analysis.entities]
        name = stated or max([(0.5, ""), *overlaps])[1]
        yield _TYPE_NAMES.get(kind_of(name), name.lower())
