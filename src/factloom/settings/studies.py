"""The studies that the pipeline makes of a task's models."""

from typing import Literal

from pydantic import Field, PositiveInt

from factloom.settings.section import Name, Section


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

    def includes(self, study: Literal["cross_validate", "robustness"], model: str) -> bool:
        return (chosen := getattr(self, study)) == "all" or model in chosen
