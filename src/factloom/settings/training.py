"""How the training loop runs, and which studies the pipeline makes of the trained models."""

from typing import Literal, Self

from pydantic import Field, PositiveInt, model_validator

from factloom.settings.section import Name, Section

Device = Literal["auto", "cpu", "cuda"]
Precision = Literal["auto", "fp32", "bf16", "fp16"]

SMALL_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
SMALL_MULTILINGUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


class TrainSettings(Section):
    epochs: int = Field(default=3, ge=1)
    """Passes over the training data. The one that scores best on validation data is kept."""
    batch_size: int = Field(default=16, ge=1)
    """Bags or pairs in one optimiser step, over all processes."""
    learning_rate: float = Field(default=1e-4, gt=0)
    """AdamW's peak rate for the encoder. The default suits the small encoders; BERT wants 2e-5."""
    head_learning_rate: float = Field(default=1e-3, gt=0)
    """The peak rate for the layers above the encoder."""
    weight_decay: float = Field(default=0.01, ge=0)
    """Applied to matrices, not to biases or layer norms."""
    warmup_share: float = Field(default=0.1, ge=0, lt=1)
    """The share of steps over which the rate rises. It then falls linearly to zero."""
    warmup_examples: int | None = Field(default=None, ge=0)
    """Warm up over this many bags or pairs instead."""
    clip_norm: float | None = Field(default=1.0, gt=0)
    """The largest gradient norm; null for no clipping."""
    top_layers: int | None = Field(default=None, ge=0)
    """Train only this many of the encoder's top layers; at 0, only the head. Default: all."""
    seed: int = Field(default=0, ge=0, lt=2**32)
    """Seeds new weights, the order of the data and dropout."""
    device: Device = "auto"
    """`auto` takes CUDA when there is one. `cuda` with none is an error."""
    precision: Precision = "auto"
    """`auto` trains in bf16 where the CPU or card has it, or else in fp32, or fp16 on CUDA."""
    batch_tokens: int | None = Field(default=None, ge=1)
    """Tokens in one forward pass, which sets the memory. Default: 2048 on a CPU, 8192 on CUDA."""
    checkpoint_seconds: float = Field(default=300, ge=0)
    """Time between the checkpoints that a killed run continues from."""
    processes: int = Field(default=1, ge=1)
    """Data-parallel processes on each node."""
    nodes: int = Field(default=1, ge=1)
    """Machines that train together."""
    rendezvous: str | None = Field(default=None, pattern=r"^\S+:\d+$")
    """`HOST:PORT` on one of the nodes, where they meet."""

    @model_validator(mode="after")
    def _nodes_can_meet(self) -> Self:
        if self.nodes > 1 and not self.rendezvous:
            raise ValueError("several nodes need a place to meet. Set `rendezvous: HOST:PORT`.")
        return self


class StudySettings(Section):
    seeds: PositiveInt | dict[Name, PositiveInt] = 1
    """How many seeds to score every model with, or some, as in `{pare: 3}`."""
    cross_validate: list[Name] | Literal["all"] = []
    """The models to cross-validate, or `all`. Each is trained once more for every fold."""
    folds: int = Field(default=5, ge=2)
    """Folds by `group`, or else by entity pair or article."""
    fold_test_data: bool = False
    """Deal labelled test data into the folds too. Their scores then decide no contest."""
    robustness: list[Name] | Literal["all"] = []
    """The models to test for robustness, or `all`."""
    orders: int = Field(default=20, ge=2)
    """Relations: the random sentence orders of the robustness test."""
    sample: int | None = Field(default=None, ge=1)
    """The most bags or articles that robustness and analysis run a model on. Default: all for
    robustness, and 1,000 for analysis."""

    def seeds_of(self, model: str) -> int:
        return self.seeds if isinstance(self.seeds, int) else self.seeds.get(model, 1)

    def trainings(self, model: str) -> int:
        """How many times the studies train a model again."""
        return self.seeds_of(model) - 1 + self.folds * self.includes("cross_validate", model)

    def includes(self, study: Literal["cross_validate", "robustness"], model: str) -> bool:
        return (chosen := getattr(self, study)) == "all" or model in chosen
