"""Where a relation model's tokenizer and starting weights come from."""

from factloom.errors import about
from factloom.relations.rivals.word_encoder import word_encoder
from factloom.settings.relations import RelationSettings


def encoder_source(settings: RelationSettings) -> str:
    if settings.architecture != "pcnn":
        return settings.encoder
    with about("`encoder`, which for pcnn names word vectors"):
        return word_encoder(settings.encoder)
