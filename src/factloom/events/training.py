"""Training an event model of any architecture."""

from pathlib import Path

import numpy as np

from factloom.errors import InputError
from factloom.events.pairs import Pairs, identifying_text
from factloom.events.predictor import model_class
from factloom.events.tools import EmbeddingCache, Tools
from factloom.learning.digests import unit_hashes
from factloom.learning.runtime import runtime_for
from factloom.learning.vocabulary import Vocabulary
from factloom.project import Prepared
from factloom.settings.events import EventSettings


def train(
    pairs: Pairs,
    held_out: Pairs,
    vocabulary: Vocabulary,
    settings: EventSettings,
    out: Path,
    prepared: Prepared | None = None,
    embeddings: EmbeddingCache | None = None,
) -> None:
    """The pairs are translated already. `embeddings` keeps sentence vectors between trainings."""
    if not np.isin([0, 1], pairs.same_event).all():
        raise InputError(
            "the training articles need both kinds of sentence pair: some of the same event and "
            "some of different events."
        )
    tools = Tools.for_training(settings, prepared)
    tools.embeddings = embeddings or EmbeddingCache()
    model = model_class(settings)(vocabulary, settings, runtime_for(settings.train), tools)
    model.train(pairs, held_out, unit_hashes(map(identifying_text, pairs.articles)), out)
