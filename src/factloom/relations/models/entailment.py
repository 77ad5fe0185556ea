"""Described relations, read by an entailment model: does a sentence imply a wording?"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from scipy.special import expit, logit
from torch import nn
from torch.nn.utils.rnn import pad_sequence

from factloom.datasets.labelled import STATUSES, MentionSpan
from factloom.datasets.records import RelationExample
from factloom.errors import InputError
from factloom.files import read_json, write_json
from factloom.learning import hub, saved
from factloom.learning.batching import Example, by_token_budget
from factloom.learning.quantised import PROBE, quantise
from factloom.learning.restoring import restore_vocabulary
from factloom.learning.runtime import Runtime, runtime_for
from factloom.learning.vocabulary import Vocabulary
from factloom.relations import metrics
from factloom.relations.descriptions import filled, starters_type
from factloom.relations.metrics import frequency_baseline
from factloom.relations.models.described import DescribedModel, Reading, by_entity_pair
from factloom.relations.models.document.reader import NO_STATUS, EncodedText, WindowScores
from factloom.settings.relations import ENTAILMENT_MODEL, DescribedSettings
from factloom.text.matching import plain
from factloom.text.names import kind_of

_REVISIONS = {ENTAILMENT_MODEL: "b95119ce93d3e065de6214e38cd4a97b0f2f2c6d"}
_PREPARED = "rows.json"
_MAX_TOKENS = 512
_TOO_LONG = f"claims that need over {_MAX_TOKENS} tokens"
_WINDOW = 4096  # claims sorted by length at a time

# An entailment model says yes too readily, so its log-odds are added to a prior's. These were
# chosen on CoNLL04's training sentences and the example articles of the `articles` preset.
_SIMILARITY_WEIGHT, _NEUTRAL_SIMILARITY = 10, 0.8  # of a pair's vector to that of the wording
_REACH = 8  # words between two names that cost as much as one name between them: 1
# The starter's vectors say little of a relation that it lacks, and often prefer its reverse.
_UNFAMILIAR_PRIOR, _UNFAMILIAR_DISTANCE_WEIGHT = -1.5, 0.25
_FARTHEST = 8  # in that measure of distance, so that a long list of names has a bounded cost
_HOPELESS = -6  # a prior that no entailment makes up for
_SCALE = 0.5  # of the sum, which is overconfident
_SAMPLE_NAMES = {  # a head and a tail of each type, to show a wording to the starter
    "PER": ("Maria Keller", "David Brandt"),
    "ORG": ("Norvale Group", "Tellby Holdings"),
    "LOC": ("Harnby", "Ontario"),
    "TIME": ("1998", "2004"),
    "NUM": ("350", "72"),
}
_OTHER_NAMES = "Aurora", "Zenith"
# In a relation that the starter lacks, it gives these for a plain past tense such as "killed".
_ENDED = STATUSES.index("former"), STATUSES.index("cancelled")


class Claim(NamedTuple):
    premise: str
    statement: str


class _PairReading(NamedTuple):
    """What the starter makes of two mentions."""

    vector: np.ndarray  # of length 1
    status: int  # of its relation that fits best
    is_familiar: bool  # it finds one of its own relations between them


def _read_pair(starter: Any, window: WindowScores, row: int) -> _PairReading:
    assert window.vectors is not None
    vector = nn.functional.normalize(window.vectors[row].float(), dim=0).cpu().numpy()
    best = window.logits[row].argmax()
    status = NO_STATUS if window.statuses is None else window.statuses[row, best]
    return _PairReading(
        vector, status, expit(window.logits[row, best]) > starter.settings.threshold
    )


def _prior(own: _PairReading, sample: _PairReading, distance: float) -> float:
    """The log-odds that two mentions state what a wording does, before any entailment."""
    if not sample.is_familiar:
        return _UNFAMILIAR_PRIOR - _UNFAMILIAR_DISTANCE_WEIGHT * distance
    return _SIMILARITY_WEIGHT * (float(own.vector @ sample.vector) - _NEUTRAL_SIMILARITY) - distance


def _status(own: _PairReading, sample: _PairReading) -> int:
    """The starter's, which is believed to have ended only in a relation that it knows."""
    if own.status == sample.status != NO_STATUS:  # as the wording has it, in whatever tense
        return STATUSES.index("current")
    is_guess = own.status in _ENDED and not (own.is_familiar and sample.is_familiar)
    return NO_STATUS if is_guess else own.status


