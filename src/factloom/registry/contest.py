"""Setting a version against the champion, on the validation data as it is now."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from factloom.console import warn
from factloom.errors import InputError
from factloom.files import read_json, sha256
from factloom.job import Job
from factloom.learning import saved
from factloom.learning.significance import paired_bootstrap
from factloom.registry import passed_over
from factloom.registry.promotion import Decision, judge
from factloom.registry.versions import CHALLENGER, CHAMPION, RegisteredModel, saved_folder
from factloom.tasks import task_of


def contest(job: Job, model: RegisteredModel, version: int) -> Decision:
    """Decide, record and act. A run that is killed part-way can simply do it again."""
    champion = model.aliases().get(CHAMPION)
    if champion == version:
        model.promote(version, by_hand=False)  # completes a promotion that was cut short
        return Decision("unchanged", "These weights are the champion already.")
    if model.was_withdrawn(version):
        reason = "These weights were replaced by hand, so only `models promote` brings them back."
        return Decision("unchanged", reason)
    if champion is None:
        decision = _first(job, model, version)
        if decision.outcome != "first":
            model.set_alias(CHALLENGER, version)
    else:
        model.set_alias(CHALLENGER, version)
        with saved_folder(model.location(champion)) as folder:
            decision = _compare(job, folder, champion)
        if model.aliases().get(CHAMPION) != champion:  # someone moved it while we measured
            return contest(job, model, version)
    model.tag(version, "factloom.evidence", json.dumps(decision.evidence))
    model.tag(version, "factloom.reason", decision.reason)
    model.tag(version, "factloom.decision", decision.outcome)
    if decision.outcome in ("first", "promoted"):
        model.promote(version, by_hand=False)
    passed_over.record(job.project, model)
    return decision


def _first(job: Job, model: RegisteredModel, version: int) -> Decision:
    advice = f"`factloom models promote {model.name}` makes it champion all the same."
    if passed_over.includes(job.project, model, version):
        return Decision(
            "waiting",
            f"{passed_over.NAME} says that these weights are not the project's champion, which "
            f"this registry lacks. Set MLFLOW_TRACKING_URI to the one that has it. {advice}",
        )
    metric, measured = task_of(job.task).METRIC, read_json(job.project.metrics(job.name))["val"]
    score, trivial = measured[metric], _to_beat(measured)
    if score is None or score > trivial:
        return Decision("first", "There was no champion.")
    return Decision(
        "weak",
        f"Validation {metric} {score:.4f} does not beat the {trivial:.4f} of an answer that reads "
        f"no text. Add data, or train for longer. {advice}",
        {"metric": metric, "challenger": score, "baseline": trivial},
    )


def _to_beat(measured: dict[str, Any]) -> float:
    return max(filter(None, measured["baselines"].values()), default=0)


def _compare(job: Job, champion: Path, champion_version: int) -> Decision:
    challenger = job.project.model(job.name)
    old, new = saved.read_card(champion), saved.read_card(challenger)
    if old["task"] != new["task"]:
        raise InputError(
            f"the registry's {job.name} is a model for {old['task']}. "
            "Give this one another name in params.yaml."
        )
    validation, rule = job.corpus / "val.parquet", job.params.promotion
    first, second, units = task_of(job.task).side_by_side(job, champion)
    difference = paired_bootstrap(
        first, second, len(units), samples=rule.samples, confidence=rule.confidence
    )
    leaked = int(np.isin(units, np.load(champion / saved.TRAINED_ON)).sum())
    old_labels, new_labels = set(old.get("labels", ())), set(new.get("labels", ()))
    evidence: dict[str, Any] = {
        "champion_version": champion_version,
        "metric": new["metric"],
        "champion": difference.first,
        "challenger": difference.second,
        "interval": [difference.low, difference.high],
        "units": len(units),
        "validation_sha256": sha256(validation),
        "rule": rule.model_dump(),
        "seen_by_champion": leaked,
        "labels_added": sorted(new_labels - old_labels),
        "labels_removed": sorted(old_labels - new_labels),
    }
    if leaked:
        warn(
            f"the champion was trained on {leaked:,} of the {len(units):,} bags or articles that "
            "are now held out, which flatters it."
        )
    if old_labels != new_labels:
        warn(
            f"the labels changed: {len(new_labels - old_labels)} added, which the champion misses, "
            f"and {len(old_labels - new_labels)} removed."
        )
    return Decision(*judge(difference, new["metric"], rule), evidence)
