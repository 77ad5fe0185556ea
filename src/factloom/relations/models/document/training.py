"""Training a document model, from a stock encoder or from another document model."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import nn

from factloom.datasets.labelled import LabelledText, texts_of, whole_texts_of
from factloom.datasets.records import NA, RelationExample
from factloom.errors import InputError, about
from factloom.files import read_json, sha256, write_json_lines
from factloom.learning import saved
from factloom.learning.digests import digest, unit_hashes
from factloom.learning.encoder import Encoder
from factloom.learning.loop import TrainingPlan
from factloom.learning.runtime import Runtime
from factloom.learning.trainer import training
from factloom.learning.vocabulary import Vocabulary
from factloom.relations import metrics
from factloom.relations.bags import knowledge_of, note_names
from factloom.relations.baselines import frequency_baseline
from factloom.relations.models.document.inheriting import inherit
from factloom.relations.models.document.lessons import Lesson, lessons_of
from factloom.relations.predictions import Scores
from factloom.relations.schema import Schema
from factloom.settings.relations import DocumentSettings
from factloom.starters import folder_of

if TYPE_CHECKING:
    from factloom.relations.models.document.model import DocumentModel

_PREPARED = "texts.json"


def prepare(train: Iterable[RelationExample], val: Iterable[RelationExample], folder: Path) -> None:
    rows, held_out = list(train), list(val)
    names: dict[str, tuple[str, list[str]]] = {}
    for row in (row for row in rows + held_out if row.article):
        note_names(row, names)
    labelled = (((row.head, row.tail), row.relations) for row in rows + held_out)
    prepared = {
        "train": list(whole_texts_of(rows)),
        "val": list(texts_of(held_out)),
        "languages": sorted({row.language for row in rows} - {""}),
        "knowledge": knowledge_of(labelled, names) if names else None,
    }
    write_json_lines(folder / _PREPARED, [prepared])


def train(
    kind: type["DocumentModel"], prepared: Path, settings: DocumentSettings, out: Path
) -> None:
    stored = read_json(prepared / _PREPARED)
    texts, held_out = (list(map(LabelledText.of_json, stored[split])) for split in ("train", "val"))
    relations = sorted({relation for text in texts for _, relation, _ in text.facts})
    if not relations:
        raise InputError("the training data has no relation but NA, so there is nothing to learn.")
    with training(settings.train, idle_weights=True) as trainer:
        model, parent = _untrained(kind, relations, texts, settings, trainer.runtime)
        parts = model.vocabulary, relations, model.entity_types, settings.max_length
        related = {(t.entities[h], t.entities[tail]) for t in texts for h, _, tail in t.facts}
        lessons = [each for t in texts for each in lessons_of(t.with_far_pairs(related), *parts)]
        _start_at_shares(model, lessons)
        if parent:
            lessons = inherit(model, parent, lessons)
        gold, baseline = _gold(held_out), None
        if any(gold.values()):
            baseline = metrics.score(gold, frequency_baseline(_gold(texts), gold))["auc"]

        def validate() -> float | None:
            if baseline is None:
                return None
            scores = model.score_texts(held_out, list(gold), quiet=True)
            return metrics.score(gold, Scores(list(gold), relations, scores))["auc"]

        plan = TrainingPlan(
            draw=lambda _: np.arange(len(lessons)),
            example=lambda n, _: lessons[n],
            loss=lambda losses, _: losses.sum(),
            token_ids=np.concatenate([lesson.ids for lesson in lessons]),
            metric="auc",
            validate=validate,
            baseline=baseline,
            digest=digest(
                sha256(prepared / _PREPARED),
                settings.model_dump(exclude={"train"}),
                parent and parent.version,
            ),
        )

        def complete(folder: Path) -> dict[str, Any]:
            if stored["knowledge"]:
                write_json_lines(folder / saved.KNOWLEDGE, [stored["knowledge"]])
            return {
                "task": "relations",
                "labels": model.labels,
                "entity_types": model.entity_types,
                "languages": stored["languages"],
                "settings": settings.model_dump(),
                "schema": _schema(texts, stored["knowledge"]).as_json(),
            }

        seen = unit_hashes(pair for text in texts for pair in text.judged_pairs())
        trainer.train_and_save(model.network, plan, model.vocabulary, complete, seen, out)


def _untrained(
    kind: type["DocumentModel"],
    relations: list[str],
    texts: Sequence[LabelledText],
    settings: DocumentSettings,
    runtime: Runtime,
) -> tuple["DocumentModel", "DocumentModel | None"]:
    parent: Any = None
    if settings.start_from:
        with about("start_from"):
            folder = folder_of(settings.start_from, "relations")
            if saved.read_card(folder)["settings"].get("architecture") != "document":
                raise InputError(f"{folder} is no document model. Give one that is, or `starter`.")
            parent = kind.load(folder, runtime)
        encoder, vocabulary = parent.network.encoder, parent.vocabulary
    else:
        encoder = Encoder.load(settings.encoder, runtime.device)
        vocabulary = Vocabulary.of_encoder(settings.encoder)
    encoder.check_length(settings.max_length)
    for module in encoder.modules():  # a few epochs do not overfit, and are quicker without it
        if isinstance(module, nn.Dropout):
            module.p = 0
    types = list(parent.entity_types) if parent else []
    marked = {place.type for text in texts if text.marks_every_entity for place in text.places}
    types += sorted(marked - set(types))
    return kind(encoder, vocabulary, [NA, *relations], types, settings, runtime), parent


@torch.no_grad()
def _start_at_shares(model: "DocumentModel", lessons: Sequence[Lesson]) -> None:
    bias = model.network.head.classifier.bias
    facts = np.concatenate([lesson.facts[:, 2] for lesson in lessons])
    pairs = max(sum(lesson.judged.sum() for lesson in lessons), len(facts))
    bias.copy_(torch.tensor((np.bincount(facts, minlength=len(bias)) + 0.5) / (pairs + 1)).logit())


def _gold(texts: Sequence[LabelledText]) -> dict[tuple[str, str], frozenset[str]]:
    gold: dict[tuple[str, str], frozenset[str]] = {}
    for text in texts:
        gold |= {pair: gold.get(pair, frozenset()) for pair in text.judged_pairs()}
        for head, relation, tail in text.facts:
            gold[text.entities[head], text.entities[tail]] |= {relation}
    return gold


def _schema(texts: Sequence[LabelledText], knowledge: dict[str, Any] | None) -> Schema:
    if knowledge:
        return Schema.stored({}, knowledge)
    facts = ((t.entities[head], r, t.entities[tail]) for t in texts for head, r, tail in t.facts)
    return Schema.of(facts, {t.entities[p.entity]: p.type for t in texts for p in t.places})
