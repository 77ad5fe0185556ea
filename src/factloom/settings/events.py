"""The settings of an event model, and the table of architectures."""

from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BeforeValidator, Field, model_validator

from factloom.errors import nearest
from factloom.settings.datasets import TranslationSettings
from factloom.settings.section import Architecture, ModelSection, Name
from factloom.settings.training import SMALL_MULTILINGUAL_ENCODER, TrainSettings

Upos = Literal[
    "ADJ", "ADP", "ADV", "AUX", "CCONJ", "DET", "INTJ", "NOUN", "NUM",
    "PART", "PRON", "PROPN", "PUNCT", "SCONJ", "SYM", "VERB", "X",
]  # fmt: skip
UPOS: tuple[str, ...] = get_args(Upos)
ENTITY_TYPES = (
    *("PERSON", "NORP", "FAC", "ORG", "GPE", "LOC", "PRODUCT", "EVENT", "WORK_OF_ART"),
    *("LANGUAGE", "LAW", "DATE", "TIME", "PERCENT", "MONEY", "QUANTITY", "ORDINAL", "CARDINAL"),
)

# The keys of `train` that only a neural network uses.
NETWORK_KEYS = TrainSettings.model_fields.keys() - {"seed", "device", "precision", "batch_tokens"}
_MATCHING = ("esci_matching", "ensemble_matching")


def _share_or_auto(value: Any) -> Any:
    if value == "auto" or (type(value) is float and 0 < value < 1):
        return value
    raise ValueError(f"found {value!r}. Give a number between 0 and 1, or `auto`.")


class EventSettings(ModelSection):
    dataset: Name | None = None
    """A key of `events.datasets`. Required in params.yaml."""
    encoder: str = Field(default=SMALL_MULTILINGUAL_ENCODER, min_length=1)
    """A Hugging Face model name or folder. Required in params.yaml."""
    architecture: str = "linear"
    """`linear`, the networks `esci_matching` and `esci` (the paper's), or either with `linear`:
    `ensemble_matching`, `ensemble`."""
    max_length: int = Field(default=283, ge=16)
    """The most tokens in a sentence pair. The longer sentence is cut first."""
    pos: bool = False
    """Give the network each word piece's part of speech. Needs a tagger."""
    similarities: Literal["none", "basic", "extended"] = "none"
    """The 6 basic similarities, or those and the extended ones. Needs a tagger."""
    similarity_tags: list[str] = ["NOUN", "PROPN", "VERB", "ADJ", "ADV", "NUM", *ENTITY_TYPES]
    """The parts of speech and entity types that each get an extended similarity."""
    context: bool = False
    """Give the paper's network the position and neighbour features, which the others have."""
    partly_labelled: bool = False
    """The data marks only some event sentences, as ECB+ does, so the detector takes more."""
    taggers: str | None = None
    """A folder of Stanza models. Default: Stanza's own folder of its published ones."""
    word_vectors: str = Field(default="glove", min_length=1)
    """For the extended similarities: `glove`, `glove_small`, or a file in GloVe's format."""
    translate: TranslationSettings | None = None
    """Read every article in English translation. `{}` takes the defaults."""
    clustering: Literal["auto", "correlation", "average", "greedy", "ors"] = "auto"
    """`auto` chooses on held-out data. For `esci` the default is the paper's, `greedy`, and for
    the matching models `correlation`."""
    threshold: Annotated[float | Literal["auto"], BeforeValidator(_share_or_auto)] = "auto"
    """Sentences are linked above this score. For `esci` the default is the paper's, 0.5."""
    train: TrainSettings = TrainSettings()

    @classmethod
    def architectures(cls) -> dict[str, Architecture]:
        return ARCHITECTURES

    @property
    def needs_tagger(self) -> bool:
        return self.pos or self.similarities != "none"

    @property
    def trains_encoder(self) -> bool:
        return self.architecture not in ("linear", *_MATCHING)

    @model_validator(mode="after")
    def _a_network_is_named(self) -> Self:
        unused = sorted(NETWORK_KEYS & self.train.model_fields_set)
        if unused and "architecture" not in self.model_fields_set:
            raise ValueError(
                f"train.{unused[0]} is for a network, and the default architecture is linear. "
                "Remove it, or set architecture to esci_matching, or to esci for the paper's."
            )
        return self

    @model_validator(mode="after")
    def _features_fit(self) -> Self:
        if self.pos and self.architecture == "linear":
            raise ValueError("pos is read by a network. Set architecture to esci_matching or esci.")
        if not self.trains_encoder and self.train.processes * self.train.nodes > 1:
            raise ValueError(
                f"{self.architecture} is fitted by one process. Remove train.processes."
            )
        if self.architecture in _MATCHING and self.train.top_layers is not None:
            raise ValueError(f"{self.architecture} trains no encoder. Remove train.top_layers.")
        for tag in self.similarity_tags:
            if tag not in (known := (*UPOS, *ENTITY_TYPES)):
                raise ValueError(f"similarity_tags: unknown tag {tag!r}. {nearest(tag, known)}")
        return self


_PAPER_DEFAULTS = {"clustering": "greedy", "threshold": 0.5}
_MATCHING_DEFAULTS = {
    "clustering": "correlation",
    "train": {"epochs": 2, "batch_size": 32, "head_learning_rate": 5e-3},
}
ARCHITECTURES = {
    "linear": Architecture(EventSettings, "factloom.events.models.linear:LinearModel"),
    "esci": Architecture(EventSettings, "factloom.events.models.esci:Esci", _PAPER_DEFAULTS),
    "ensemble": Architecture(EventSettings, "factloom.events.models.esci:Ensemble"),
    "esci_matching": Architecture(
        EventSettings, "factloom.events.models.matching:MatchingEsci", _MATCHING_DEFAULTS
    ),
    "ensemble_matching": Architecture(
        EventSettings, "factloom.events.models.matching:MatchingEnsemble", _MATCHING_DEFAULTS
    ),
}