@dataclass(frozen=True)
class _Entailments(Reading):
    model: "EntailmentModel"
    starter: Any

    def scores(self, mentions: Sequence[MentionSpan]) -> Iterator[WindowScores]:
        pairs: dict[tuple[MentionSpan, MentionSpan], tuple[WindowScores, int]] = {}
        for window in self.encoded.scores(mentions):
            for n, (head, tail) in enumerate(window.mentions):
                if head.sentence == tail.sentence:
                    pairs.setdefault((head, tail), (window, n))
        names = [each for each in mentions if not each.is_reference]
        fullest = {each.entity: each for each in sorted(names, key=lambda m: m.end - m.start)}
        questions = [
            (row, *question)
            for row, (pair, place) in enumerate(pairs.items())
            for question in self._questions(pair, place, names, fullest)
        ]
        if not questions:
            return
        claims = list(dict.fromkeys(claim for _, _, claim, _, _ in questions))
        entailed = dict(zip(claims, self.model.entailed(claims), strict=True))
        logits = np.full((len(pairs), len(self.model.labels) - 1), -np.inf)
        statuses = np.zeros(logits.shape, int)
        for row, column, claim, prior, status in questions:
            if (value := _SCALE * (prior + entailed[claim])) > logits[row, column]:
                logits[row, column], statuses[row, column] = value, status
        yield by_entity_pair(list(pairs), logits, statuses)

    def _questions(
        self,
        pair: tuple[MentionSpan, MentionSpan],
        place: tuple[WindowScores, int],
        names: Sequence[MentionSpan],
        fullest: dict[int, MentionSpan],
    ) -> Iterator[tuple[int, Claim, float, int]]:
        """For each wording that may hold: its relation's column, its claim, prior and status."""
        head, tail = (fullest[each.entity] if each.is_reference else each for each in pair)
        wanted = [
            (column, wording)
            for column, relation in enumerate(self.model.labels[1:])
            for wording in self.model.wordings(head.type, relation, tail.type)
        ]
        if not wanted:
            return
        said, own = (self.words(head), self.words(tail)), _read_pair(self.starter, *place)
        premise, distance = self._premise(pair, said), self._distance(pair, names)
        for column, wording in wanted if distance < _FARTHEST else ():
            sample = self.model.sample(self.starter, wording, head.type, tail.type)
            if (prior := _prior(own, sample, distance)) > _HOPELESS:
                claim = Claim(premise, plain(filled(wording, *said)))
                yield column, claim, prior, _status(own, sample)

    def _premise(self, pair: tuple[MentionSpan, MentionSpan], said: tuple[str, str]) -> str:
        """The pair's sentence, with a name in the place of a pronoun."""
        text = self.sentences[pair[0].sentence]
        for end, name in sorted(zip(pair, said, strict=True), reverse=True):
            if end.is_reference:
                text = text[: end.start] + _as_name(self.words(end), name) + text[end.end :]
        return text

    def _distance(
        self, pair: tuple[MentionSpan, MentionSpan], names: Sequence[MentionSpan]
    ) -> float:
        first, last = sorted(pair)
        words = re.findall(r"\w+", self.sentences[first.sentence][first.end : last.start])
        others = (each for each in names if each.sentence == first.sentence)
        between = (each for each in others if first.end <= each.start < last.start)
        return len(words) / _REACH + sum(kind_of(m.type) in ("PER", "ORG", "LOC") for m in between)


def _as_name(reference: str, name: str) -> str:
    """The words that take a pronoun's place in a premise."""
    return f"{name}'s" if reference.lower() in ("his", "its", "their") else name


