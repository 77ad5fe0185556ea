"""Training a document model, from a stock encoder or from another document model."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import save_file
from scipy.special import logit
from torch import Tensor, nn

from factloom.console import note, progress
from factloom.datasets.labelled import STATUSES, LabelledText, texts_of, whole_texts_of
from factloom.datasets.records import NA, RelationExample
from factloom.datasets.splits import HELD_OUT_PAIRS
from factloom.errors import InputError, about
from factloom.files import read_json, sha256, write_json_lines
from factloom.learning import saved
from factloom.learning.batching import by_token_budget
from factloom.learning.calibration import platt
from factloom.learning.digests import digest, unit_hashes
from factloom.learning.encoder import Encoder
from factloom.learning.loop import TrainingPlan
from factloom.learning.runtime import Runtime
from factloom.learning.trainer import training
from factloom.learning.vocabulary import Vocabulary
from factloom.relations import metrics
from factloom.relations.bags import knowledge_of, note_names
from factloom.relations.metrics import frequency_baseline
from factloom.relations.models.document.loss import (
    REFERENCE,
    UNLABELLED,
    OutputCache,
    TrainingWindow,
    training_windows,
)
from factloom.relations.models.document.model import DocumentModel
from factloom.relations.models.document.network import MentionBatch, StatementHead
from factloom.relations.predictions import Scores
from factloom.relations.schema import Schema
from factloom.settings.relations import DocumentSettings
from factloom.starters import folder_of

_PREPARED = "texts.json"
_ALIKE = 0.3  # the overlap at which a new relation starts as an old one
_RENAMED = 0.8  # and that at which it is the old one by another name
_ENOUGH_TO_CALIBRATE = 50  # true facts, and as many false ones
_BY_RELATION = ("classifier", "inference", "relation_status")  # the weights with a row for each
_TAGGER = ("shapes", "norm", "tagger", "spelling")  # the weights that both kinds of head share
_MENTIONS = (*_TAGGER, "projection", "coreference", "recency")  # all that finds names and pronouns


def prepare(
    train: Iterable[RelationExample],
    val: Iterable[RelationExample],
    settings: DocumentSettings,
    folder: Path,
) -> None:
    rows, held_out = list(train), list(val)
    names: dict[str, tuple[str, list[str]]] = {}
    for row in (row for row in rows + held_out if row.article):
        note_names(row, names)
    labelled = (((row.head, row.tail), row.relations) for row in rows + held_out)
    # Statements are validated in their whole texts, where a pronoun has its antecedent.
    whole = list(whole_texts_of(held_out))
    prepared = {
        "train": list(whole_texts_of(rows)),
        "val": whole if any(text.statements for text in whole) else list(texts_of(held_out)),
        "languages": sorted({row.language for row in rows} - {""}),
        "knowledge": knowledge_of(labelled, names) if names else None,
    }
    write_json_lines(folder / _PREPARED, [prepared])


def train(prepared: Path, settings: DocumentSettings, out: Path) -> None:
    stored = read_json(prepared / _PREPARED)
    texts, held_out = (list(map(LabelledText.of_json, stored[split])) for split in ("train", "val"))
    relations = sorted({relation for text in texts for _, relation, _ in text.facts})
    if not relations:
        raise InputError("the training data has no relation but NA, so there is nothing to learn.")
    with training(settings.train, idle_weights=True) as trainer:
        model, parent = _untrained(relations, texts, stored["languages"], settings, trainer.runtime)
        parts = model.vocabulary, relations, model.entity_types, settings.max_length
        related = {(t.entities[h], t.entities[tail]) for t in texts for h, _, tail in t.facts}
        related.update(map(tuple, read_json(prepared / HELD_OUT_PAIRS)))
        by_statement = isinstance(model.network.head, StatementHead)
        windows = [
            window
            for text in texts
            for window in training_windows(
                text.with_far_pairs(related), *parts, by_statement=by_statement
            )
        ]
        _start_at_base_rates(model, windows)
        if parent:
            _freeze_inherited(model, parent, windows)
            windows = _inherit(model, parent, windows, _has_statuses(texts))
        gold, baseline = _gold(held_out), None
        if any(gold.values()):
            baseline = metrics.score(gold, frequency_baseline(_gold(texts), gold))["auc"]

        def validate() -> float | None:
            if baseline is None:
                return None
            scores = model.score_texts(held_out, list(gold), quiet=True)
            return metrics.score(gold, Scores(list(gold), relations, scores))["auc"]

        plan = TrainingPlan(
            draw=lambda _: np.arange(len(windows)),
            example=lambda n, _: windows[n],
            loss=lambda loss, _: loss,
            token_ids=np.concatenate([window.ids for window in windows]),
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
            if any(text.statements for text in held_out) and _calibrate(model, held_out, gold):
                head = model.network.head.state_dict()
                save_file({name: each.cpu() for name, each in head.items()}, folder / saved.HEAD)
            if stored["knowledge"]:
                saved.write_entities(folder, stored["knowledge"])
            return {
                "task": "relations",
                "labels": model.labels,
                "entity_types": model.entity_types,
                "statuses": model.statuses,
                "without_status": model.without_status,
                "int8": bool(parent and parent.suits_int8),
                "languages": stored["languages"],
                "settings": settings.model_dump(),
                "schema": _schema(texts, stored["knowledge"]).as_json(),
            }

        seen = unit_hashes(pair for text in texts for pair in text.judged_pairs())
        trainer.train_and_save(model.network, plan, model.vocabulary, complete, seen, out)


def _untrained(
    relations: list[str],
    texts: Sequence[LabelledText],
    languages: Sequence[str],
    settings: DocumentSettings,
    runtime: Runtime,
) -> tuple[DocumentModel, DocumentModel | None]:
    parent: Any = None
    if settings.start_from:
        with about("start_from"):
            folder = folder_of(settings.start_from, "relations", languages)
            if saved.read_card(folder)["settings"].get("architecture") != "document":
                raise InputError(f"{folder} is no document model. Give one that is, or `starter`.")
            parent = DocumentModel.load(folder, runtime)
        encoder, vocabulary = parent.network.encoder, parent.vocabulary
    else:
        encoder = Encoder.load(settings.encoder, runtime.device)
        vocabulary = Vocabulary.of_encoder(settings.encoder)
    if settings.encoder_layers:
        encoder.keep_lowest(settings.encoder_layers)
    encoder.check_length(settings.max_length)
    for module in encoder.modules():
        if isinstance(module, nn.Dropout):
            module.p = settings.dropout
    types = list(parent.entity_types) if parent else []
    mentions = (mention for text in texts if text.marks_every_entity for mention in text.mentions)
    marked = {REFERENCE if mention.is_reference else mention.type for mention in mentions}
    types += sorted(marked - set(types))
    statuses = parent and parent.statuses
    statements = [each for text in texts for each in text.statements]
    if statuses or REFERENCE in types or not all(each.is_reviewed for each in statements):
        can_learn = statuses or _has_statuses(texts)
        taught = {*(statuses or ()), *(each.status for each in statements if can_learn)}
        statuses = [status for status in STATUSES if status in taught]
    model = DocumentModel(encoder, vocabulary, [NA, *relations], types, statuses, settings, runtime)
    return model, parent


def _has_statuses(texts: Sequence[LabelledText]) -> bool:
    """Whether the data has statuses beyond a reviewer's few."""
    return any(each.status and not each.is_reviewed for text in texts for each in text.statements)


