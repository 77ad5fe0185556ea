"""Training a relation model of any architecture."""

import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from factloom.datasets.records import RelationExample
from factloom.errors import InputError
from factloom.learning.vocabulary import Vocabulary
from factloom.relations.bags import Bags
from factloom.relations.predictor import model_class
from factloom.settings.relations import CommonSettings, RelationSettings


def train_on(
    train: Iterable[RelationExample],
    val: Iterable[RelationExample],
    settings: CommonSettings,
    out: Path,
) -> None:
    """Prepare and train in one go."""
    architecture = model_class(settings)
    with tempfile.TemporaryDirectory() as folder:
        architecture.prepare(train, val, settings, Path(folder))
        architecture.train(Path(folder), settings, out)


def train(
    bags: Bags, held_out: Bags, vocabulary: Vocabulary, settings: RelationSettings, out: Path
) -> None:
    """With `encoder_source`, what the stages of a project of format 1 or 2 call."""
    _bag_model(settings).fit(bags, held_out, vocabulary, settings, out)


def encoder_source(settings: RelationSettings) -> str:
    return _bag_model(settings).encoder_source(settings)


def _bag_model(settings: CommonSettings) -> Any:
    if not isinstance(settings, RelationSettings):
        raise InputError(
            f"this project's stages cannot train a {settings.architecture} model. "
            "Run `factloom upgrade`."
        )
    return model_class(settings)
