"""Model folders as each format version stored them. Never write these again; add a version."""

import ast
from pathlib import Path

import pytest

import factloom
from factloom.datasets.translation import Memory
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
    monkeypatch.chdir(Path(__file__).parent)  # where the stock encoder of format 4 is found
    stored = read_json(model.with_suffix(".json"))
    predictions = factloom.load(model).predict(stored["rows"])
    assert predictions == [rounded(record) for record in stored["predictions"]]


def test_a_stored_translation_memory_still_answers():
    memory = Memory(Path(__file__).parent / "translations-1.jsonl")
    assert memory.get("google", "es", "Llegó el barco.") == "The ship arrived."


def test_every_name_that_a_released_project_imports_is_still_there():
    scripts = Path(__file__).parent.glob("project-*/*/*.py")
    nodes = (node for script in scripts for node in ast.walk(ast.parse(script.read_bytes())))
    imports = {ast.unparse(node) for node in nodes if isinstance(node, ast.ImportFrom)}
    ours = sorted(line for line in imports if line.startswith("from factloom"))
    assert len(ours) > 30
    for line in ours:
        exec(line, {})
