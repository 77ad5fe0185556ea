"""Setting a version against the champion, on the validation data as it is now."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from factloom.console import warn
from factloom.errors import InputError
from factloom.files import sha256
from factloom.job import Job
from factloom.learning import saved
from factloom.learning.significance import paired_bootstrap
from factloom.registry.promotion import Decision, judge
from factloom.registry.versions import CHALLENGER, CHAMPION, RegisteredModel, saved_folder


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
        decision = Decision("first", "There was no champion.")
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
    return decision


def _compare(job: Job, champion: Path, champion_version: int) -> Decision:
    challenger = job.project.model(job.name)
    old, new = saved.read_card(champion), saved.read_card(challenger)
    if old["task"] != new["task"]:
        raise InputError(
            f"the registry's {job.name} is a model for {old['task']}. "
            "Give this one another name in params.yaml."
        )
    validation, rule = job.corpus / "val.parquet", job.params.promotion
    rivals = champion, challenger, validation, job.model.train
    if job.task == "relations":
        from factloom.relations import evaluation as of_bags

        first, second, units = of_bags.side_by_side(*rivals)
    else:
        from factloom.events import evaluation as of_articles

        first, second, units = of_articles.side_by_side(*rivals, job.prepared)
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
