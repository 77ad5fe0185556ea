"""The settings of a relation model, and the table of architectures."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from factloom.errors import nearest
from factloom.settings.section import Architecture, ModelSection, Name, Section
from factloom.settings.training import SMALL_ENCODER, TrainSettings


def _count_or_all(value: Any) -> Any:
    if value == "all" or (type(value) is int and value >= 0):
        return value
    raise ValueError(f"found {value!r}. Give a whole number from 0, or `all`.")


PadSlots = Annotated[int | Literal["all"], BeforeValidator(_count_or_all)]

ENTAILMENT_MODEL = "cross-encoder/nli-MiniLM2-L6-H768"
BLANK = re.compile(r"\{(head|tail)\}")
ENTITY_TYPES = ("PER", "ORG", "LOC", "TIME", "NUM", "MISC")

_ADDRESS = re.compile(r"https?://(\w[\w.-]*|\[[\da-fA-F:]+\])(:\d{1,5})?(/[^\s?#]*)?")
_PARE_ONLY = ("pad_slots", "separators", "markers", "summary", "max_passages")


class CommonSettings(ModelSection):
    """The keys of every architecture."""

    dataset: Name | None = None
    """A key of `relations.datasets`. Required in params.yaml."""
    encoder: str = Field(default=SMALL_ENCODER, min_length=1)
    """A Hugging Face name or folder; for `pcnn` or `reside`, vectors. For PARE and its other rivals
    also `starter`, their default, or `multilingual_starter`. Required in params.yaml."""
    architecture: str = "pare"
    """`pare`, `document`, `described`, or one of [PARE's rivals](models.md#pares-rivals)."""
    threshold: float = Field(default=0.5, gt=0, lt=1)
    """A score above this counts as a fact in the F1 figures."""
    train: TrainSettings = TrainSettings()

    @classmethod
    def architectures(cls) -> dict[str, Architecture]:
        return ARCHITECTURES


class RelationSettings(CommonSettings):
    """Of PARE and its rivals, which read bags."""

    encoder_layers: int | None = Field(default=None, ge=1)
    """Keep only this many of the encoder's lowest layers. Default: all."""
    max_length: int = Field(default=512, ge=16)
    """The most tokens in a passage, or in a rival's sentence."""
    pad_slots: PadSlots = 4
    """Padding tokens that stand for all of a passage's padding. `all` is the paper exactly."""
    prime_classifier: bool = True
    """Fit the head to the frozen encoder first. The paper does not."""
    separators: bool = True
    """Put `[SEP]` after each sentence of a passage."""
    markers: bool = True
    """Mark the two entities in each sentence of a passage."""
    summary: Literal["full", "attention", "attention_and_names", "cls"] = "attention"
    """[The head](models.md#pare-and-mpare). For `pare` the default is `full`.
    `attention` is the paper's."""
    max_passages: int = Field(default=1, ge=1)
    """Predict a long bag from up to this many passages, by each relation's highest score."""
    bag_size: int = Field(default=4, ge=1)
    """The sentences that a rival draws from a bag for one training step."""
    mask_names: float = Field(default=0, ge=0, le=1)
    """The share of training bags whose two names are hidden. At 1 prediction hides them too."""
    na_ratio: float | None = Field(default=None, gt=0)
    """The most NA bags for each other bag, drawn anew each epoch. Default: all of them."""
    calibrate: bool = False
    """Fit the scores' scale and the threshold to the validation data."""

    @model_validator(mode="after")
    def _rivals_take_no_pare_setting(self) -> Self:
        for key in _PARE_ONLY if self.architecture != "pare" else ():
            if getattr(self, key) != type(self).model_fields[key].default:
                raise ValueError(f"{key} is a setting of PARE, not {self.architecture}. Remove it.")
        return self

    @model_validator(mode="after")
    def _names_can_be_found(self) -> Self:
        if self.summary in ("full", "attention_and_names") and not self.markers:
            raise ValueError(
                f"the summary `{self.summary}` finds the names by their markers. "
                "Set markers to true, or summary to attention."
            )
        return self


class ParsingSettings(RelationSettings):
    """Of the rivals that read parses."""

    taggers: str | None = Field(default=None, min_length=1)
    """A folder of Stanza models. Default: Stanza's own folder of its published ones."""


class ResideSettings(ParsingSettings):
    aliases: str | None = Field(default=None, min_length=1)
    """Of `reside` alone: a sheet with `relation` and `alias`. Default: each relation's name."""


class DocumentSettings(CommonSettings):
    """Of the `document` architecture, which reads whole articles."""

    max_length: int = Field(default=512, ge=16)
    """The most tokens in one window of an article."""
    encoder_layers: int | None = Field(default=None, ge=1)
    """Keep only this many of the encoder's lowest layers. Default: all."""
    dropout: float = Field(default=0, ge=0, lt=1)
    """In the encoder. A few epochs do not overfit, and are quicker without it."""
    start_from: str | None = Field(default=None, min_length=1)
    """`starter`, or a document model's folder, whose weights take the place of `encoder`'s."""


class Description(Section):
    relation: str
    """The relation's name. It may have several descriptions, and takes their best score."""
    wording: str = Field(max_length=300)
    """A sentence that states the fact, such as `{head} works for {tail}.`"""
    head_type: str = ""
    """`PER`, `ORG`, `LOC`, `TIME`, `NUM` or `MISC`. Default: any."""
    tail_type: str = ""
    """The same, for the tail."""

    @field_validator("relation")
    @classmethod
    def _is_a_relation(cls, name: str) -> str:
        if name.strip().upper() in ("", "NA"):
            raise ValueError(f"found {name!r}. Name the relation that the wording states.")
        return name

    @field_validator("wording")
    @classmethod
    def _is_a_statement(cls, wording: str) -> str:
        words = BLANK.sub("", wording)
        if missing := [blank for blank in ("{head}", "{tail}") if blank not in wording]:
            problem = f"lacks {' and '.join(missing)}"
        elif "{" in words or "}" in words:
            problem = "has braces other than those of {head} and {tail}"
        elif not any(map(str.isalpha, words)):
            problem = "has no words"
        else:
            return wording
        raise ValueError(
            f"{wording!r} {problem}. Write a sentence such as `{{head}} works for {{tail}}.`"
        )

    @field_validator("head_type", "tail_type")
    @classmethod
    def _is_a_type(cls, name: str) -> str:
        if name not in ("", *ENTITY_TYPES):
            raise ValueError(
                f"found {name!r}. {nearest(name.upper(), ENTITY_TYPES)} Leave it empty for any "
                "type, and describe the relation again for a second one."
            )
        return name


class DescribedSettings(CommonSettings):
    """Of relations described in words, which need no training."""

    encoder: str = Field(default=ENTAILMENT_MODEL, min_length=1)
    """An entailment model's name or folder."""
    descriptions: list[Description] = Field(min_length=1)
    """The rows of a `relations describe` sheet. `encoder` is then an entailment model."""


class LlmSettings(CommonSettings):
    """Of described relations that a language model reads. `relations describe --llm` sets them."""

    descriptions: list[Description] = Field(min_length=1)
    """The rows of a `relations describe` sheet."""
    llm: str = Field(min_length=1)
    """The model's name, as its server knows it."""
    llm_url: str
    """The address of an OpenAI-compatible API, without `/chat/completions`."""
    llm_budget: int = Field(default=2_000_000, ge=0)
    """The most characters that one run may send, with the instructions."""

    @field_validator("llm_url")
    @classmethod
    def _is_a_plain_address(cls, url: str) -> str:
        if not _ADDRESS.fullmatch(url):  # which is not quoted, since it may hold a key
            raise ValueError(
                "give an address such as http://127.0.0.1:8080/v1, with no user, password or "
                "query. A key belongs in the environment, as FACTLOOM_LLM_KEY."
            )
        return url


_STARTER = {"encoder": "starter"}
ARCHITECTURES = {
    "pare": Architecture(
        RelationSettings, "factloom.relations.models.pare:Pare", _STARTER | {"summary": "full"}
    ),
    "att": Architecture(RelationSettings, "factloom.relations.models.aggregation:Att", _STARTER),
    "avg": Architecture(RelationSettings, "factloom.relations.models.aggregation:Avg", _STARTER),
    "one": Architecture(RelationSettings, "factloom.relations.models.aggregation:One", _STARTER),
    "mnre": Architecture(RelationSettings, "factloom.relations.models.aggregation:Mnre", _STARTER),
    "cil": Architecture(RelationSettings, "factloom.relations.models.cil:Cil", _STARTER),
    "distre": Architecture(RelationSettings, "factloom.relations.models.distre:Distre"),
    "pcnn": Architecture(RelationSettings, "factloom.relations.models.pcnn:Pcnn"),
    "reside": Architecture(ResideSettings, "factloom.relations.models.reside:Reside"),
    "redsandt": Architecture(
        ParsingSettings, "factloom.relations.models.redsandt:Redsandt", _STARTER
    ),
    "document": Architecture(
        DocumentSettings,
        "factloom.relations.models.document.model:DocumentModel",
        training="factloom.relations.models.document.training",
    ),
    "described": Architecture(
        DescribedSettings, "factloom.relations.models.entailment:EntailmentModel"
    ),
    "llm": Architecture(LlmSettings, "factloom.relations.models.llm:LanguageModel"),
}
