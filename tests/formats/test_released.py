"""Model folders as each format version stored them. Never write these again; add a version."""

from pathlib import Path

import pytest

import factloom
from factloom.events.translation import Memory
from factloom.files import read_json

MODELS = sorted(Path(__file__).parent.glob("[0-9]*/*/"))


def rounded(record):
    return (
        record | {"scores": pytest.approx(record["scores"], abs=1e-5)}
        if "scores" in record
        else record
    )


@pytest.mark.parametrize("model", MODELS, ids=lambda path: f"{path.parent.name}-{path.name}")
def test_a_stored_model_predicts_as_it_did(model, monkeypatch):
    monkeypatch.chdir(Path(__file__).parent)  # where the stock encoder that cards name is found
    stored = read_json(model.with_suffix(".json"))
    loaded = factloom.load(model)
    assert loaded.predict(stored["rows"]) == [rounded(record) for record in stored["predictions"]]
    assert loaded.version == stored["version"]


def test_a_stored_translation_memory_still_answers():
    memory = Memory(Path(__file__).parent / "translations-1.jsonl")
    assert memory.get("google", "es", "Llegó el barco.") == "The ship arrived."
