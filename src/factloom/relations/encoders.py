"""Where a relation model's tokenizer and starting weights come from."""

from factloom.relations.rivals.word_encoder import word_encoder
from factloom.settings.relations import RelationSettings


def encoder_source(settings: RelationSettings) -> str:
    return word_encoder(settings.encoder) if settings.architecture == "pcnn" else settings.encoder