class EntailmentModel(DescribedModel):
    settings: DescribedSettings
    network: Any

    def __init__(
        self, classifier: Any, vocabulary: Vocabulary, settings: DescribedSettings, runtime: Runtime
    ) -> None:
        super().__init__(settings, runtime, is_multilingual=vocabulary.is_multilingual)
        self.vocabulary = vocabulary
        self._samples: dict[tuple[Any, str], _PairReading] = {}
        answers = {name.lower(): n for n, name in classifier.config.id2label.items()}
        if "entailment" not in answers:
            raise InputError(
                f"{settings.encoder!r} is no entailment model: it has no label `entailment`. "
                f"Choose one such as {ENTAILMENT_MODEL}."
            )
        self._classifier, self._yes = classifier.to(runtime.device).eval(), answers["entailment"]
        encoder = classifier.base_model
        head = nn.ModuleList(part for part in classifier.children() if part is not encoder)
        self.network = nn.ModuleDict({"encoder": encoder, "head": head})

    @classmethod
    def of(cls, settings: DescribedSettings, runtime: Runtime) -> Self:
        source = settings.encoder, _REVISIONS.get(settings.encoder)
        return cls(_classifier(*source), Vocabulary.of_encoder(*source), settings, runtime)

    @classmethod
    def restore(cls, folder: Path, card: dict[str, Any], settings: Any, runtime: Runtime) -> Self:
        whole = str(folder / saved.ENCODER), None
        classifier = _classifier(*(saved.stock_source(folder, card) if "stock" in card else whole))
        model = cls(classifier, restore_vocabulary(folder), settings, runtime)
        # The pinned model's weight in the sum was chosen, and measured, in int8.
        if runtime.precision == "int8" or (runtime.may_use_int8 and "stock" in card):
            ids = torch.as_tensor(PROBE % classifier.config.vocab_size)[None]
            quantise(classifier.base_model, lambda: classifier(ids))
        return model

    def _save_reader(self, folder: Path) -> dict[str, Any]:
        """An entailment model whose revision is pinned is only named. Any other is copied."""
        self.vocabulary.save(folder)
        if revision := _REVISIONS.get(name := self.settings.encoder):
            return {"stock": {"encoder": name, "revision": revision, "changed": False}}
        with hub.quietly():
            self._classifier.save_pretrained(folder / saved.ENCODER)
        return {}

    @classmethod
    def prepare(
        cls,
        train: Iterable[RelationExample],
        val: Iterable[RelationExample],
        settings: Any,
        folder: Path,
    ) -> None:
        labels = [(pair, sorted(names)) for pair, names in metrics.gold_facts(train).items()]
        write_json(folder / _PREPARED, {"train": labels, "val": list(val)})

    @classmethod
    def train(cls, prepared: Path, settings: Any, out: Path) -> None:
        """Nothing is learnt. The data gives the scores that the registry judges it by."""
        stored = read_json(prepared / _PREPARED)
        train = {(head, tail): frozenset(names) for (head, tail), names in stored["train"]}
        held_out = [RelationExample(*row) for row in stored["val"]]
        model, gold = cls.of(settings, runtime_for(settings.train)), metrics.gold_facts(held_out)
        if any(gold.values()):
            systems = model.score(held_out), frequency_baseline(train, gold)
            model.save(out, *(metrics.score(gold, scores)["auc"] for scores in systems))
        else:
            model.save(out)

    def _read(self, sentences: Sequence[str], encoded: EncodedText, starter: Any) -> Reading:
        return _Entailments(sentences, encoded, self, starter)

    def sample(self, starter: Any, wording: str, head_type: str, tail_type: str) -> _PairReading:
        """How the starter reads a wording that is filled with sample names of these types."""
        types = enumerate(map(starters_type, (head_type, tail_type)))
        said = [_SAMPLE_NAMES.get(kind, _OTHER_NAMES)[n] for n, kind in types]
        if (starter, text := filled(wording, *said)) not in self._samples:
            starts = map(text.index, said)
            ends = [MentionSpan(0, at, at + len(said[n]), n) for n, at in enumerate(starts)]
            (encoded,) = starter.encode([[text]])
            window = next(encoded.scores(ends))
            row = window.mentions.index((ends[0], ends[1]))
            self._samples[starter, text] = _read_pair(starter, window, row)
        return self._samples[starter, text]

    def entailed(self, claims: Sequence[Claim]) -> np.ndarray:
        """The log-odds that each claim's premise implies its statement."""
        scores = np.full(len(claims), -np.inf)
        with torch.no_grad(), self.runtime.autocast():
            for start in range(0, len(claims), _WINDOW):
                pairs = self.vocabulary.encode_pairs(claims[start : start + _WINDOW])
                places = [start + n for n, (ids, _) in enumerate(pairs) if len(ids) <= _MAX_TOKENS]
                for place in sorted(set(range(start, start + len(pairs))) - set(places)):
                    self.left_out[_TOO_LONG].add(claims[place].statement)
                examples = [_example(*pairs[place - start]) for place in places]
                for group in by_token_budget(examples, self.runtime.batch_tokens):
                    scores[[places[n] for n in group]] = self._ask([examples[n] for n in group])
        return scores

    def _ask(self, examples: list[Example]) -> np.ndarray:
        def padded(rows: Iterable[np.ndarray], filler: int = 0) -> torch.Tensor:
            table = pad_sequence([torch.as_tensor(row) for row in rows], True, filler)
            return table.to(self.runtime.device)

        inputs = {
            "input_ids": padded((each.ids for each in examples), self.vocabulary.special.pad),
            "attention_mask": padded(np.ones_like(each.ids) for each in examples),
        }
        if getattr(self._classifier.config, "type_vocab_size", 0) > 1:
            inputs["token_type_ids"] = padded(each.segments for each in examples)
        logits = self._classifier(**inputs).logits  # (examples, answers)
        return logit(logits.cpu().double().softmax(dim=-1)[:, self._yes].numpy())


def _example(ids: list[int], segments: list[int]) -> Example:
    return Example(np.array(ids), np.arange(len(ids)), np.array(segments), len(ids))


def _classifier(name: str, revision: str | None) -> Any:
    from transformers import AutoModelForSequenceClassification  # a language model needs none

    with hub.pretrained(name, revision, "entailment model") as source:
        return AutoModelForSequenceClassification.from_pretrained(
            source, revision=revision, dtype=torch.float32
        )
