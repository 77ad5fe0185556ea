"""The base classes of all settings, and the messages for bad ones."""

from typing import Annotated, Any, NamedTuple, TypeVar

from pydantic import (
    BaseModel,
    ConfigDict,
    StringConstraints,
    ValidationError,
    field_validator,
    model_validator,
)

from factloom.errors import InputError, nearest

# Names become folders, stage names, command arguments and registry names.
Name = Annotated[str, StringConstraints(pattern=r"^[A-Za-z][A-Za-z0-9_-]*$", max_length=64)]


class Section(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", strict=True, allow_inf_nan=False, use_attribute_docstrings=True
    )

    @model_validator(mode="before")
    @classmethod
    def _only_known_keys(cls, values: Any) -> Any:
        for key in values if isinstance(values, dict) else ():
            if key not in cls.model_fields:
                raise ValueError(f"unknown key {key!r}. {cls._advice(str(key))}")
        return values

    @classmethod
    def _advice(cls, key: str) -> str:
        below = [
            f"{name}.{key}"
            for name, field in cls.model_fields.items()
            if key in getattr(field.annotation, "model_fields", ())
        ]
        return f"Did you mean {below[0]!r}?" if below else nearest(key, cls.model_fields)


S = TypeVar("S", bound=Section)


def parse(kind: type[S], values: Any, where: str) -> S:
    """Check `values`, or raise an error that names every bad key in `where`."""
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        faults = (f"{where}: {_describe(fault)}" for fault in error.errors())
        raise InputError("\n".join(faults)) from None


def _describe(fault: Any) -> str:
    key = ".".join(str(part) for part in fault["loc"] if part != "[key]")
    if fault["type"] == "missing":
        return f"{key} is missing. Add it."
    if fault["type"] == "value_error":
        reason = str(fault["ctx"]["error"])
    elif fault["type"] in ("model_type", "dict_type"):
        reason = f"found {fault['input']!r}. It should be indented `key: value` lines, or {{}}."
    else:
        reason = f"found {fault['input']!r}. {fault['msg']}."
    return f"{key}: {reason}" if key else reason


class Architecture(NamedTuple):
    """One row of a task's table of architectures."""

    settings: "type[ModelSection]"
    model: str  # its predictor class, by name, so that reading settings does not import torch
    defaults: dict[str, Any] = {}  # where they differ from those of the settings class
    training: str = ""  # a module with `prepare` and `train`, where the class lacks them


class ModelSection(Section):
    """A model's settings. Parsing gives the subclass and the defaults of its `architecture`."""

    @classmethod
    def architectures(cls) -> dict[str, Architecture]:
        raise NotImplementedError

    @model_validator(mode="wrap")
    @classmethod
    def _of_its_architecture(cls, values: Any, handler: Any) -> Any:
        if not isinstance(values, dict):
            return handler(values)
        table, default = cls.architectures(), cls.model_fields["architecture"].default
        entry = table.get(str(values.get("architecture")), table[default])
        if entry.settings is not cls:
            return entry.settings.model_validate(values)
        settings = handler(_with_defaults(values, entry.defaults))
        settings.model_fields_set.intersection_update(values)  # the defaults were not given
        return settings

    @field_validator("architecture", check_fields=False)
    @classmethod
    def _is_listed(cls, name: str) -> str:
        if name not in cls.architectures():
            raise ValueError(f"found {name!r}. {nearest(name, cls.architectures())}")
        return name


def _with_defaults(values: Any, defaults: Any) -> Any:
    if isinstance(values, Section):
        values = values.model_dump(exclude_unset=True)
    if not (isinstance(values, dict) and isinstance(defaults, dict)):
        return values
    given = {key: _with_defaults(values[key], defaults[key]) for key in defaults if key in values}
    return defaults | values | given
