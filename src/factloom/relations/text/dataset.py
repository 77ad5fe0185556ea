"""A dataset of articles and facts as labelled rows, for the gate to split and check."""

import shutil
from pathlib import Path

from factloom.corpus.manifest import Manifest
from factloom.corpus.text.documents import read_documents
from factloom.corpus.text.knowledge import read_knowledge
from factloom.files import write_json, write_json_lines
from factloom.relations.text.labelling import Labeller
from factloom.settings.datasets import DatasetSettings

_ROWS = "labelled.jsonl"


def label_dataset(dataset: DatasetSettings, raw: Path, out: Path) -> None:
    assert dataset.articles is not None
    facts, entities = (raw / name if name else None for name in (dataset.facts, dataset.entities))
    labeller = Labeller(read_knowledge(facts, entities), dataset.na_share)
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
