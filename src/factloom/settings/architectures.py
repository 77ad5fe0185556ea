"""How the `architecture` key of a model's settings decides what its other keys are."""

from typing import Any, NamedTuple

from pydantic import field_validator, model_validator

from factloom.errors import nearest
from factloom.settings.section import Section


class Architecture(NamedTuple):
    settings: "type[ModelSection]"
    model: str  # its predictor class, by name, so that reading settings does not import torch


class ModelSection(Section):
    """Parsing gives the subclass that the task's table names."""

    @classmethod
    def architectures(cls) -> dict[str, Architecture]:
        raise NotImplementedError

    @model_validator(mode="wrap")
    @classmethod
    def _of_its_architecture(cls, values: Any, handler: Any) -> Any:
        if isinstance(values, dict):
            table, default = cls.architectures(), cls.model_fields["architecture"].default
            entry = table.get(str(values.get("architecture")), table[default])
            if entry.settings is not cls:
                return entry.settings.model_validate(values)
        return handler(values)

    @field_validator("architecture", check_fields=False)
    @classmethod
    def _is_listed(cls, name: str) -> str:
        if name not in cls.architectures():
            raise ValueError(f"found {name!r}. {nearest(name, cls.architectures())}")
        return name
