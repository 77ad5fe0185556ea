"""Training a relation model of any architecture."""

import tempfile
from collections.abc import Iterable
from pathlib import Path

from factloom.corpus.records import Mention
from factloom.learning.vocabulary import Vocabulary
from factloom.relations.bags import Bags
from factloom.relations.predictor import model_class
from factloom.settings.relations import CommonSettings, RelationSettings


def train_on(
    train: Iterable[Mention], val: Iterable[Mention], settings: CommonSettings, out: Path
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
    model_class(settings).fit(bags, held_out, vocabulary, settings, out)


def encoder_source(settings: RelationSettings) -> str:
    return model_class(settings).encoder_source(settings)
