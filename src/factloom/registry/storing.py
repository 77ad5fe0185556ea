"""Storing a saved folder as an MLflow model: its signature, its code and what it needs."""

import shutil
import warnings
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import mlflow
from mlflow.models import ModelSignature
from mlflow.types.schema import AnyType, Array, ColSpec, DataType, ParamSchema, ParamSpec, Schema

from factloom.learning import saved

_PACKAGE = Path(__file__).resolve().parents[1]  # travels with the model as code
_FIND_WITH_STARTER = ("described",)  # listed here, since their classes would import torch

_REQUIREMENTS = (
    *("accelerate", "ahocorasick-rs", "filelock", "mlflow", "numpy", "pandas", "py3langid"),
    *("pyarrow", "pydantic", "rapidfuzz", "requests", "ruamel.yaml", "safetensors", "scipy"),
    *("sentencepiece", "sentencex", "tenacity", "tokenizers", "torch", "tqdm", "transformers"),
    "typing-extensions",
)

_ARTICLE = ("text", "id", "language", "date", "title", "url")
# `event_clusters` is unused, but the server fails on a ragged list that is not declared.
_ROW = {"relations": ("h", "t", "token"), "events": ("sentences", "sentence_no", "event_clusters")}


def _signature(task: str) -> ModelSignature:
    # The readers check the values. MLflow would pad each text of a typed list to the longest.
    columns = [ColSpec(AnyType(), name, required=False) for name in (*_ARTICLE, *_ROW[task])]
    # Only with a typed list among the columns does MLflow take a single object for one row.
    columns.append(ColSpec(Array(DataType.long), "unused", required=False))
    threshold = ParamSpec("threshold", DataType.double, None)
    return ModelSignature(
        Schema([*columns]), Schema([ColSpec(AnyType())]), ParamSchema([threshold])
    )


def copy_code(card: dict[str, Any], target: Path) -> Path:
    unused = {_PACKAGE / name for name in ("sample", "template", "starters/events")}
    if card["settings"].get("architecture") not in _FIND_WITH_STARTER:
        unused.add(_PACKAGE / "starters/relations")

    def left_behind(folder: str, names: list[str]) -> list[str]:
        return [name for name in names if name == "__pycache__" or Path(folder, name) in unused]

    return shutil.copytree(_PACKAGE, target / _PACKAGE.name, ignore=left_behind)


def log_model(run_id: str, name: str, task: str, folder: Path) -> str:
    """Store the saved folder as a pyfunc model of the run, and return that model's id."""
    may_tag = task == "events" or "parsed_in" in saved.read_card(folder)
    needed = _REQUIREMENTS + ("stanza",) * may_tag
    with mlflow.start_run(run_id), warnings.catch_warnings(), TemporaryDirectory() as scratch:
        # MLflow would load the model to try an example, which doubles the time.
        warnings.filterwarnings("ignore", ".*An input example was not provided")
        logged = mlflow.pyfunc.log_model(
            name=name,
            python_model=str(_PACKAGE / "registry" / "pyfunc.py"),
            artifacts={"model": str(folder)},
            code_paths=[str(copy_code(saved.read_card(folder), Path(scratch)))],
            signature=_signature(task),
            pip_requirements=[f"{n}=={version(n).partition('+')[0]}" for n in needed],
        )
    return logged.model_id
