"""The settings that a stage depends on where DVC cannot name them, as one small file a stage.

DVC tracks only keys that params.yaml spells out, and a list of models is no dependency to it.
"""

from collections.abc import Iterator
from typing import Any

from factloom.settings.params import TASKS, Params


def stage_settings(params: Params) -> Iterator[tuple[str, Any]]:
    """Each plan's path, `TASK/plans/STAGE@NAME`, and its content."""
    for task in TASKS:
        section: Any = params.of(task)
        for name in section.models:
            for stage, plan in _of_model(task, section, name).items():
                yield f"{task}/plans/{stage}@{name}", plan
        for name in section.datasets:
            for stage, plan in _of_dataset(task, section, name).items():
                yield f"{task}/plans/{stage}@{name}", plan
        listed = {name: section.models_of(name) for name in section.datasets}
        yield f"{task}/plans/report", [listed, section.contests]


def _of_model(task: str, section: Any, name: str) -> dict[str, Any]:
    model, studies = section.models[name], section.studies
    folded = [studies.folds, studies.fold_test_data, model.model_dump()]
    return {
        "tokens": model.architecture == "pcnn" if task == "relations" else _engine(model),
        "cv": studies.includes("cross_validate", name) and folded,
        "robustness": studies.includes("robustness", name) and [studies.orders, studies.sample],
        "analysis": studies.sample,
        "register": section.is_entrant(name),
    }


def _of_dataset(task: str, section: Any, name: str) -> dict[str, Any]:
    models = [section.models[model] for model in section.models_of(name)]
    shared = {"mcnemar": section.models_of(name), "contest": section.contests_of(name)}
    if task == "relations":
        return shared
    tagged = {f"{model.taggers} {_engine(model)}" for model in models if model.needs_tagger}
    return shared | {
        "translate": sorted(set(map(_engine, models)) - {""}),
        "annotate": sorted(tagged),
    }


def _engine(model: Any) -> str:
    return model.translate.engine if model.translate else ""