@torch.no_grad()
def _start_at_base_rates(model: DocumentModel, windows: Sequence[TrainingWindow]) -> None:
    bias = model.network.head.classifier.bias
    facts = np.concatenate([window.facts[:, 2] for window in windows])
    pairs = max(sum(window.judged.sum() for window in windows), len(facts))
    bias.copy_(torch.tensor((np.bincount(facts, minlength=len(bias)) + 0.5) / (pairs + 1)).logit())


def _lacks_tags(parent: DocumentModel, windows: Sequence[TrainingWindow]) -> bool:
    return bool(parent.entity_types) and all((each.tags == UNLABELLED).all() for each in windows)


def _freeze_inherited(
    model: DocumentModel, parent: DocumentModel, windows: Sequence[TrainingWindow]
) -> None:
    """Freeze the parts of the head that belong with the frozen layers of the encoder."""
    network, layers = model.network, model.settings.train.top_layers
    if layers is not None:  # these join the embeddings, so their gradient would cross every layer
        network.head.shapes.requires_grad_(False)
    if layers == 0:
        network.cache = parent.network.cache = OutputCache(model.runtime.device)
        if _lacks_tags(parent, windows) and type(network.head) is type(parent.network.head):
            for name, weight in network.head.named_parameters():
                weight.requires_grad_(not name.startswith(_MENTIONS))


def _read_by(
    parent: DocumentModel, windows: Sequence[TrainingWindow]
) -> Iterator[tuple[int, Tensor, Tensor]]:
    """Each window's number, the logits of its tags, and the vectors of its mention pairs."""
    network = parent.network.eval()
    for group in by_token_budget(windows, parent.runtime.batch_tokens):
        own = [windows[n] for n in group]
        with parent.runtime.autocast():
            hidden, tags = network.encode(own)
        batch = MentionBatch.of([each.mentions for each in own], list(map(len, own)), hidden.device)
        vectors = network.head.pair_vectors(network.head.token_vectors(hidden), batch)
        by_window = vectors.split([len(each.mentions.pairs) for each in own])
        yield from zip(group, tags, by_window, strict=True)


