"""docs/settings.md is the settings' own descriptions. Run this file to write it again."""

import json
from pathlib import Path

from factloom.settings.datasets import DatasetSettings, TranslationSettings
from factloom.settings.events import EventSettings
from factloom.settings.operations import (
    FlowSettings,
    IngestSettings,
    PromotionSettings,
    ScheduleSettings,
    ServerSettings,
)
from factloom.settings.relations import (
    CommonSettings,
    DescribedSettings,
    Description,
    DocumentSettings,
    RelationSettings,
    ResideSettings,
)
from factloom.settings.training import StudySettings, TrainSettings

PAGE = Path(__file__).parents[1] / "docs/settings.md"
INTRODUCTION = """\
# Settings

Every key of `params.yaml`. An unknown key or a bad value is refused before any work starts. `TASK`
is `relations` or `events`, and either may be left out. `promotion` must be there, if only as `{}`.
A `NAME` is letters, digits, `_` and `-`, and a model's is its name in the registry, unless it is
listed in `TASK.contests`, which maps a registry name to
[the models that compete for it](registry.md#contests). `relations.start_from`, such as
`{second: first}`, has a `document` model start from another one of the same file.
`relations.teachers`, such as `{mine: first}`, makes one of those models a dataset's `teacher`.

The `train` commands take a model's keys as `--set pad_slots=all` or `--set train.epochs=2`.
"""
SECTIONS = {
    "TASK.datasets.NAME": DatasetSettings,
    "relations.models.NAME": RelationSettings,
    "relations.models.NAME, with architecture: reside or redsandt": ResideSettings,
    "relations.models.NAME, with architecture: document": DocumentSettings,
    "relations.models.NAME, with architecture: described": DescribedSettings,
    "relations.models.NAME.descriptions, each": Description,
    "events.models.NAME": EventSettings,
    "TASK.models.NAME.train": TrainSettings,
    "events.models.NAME.translate": TranslationSettings,
    "TASK.studies": StudySettings,
    "promotion": PromotionSettings,
    "servers": ServerSettings,
    "flows": FlowSettings,
    "flows.schedules.NAME": ScheduleSettings,
    "flows.schedules.NAME.ingest": IngestSettings,
}


def page():
    lines = [INTRODUCTION]
    for title, section in SECTIONS.items():
        lines += [f"## `{title}`", "", "| Key | Default | Meaning |", "|---|---|---|"]
        for key, field in section.model_fields.items():
            is_further = section in (DocumentSettings, DescribedSettings)
            is_shared = is_further and key in CommonSettings.model_fields
            is_shared |= section is ResideSettings and key in RelationSettings.model_fields
            if not is_shared and (key != "train" or section is DatasetSettings):
                default = "required" if field.is_required() else f"`{json.dumps(field.default)}`"
                lines.append(f"| `{key}` | {default} | {' '.join(field.description.split())} |")
        lines.append("")
    return "\n".join(lines)


def test_the_reference_is_current():
    assert PAGE.read_text(encoding="utf-8") == page()


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
