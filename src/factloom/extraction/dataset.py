"""A dataset of articles and facts as labelled rows, for the gate to split and check."""

import shutil
from pathlib import Path
from typing import Any

from factloom.datasets.manifest import Manifest
from factloom.extraction.labelling import Labeller
from factloom.files import write_json, write_json_lines
from factloom.io.articles import read_documents
from factloom.io.knowledge import Knowledge, read_knowledge
from factloom.settings.datasets import DatasetSettings
from factloom.starters import STARTER, folder_of

_ROWS = "labelled.jsonl"


def labeller_for(knowledge: Knowledge, na_share: float, ner: str | None, model: Any) -> Labeller:
    """With a model and no `ner`, entities are found by the model itself, or else by the starter."""
    if not ner and not model:
        return Labeller(knowledge, na_share)
    from factloom.extraction.choosing import named_tagger
    from factloom.learning.runtime import choose_runtime

    tagger = None if ner else model.tagger()
    tagger = tagger or named_tagger(ner or STARTER, choose_runtime())
    return Labeller(knowledge, na_share, tagger, model)


def _teacher(name: str | None) -> Any:
    if name is None:
        return None
    from factloom.learning.runtime import choose_runtime
    from factloom.relations.predictor import RelationPredictor

    return RelationPredictor.load(folder_of(name, "relations"), choose_runtime())


def label_dataset(dataset: DatasetSettings, raw: Path, out: Path) -> None:
    assert dataset.articles is not None
    facts, entities = (raw / name if name else None for name in (dataset.facts, dataset.entities))
    knowledge = read_knowledge(facts, entities)
    labeller = labeller_for(knowledge, dataset.na_share, dataset.ner, _teacher(dataset.teacher))
    documents = read_documents(raw / dataset.articles, dataset.language or "")
    write_json_lines(out / _ROWS, labeller.rows(documents))
    labeller.write_coverage(out / "coverage.csv")
    write_json(out / "coverage.json", labeller.report())
    manifest = Manifest.load(raw)
    reviews = [f"review-{n}-{Path(name).name}" for n, name in enumerate(manifest.reviews)]
    for source, target in zip(manifest.reviews, reviews, strict=True):
        shutil.copyfile(raw / source, out / target)
    changes = {"files": {"train": [_ROWS]}, "format": "opennre", "reviews": reviews, "sha256": {}}
    manifest.model_copy(update=changes).save(out)
