"""Relations described in words: an entailment model says whether a sentence implies each claim."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from torch import nn
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoModelForSequenceClassification

from factloom.console import progress, warn
from factloom.datasets.records import NA, Id, RelationExample
from factloom.errors import InputError
from factloom.files import read_json, write_json
from factloom.learning import hub, saved
from factloom.learning.batching import Example, by_token_budget
from factloom.learning.digests import unit_hashes
from factloom.learning.quantised import PROBE, quantise
from factloom.learning.restoring import restore_vocabulary
from factloom.learning.runtime import Runtime, runtime_for
from factloom.learning.vocabulary import Vocabulary
from factloom.relations import metrics
from factloom.relations.descriptions import Claim, claims_of, mirrored, words_between
from factloom.relations.evidence import quoted
from factloom.relations.metrics import frequency_baseline
from factloom.relations.predictions import Scores
from factloom.relations.predictor import RelationPredictor
from factloom.relations.schema import Schema
from factloom.settings.relations import ENTAILMENT_MODEL, DescribedSettings
from factloom.starters import STARTER

_REVISIONS = {ENTAILMENT_MODEL: "b95119ce93d3e065de6214e38cd4a97b0f2f2c6d"}
_PREPARED = "rows.json"
_MAX_TOKENS = 512
_REACH = 4  # words between two names that lower a claim's log-odds by 1
_WINDOW = 4096  # claims sorted by length at a time


class Described(RelationPredictor):
    settings: DescribedSettings
    network: Any
    finds_with = STARTER

    def __init__(
        self, classifier: Any, vocabulary: Vocabulary, settings: DescribedSettings, runtime: Runtime
    ) -> None:
        self.vocabulary, self.settings, self.runtime = vocabulary, settings, runtime
        self.labels = [NA, *sorted({each.relation for each in settings.descriptions})]
        self.schema = Schema(symmetric=mirrored(settings.descriptions))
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
        if runtime.precision == "int8":
            ids = torch.as_tensor(PROBE % classifier.config.vocab_size)[None]
            quantise(classifier.base_model, lambda: classifier(ids))
        return model

    def save(self, out: Path, validation: float | None = None, base: float | None = None) -> None:
        """An entailment model whose revision is pinned is only named. Any other is copied."""
        card = {
            "task": "relations",
            "labels": self.labels,
            "settings": self.settings.model_dump(),
            "metric": "auc",
            "baseline": base,
            "best_epoch": 1,
            "history": [{"epoch": 1, "loss": None, "validation": validation}],
        }
        with saved.writing(out, unit_hashes([])) as folder:
            self.vocabulary.save(folder)
            if revision := _REVISIONS.get(name := self.settings.encoder):
                card["stock"] = {"encoder": name, "revision": revision, "changed": False}
            else:
                with hub.quietly():
                    self._classifier.save_pretrained(folder / saved.ENCODER)
            saved.write_card(folder, card)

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

    def score(self, mentions: Iterable[RelationExample], *, quiet: bool = False) -> Scores:
        rows = list(mentions)
        bags: dict[tuple[str, str], list[int]] = defaultdict(list)
        for n, row in enumerate(rows):
            bags[row.pair].append(n)
        stated = self._stated(rows, self.labels[1:], quiet)
        values = np.array([stated[bag].max(axis=0) for bag in bags.values()])
        pairs: list[tuple[Id, Id]] = [(rows[n].head, rows[n].tail) for n, *_ in bags.values()]
        return Scores(pairs, self.labels[1:], values.reshape(len(pairs), len(self.labels) - 1))

    def evidence(self, bag: Sequence[RelationExample], columns: Sequence[int]) -> list[list[dict]]:
        stated = self._stated(bag, [self.labels[column + 1] for column in columns], True) + 1e-9
        return [
            [quoted(bag[n], float(own[n] / own.sum())) for n in np.argsort(-own, kind="stable")]
            for own in stated.T
        ]

    def _stated(
        self, rows: Sequence[RelationExample], relations: list[str], quiet: bool
    ) -> np.ndarray:
        """(rows, relations): the best wording's score, or 0 where the types fit none."""
        wanted = [each for each in self.settings.descriptions if each.relation in relations]
        cells: dict[Claim, list[tuple[int, int]]] = defaultdict(list)
        for n, row in enumerate(rows):
            for relation, claim in claims_of(row, wanted):
                cells[claim].append((n, relations.index(relation)))
        stated = np.zeros((len(rows), len(relations)))
        for own, score in zip(cells.values(), self.entailed(list(cells), quiet), strict=True):
            for cell in own:
                stated[cell] = max(stated[cell], score)
        # An entailment model says yes too readily, above all of two names that stand far apart.
        nearness = np.exp([-words_between(row) / _REACH for row in rows])[:, None]
        return stated * nearness / (stated * nearness + 1 - stated)

    def entailed(self, claims: Sequence[Claim], quiet: bool = False) -> np.ndarray:
        scores, too_long = np.zeros(len(claims)), 0
        bar = progress(None, "predicting", "claims", total=len(claims), disable=quiet, leave=False)
        with bar, torch.no_grad(), self.runtime.autocast():
            for start in range(0, len(claims), _WINDOW):
                pairs = self.vocabulary.encode_pairs(claims[start : start + _WINDOW])
                places = [start + n for n, (ids, _) in enumerate(pairs) if len(ids) <= _MAX_TOKENS]
                too_long += len(pairs) - len(places)
                examples = [_example(*pairs[place - start]) for place in places]
                for group in by_token_budget(examples, self.runtime.batch_tokens):
                    scores[[places[n] for n in group]] = self._ask([examples[n] for n in group])
                    bar.update(len(group))
        if too_long:
            warn(f"claims scored 0, since they need over {_MAX_TOKENS} tokens: {too_long:,}.")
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
        return logits.cpu().double().softmax(dim=-1)[:, self._yes].numpy()


def _example(ids: list[int], segments: list[int]) -> Example:
    return Example(np.array(ids), np.arange(len(ids)), np.array(segments), len(ids))


def _classifier(name: str, revision: str | None) -> Any:
    with hub.pretrained(name, revision, "entailment model") as source:
        return AutoModelForSequenceClassification.from_pretrained(
            source, revision=revision, dtype=torch.float32
        )