@torch.no_grad()
def _inherit(
    model: DocumentModel,
    parent: DocumentModel,
    windows: Sequence[TrainingWindow],
    has_statuses: bool,
) -> list[TrainingWindow]:
    """Copy the parent's head. Returns the windows, with its tags and statuses where none is given.

    Without those labels, the tagger and the statuses would decay as the encoder moves.
    """
    old, new = parent.labels[1:], model.labels[1:]
    sources = {n: old.index(name) for n, name in enumerate(new) if name in old}
    shared, said, listed = np.zeros((len(new), len(old))), np.zeros(len(old)), np.zeros(len(new))
    lacks_tags = _lacks_tags(parent, windows)
    lacks_statuses = parent.statuses and not has_statuses
    labelled, head = list(windows), parent.network.head
    to_read = windows if lacks_tags or lacks_statuses or len(sources) < len(new) else []
    readings = _read_by(parent, to_read)
    for n, tags, vectors in progress(
        readings, "starting", "windows", total=len(to_read), leave=False
    ):
        window = windows[n]
        if lacks_tags:
            guessed = tags[1 : len(window) - 1].argmax(-1).cpu().numpy()
            labelled[n] = replace(labelled[n], tags=np.r_[UNLABELLED, guessed, UNLABELLED])
        logits = head.classifier(vectors)
        if lacks_statuses:
            statuses = head.statuses(vectors).argmax(-1).gather(1, logits.argmax(1, keepdim=True))
            statements, is_open = window.statements.copy(), window.statements[:, 2] < 0
            statements[is_open, 2] = statuses.cpu().numpy()[statements[is_open, 0], 0]
            labelled[n] = replace(labelled[n], statements=statements)
        scores = np.zeros((*window.judged.shape, len(old)))
        cells = tuple(window.mentions.owners[window.mentions.pairs].T)
        np.maximum.at(scores, cells, logits.sigmoid().cpu().numpy())
        heads, tails, relations = window.facts.T
        np.add.at(shared, relations, scores[heads, tails])
        np.add.at(listed, relations, 1)
        said += scores[window.judged].sum(0)
    overlap = 2 * shared / (listed[:, None] + said + 1)  # a soft F1 of each old relation
    for n in (n for n in range(len(new)) if n not in sources and overlap[n].max() > _ALIKE):
        sources[n] = int(overlap[n].argmax())
        note(f"{new[n]!r} starts as {old[sources[n]]!r}.")
    if lacks_statuses:
        # In a relation that it lacks, a parent may take "killed" for `former` or `cancelled`.
        trusted = np.isin(old, parent.without_status, invert=True)
        is_same = (overlap > _RENAMED) | (np.array(new)[:, None] == np.array(old))
        model.without_status = [name for n, name in enumerate(new) if not is_same[n, trusted].any()]
    theirs = head.state_dict()
    for name, weight in model.network.head.state_dict().items():
        if name.startswith(_BY_RELATION) and name in theirs:
            weight[list(sources)] = theirs[name][list(sources.values())]
        elif type(head) is type(model.network.head) or name.startswith(_TAGGER):
            weight[: len(theirs[name])] = theirs[name]  # the tagger may have new types at its end
    return labelled


@torch.no_grad()
def _calibrate(
    model: DocumentModel,
    texts: Sequence[LabelledText],
    gold: dict[tuple[str, str], frozenset[str]],
) -> bool:
    """Scale the classifier so that a score of 0.9 is right nine times in ten."""
    truth = np.array([[name in own for name in model.labels[1:]] for own in gold.values()])
    scores = model.score_texts(texts, list(gold), quiet=True)
    # The mass of plainly false pairs would otherwise decide the fit.
    in_question = scores > 0.01
    if np.bincount(truth[in_question], minlength=2).min() < _ENOUGH_TO_CALIBRATE:
        return False
    scale, shift = platt(logit(scores[in_question].clip(max=1 - 1e-12)), truth[in_question])
    classifier = model.network.head.classifier
    classifier.weight.mul_(scale)
    classifier.bias.mul_(scale).add_(shift)
    return True


def _gold(texts: Sequence[LabelledText]) -> dict[tuple[str, str], frozenset[str]]:
    gold: dict[tuple[str, str], frozenset[str]] = {}
    for text in texts:
        gold |= {pair: gold.get(pair, frozenset()) for pair in text.judged_pairs()}
        for head, relation, tail in text.facts:
            gold[text.entities[head], text.entities[tail]] |= {relation}
        for head, _, tail in text.doubtful:
            if not gold.get(pair := (text.entities[head], text.entities[tail])):
                gold.pop(pair, None)
    return gold


def _schema(texts: Sequence[LabelledText], knowledge: dict[str, Any] | None) -> Schema:
    if knowledge:
        return Schema.stored({}, knowledge)
    facts = ((t.entities[head], r, t.entities[tail]) for t in texts for head, r, tail in t.facts)
    return Schema.of(facts, {t.entities[p.entity]: p.type for t in texts for p in t.mentions})
