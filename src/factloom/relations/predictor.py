"""Scoring entity pairs with a trained model."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
from scipy.special import expit

from factloom.corpus.readers.mentions import mentions_from, read_mentions
from factloom.corpus.readers.rows import given_file
from factloom.corpus.records import Mention
from factloom.files import read_json
from factloom.learning import saved
from factloom.learning.batching import Example
from factloom.learning.encoder import Encoder
from factloom.learning.network import Network, infer
from factloom.learning.restoring import reporting_damage, restore
from factloom.learning.runtime import Runtime
from factloom.learning.vocabulary import Vocabulary
from factloom.relations.bags import Bags, gather
from factloom.relations.evidence import Witness, with_evidence
from factloom.relations.long_bags import note_unread, warn_of_little_padding
from factloom.relations.model import FirstTokenHead, NamesHead, PareHead
from factloom.relations.passages import passage, share_out, shown
from factloom.relations.predictions import Scores, to_records
from factloom.relations.rivals.model import rival
from factloom.relations.rivals.sentences import framed, names_first, sentence_bag
from factloom.settings.relations import RelationSettings
from factloom.settings.section import parse

RIVAL_SENTENCES = 64  # the most of a bag that a rival predicts from


def build_network(
    encoder: Encoder,
    vocabulary: Vocabulary,
    settings: RelationSettings,
    labels: int,
    languages: int,
) -> Network:
    if settings.architecture != "pare":
        return rival(settings.architecture, encoder, vocabulary.special, labels, max(languages, 1))
    if settings.summary == "cls":
        return Network(encoder, FirstTokenHead(encoder.width, labels))
    sizes = encoder.width, labels, settings.max_length
    if settings.summary == "attention_and_names":
        return Network(encoder, NamesHead(*sizes, vocabulary.special.markers))
    return Network(encoder, PareHead(*sizes))


@dataclass
class RelationPredictor:
    network: Network
    vocabulary: Vocabulary
    labels: list[str]  # NA first
    settings: RelationSettings
    runtime: Runtime
    languages: list[str] = field(default_factory=list)  # that the training data named
    calibration: Sequence[float] = (1, 0)  # the logits' scale and shift
    knowledge: dict[str, Any] | None = None  # the entities and facts that `label` found
    longest_bag: int | None = None  # the tokens of the longest training bag, where it is known

    @classmethod
    def load(cls, folder: Path, runtime: Runtime, **overrides: Any) -> Self:
        card = saved.read_card(folder)
        labels, languages = card["labels"], card.get("languages", [])
        settings = parse(RelationSettings, card["settings"] | overrides, "settings")
        parts = restore(
            folder,
            lambda encoder, words: build_network(
                encoder, words, settings, len(labels), len(languages)
            ),
            runtime,
        )
        model = cls(*parts, labels, settings, runtime, languages)
        model.longest_bag = card.get("longest_bag")
        with reporting_damage(folder):
            if settings.calibrate:
                model.calibration = read_json(folder / saved.FITTED)["calibration"]
            if (folder / saved.KNOWLEDGE).exists():
                model.knowledge = read_json(folder / saved.KNOWLEDGE)
        return model

    def predict(
        self, rows: Iterable[Mapping[str, Any]] | str | PathLike[str], *, evidence: bool = False
    ) -> list[dict[str, Any]]:
        """Score OpenNRE rows, or a file. Returns `head`, `tail` and `scores` for each pair."""
        if isinstance(rows, str | PathLike):
            mentions = read_mentions(given_file(rows), labelled=False)
        else:
            mentions = mentions_from(rows)
        if not evidence:
            return list(to_records(self.score(mentions)))
        listed = list(mentions)
        return list(self.explain(listed, self.score(listed)))

    def explain(self, mentions: Sequence[Mention], scores: Scores) -> Iterator[dict[str, Any]]:
        return with_evidence(Witness(self, mentions), scores)

    def score(self, mentions: Iterable[Mention], *, quiet: bool = False) -> Scores:
        bags = gather(mentions, self.vocabulary)
        if len(bags) and not quiet:
            self._report_long_bags(bags)
        with self.runtime.explaining_memory("--batch-tokens"):
            return self.score_bags(bags)

    def _report_long_bags(self, bags: Bags) -> None:
        lengths, sizes = bags.lengths(), np.diff(bags.members.offsets)
        large = np.flatnonzero((lengths > self.settings.max_length) | (sizes > RIVAL_SENTENCES))
        read = [np.hstack(self.readings(bags, bags.members[bag])).size for bag in large.tolist()]
        note_unread(int((sizes[large] > read).sum()), len(bags), self.settings)
        if self.longest_bag is not None:
            warn_of_little_padding(lengths, self.longest_bag, self.settings)

    def score_bags(self, bags: Bags, *, together: bool = False) -> Scores:
        orders = [bags.members[bag] for bag in range(len(bags))]
        logits = self.logits(bags, orders, together=together)
        return Scores(bags.pairs, self.labels[1:], self.probabilities(logits))

    def probabilities(self, logits: np.ndarray) -> np.ndarray:
        scale, shift = self.calibration
        return expit(scale * logits + shift)

    def logits(
        self, bags: Bags, orders: Sequence[np.ndarray], *, together: bool = False
    ) -> np.ndarray:
        """The logits, without NA's, of each list of sentences taken as a bag in that order."""
        if not orders:
            return np.zeros((0, len(self.labels) - 1))
        each = [self.readings(bags, order) for order in orders]
        readings = [rows for parts in each for rows in parts]
        logits = infer(
            self.network,
            len(readings),
            lambda n: self.example(bags, readings[n], self.settings.mask_names == 1),
            self.runtime,
            together=together,
        )
        starts = np.cumsum([0, *map(len, each[:-1])])
        # In double precision, or confident scores would all round to 1 and tie.
        return np.maximum.reduceat(logits[:, 1:], starts).astype(np.float64)

    def readings(self, bags: Bags, order: np.ndarray) -> list[np.ndarray]:
        """The sentences of each input that the model makes of a bag."""
        if self.settings.architecture != "pare":
            return [order[:RIVAL_SENTENCES]]
        lengths = bags.sentences.offsets[order + 1] - bags.sentences.offsets[order]
        return [order[part] for part in share_out(lengths, self.settings)]

    def example(
        self, bags: Bags, rows: np.ndarray, hide_names: bool, target: np.ndarray | None = None
    ) -> Example:
        special, settings = self.vocabulary.special, self.settings
        sentences = [shown(bags.sentences[row], special, settings, hide_names)[0] for row in rows]
        if settings.architecture == "pare":
            return passage(sentences, special, settings, target)
        if settings.architecture == "distre":
            inputs = [names_first(each, special, settings.max_length) for each in sentences]
        else:
            inputs = [framed(each, special) for each in sentences]
        # By name, so that the numbers do not depend on the order of the file.
        _, languages = np.unique(
            [bags.languages[n] for n in bags.spoken[rows]], return_inverse=True
        )
        return sentence_bag(inputs, languages, target)
