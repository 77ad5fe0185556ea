"""Deciding whether a version becomes champion, on validation data that had no say in its making."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from factloom.console import warn
from factloom.errors import InputError
from factloom.files import sha256
from factloom.job import Job
from factloom.learning import saved
from factloom.learning.results import Trial
from factloom.learning.significance import Difference, Resampled, paired_bootstrap
from factloom.registry.versions import (
    CHALLENGER,
    CHAMPION,
    REJECTED_FILE,
    RegisteredModel,
    saved_folder,
)
from factloom.settings.datasets import DatasetSettings
from factloom.settings.operations import PromotionSettings

FEWEST_ANSWERS = 10  # held-out facts or events; a score on fewer is mostly luck

Outcome = Literal[
    "first", "weak", "promoted", "kept", "waiting", "unchanged", "experiment", "entered"
]

_ANSWER = {"relations": "fact", "events": "event"}
_GIVEN = {"relations": "fact", "events": "sentence"}
_HALF = "the promotion half of the validation data"


class Advice(NamedTuple):
    """What data would help a model."""

    when_few: str
    when_wrong: str


@dataclass(frozen=True)
class PromotionDecision:
    outcome: Outcome
    reason: str
    evidence: dict[str, Any] = field(default_factory=dict)


def decide(job: Job, model: RegisteredModel, version: int) -> PromotionDecision:
    """Decide, record and act. A run that is killed part-way can simply do it again."""
    champion = model.aliases().get(CHAMPION)
    if champion == version:
        return PromotionDecision("unchanged", "These weights are the champion already.")
    if model.was_withdrawn(version):
        reason = "These weights were replaced by hand, so only `models promote` brings them back."
        return PromotionDecision("unchanged", reason)
    model.set_alias(CHALLENGER, version)
    if champion is None:
        decision = _judge_first(job, model, version)
    else:
        with saved_folder(model.location(champion)) as folder:
            decision = _compare(job, folder, champion)
    if model.aliases().get(CHAMPION) != champion:  # someone moved it while we measured
        return decide(job, model, version)
    model.tag(version, "factloom.evidence", json.dumps(decision.evidence))
    model.explain(version, decision.outcome, decision.reason)
    if decision.outcome in ("first", "promoted"):
        model.promote(version, by_hand=False)
    model.record_rejected()
    return decision


def judge(difference: Difference, metric: str, settings: PromotionSettings) -> tuple[Outcome, str]:
    """`difference` has the champion first and the challenger second."""
    if difference.low is None or difference.high is None:
        return "kept", f"The validation data gives no {metric}, so the champion stays."
    measured = (
        f"Validation {metric} (promotion half) {difference.second:.4f} against the champion's "
        f"{difference.first:.4f}; the {settings.confidence:.0%} interval of the gain is "
        f"[{difference.low:+.4f}, {difference.high:+.4f}]"
    )
    if difference.low <= settings.margin:
        return "kept", f"{measured}, not above the margin of {settings.margin:g}."
    if settings.mode == "manual":
        return "waiting", f"{measured}, above the margin. Promotion is set to manual."
    return "promoted", f"{measured}, above the margin of {settings.margin:g}."


def shortcoming(task: str, dataset: DatasetSettings, evidence: dict[str, Any]) -> str | None:
    """Why a first version is not fit to be champion, with the data that would help."""
    advice = _advice(task, dataset)
    if evidence["answers"] < FEWEST_ANSWERS:
        return _too_few(task, dataset, evidence["answers"])
    if evidence["challenger"] <= evidence["baseline"]:
        return (
            "Validation {metric} (promotion half) {challenger:.4f} does not beat the "
            "{baseline:.4f} of an answer that reads no text. ".format_map(evidence)
            + f"{advice.when_few}, or train for longer."
        )
    if not evidence["given"]:
        return (
            f"It finds none of the {_counted(evidence['answers'], _ANSWER[task])} in {_HALF}. "
            f"{advice.when_few}, train for longer, or lower its `threshold`."
        )
    if evidence["precision"] <= 0.5:
        return (
            f"It is mostly wrong: in {_HALF} it gives {_counted(evidence['given'], _GIVEN[task])}, "
            f"with precision {evidence['precision']:.2f}. {advice.when_wrong}, or answer a review "
            "sheet."
        )
    return None


def _advice(task: str, dataset: DatasetSettings) -> Advice:
    if task == "events":
        return Advice(
            "Add articles with their event clusters",
            "Add articles with several events, and their `other_sentences`",
        )
    if dataset.facts:
        return Advice(
            "Add articles that state the facts of your sheet",
            "Add the true facts that your sheet lacks",
        )
    if dataset.teacher:
        return Advice(
            "Add articles that state the teacher's relations",
            "Add articles, check that the teacher's own facts are right",
        )
    return Advice("Add labelled rows", "Add rows of entity pairs that have no relation")


def _too_few(task: str, dataset: DatasetSettings, count: int) -> str:
    more = "Add to the `val` files"  # with those, neither training rows nor `val_share` count
    if not dataset.val:
        more = f"{_advice(task, dataset).when_few}, or raise `val_share`"
    return (
        f"It takes {FEWEST_ANSWERS} {_ANSWER[task]}s to judge a model, and {_HALF} has {count}. "
        f"{more}."
    )


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _dataset(job: Job) -> DatasetSettings:
    return job.section.datasets[job.dataset_name]


def _trial(job: Job, model: Path) -> Trial:
    if job.task == "relations":
        from factloom.relations.evaluation import trial as of_relations

        return of_relations(model, job.corpus, job.model.train)
    from factloom.events.evaluation import trial as of_events

    return of_events(model, job.corpus, job.model, job.prepared)  # type: ignore[arg-type]


def _is_trained_on(trial: Trial, model: Path) -> np.ndarray:
    return np.isin(trial.units, np.load(model / saved.TRAINED_ON))


def _judge_first(job: Job, model: RegisteredModel, version: int) -> PromotionDecision:
    advice = f"`factloom models promote {model.name}` makes it champion all the same."
    if model.was_rejected(version):
        return PromotionDecision(
            "waiting",
            f"{REJECTED_FILE} says that these weights are not the project's champion, which "
            f"this registry lacks. Set MLFLOW_TRACKING_URI to the one that has it. {advice}",
        )
    folder = job.project.model(job.name)
    trial = _trial(job, folder)
    unseen = (~_is_trained_on(trial, folder)).astype(np.intp)  # as a resample
    answers, given = int(unseen @ trial.gold), int(unseen @ trial.given)
    evidence: dict[str, Any] = {
        "metric": saved.read_card(folder)["metric"],
        "challenger": trial.score(unseen) if answers else None,
        "baseline": max(rule(unseen) for rule in trial.baselines) if answers else None,
        "answers": answers,
        "given": given,
        "precision": float(unseen @ trial.right) / given if given else None,
    }
    if fault := shortcoming(job.task, _dataset(job), evidence):
        return PromotionDecision("weak", f"{fault} {advice}", evidence)
    return PromotionDecision("first", "There was no champion.", evidence)


def _compare(job: Job, champion: Path, champion_version: int) -> PromotionDecision:
    challenger, rule = job.project.model(job.name), job.params.promotion
    old_card, new_card = saved.read_card(champion), saved.read_card(challenger)
    if old_card["task"] != new_card["task"]:
        raise InputError(
            f"the registry's {job.name} is a model for {old_card['task']}. "
            "Give this one another name in params.yaml."
        )
    old, new = _trial(job, champion), _trial(job, challenger)
    # Data moves, so either model may have been trained on some of what is now held out.
    seen_by_champion = _is_trained_on(old, champion)
    unseen = np.flatnonzero(~(seen_by_champion | _is_trained_on(new, challenger)))
    old_labels, new_labels = set(old_card.get("labels", ())), set(new_card.get("labels", ()))
    evidence: dict[str, Any] = {
        "champion_version": champion_version,
        "metric": new_card["metric"],
        "units": len(unseen),
        "answers": int(new.gold[unseen].sum()),
        "validation_sha256": sha256(job.corpus / "val.parquet"),
        "rule": rule.model_dump(),
        "seen_by_champion": int(seen_by_champion.sum()),
        "labels_added": sorted(new_labels - old_labels),
        "labels_removed": sorted(old_labels - new_labels),
    }
    if old_labels != new_labels:
        warn(
            f"the labels changed: {len(new_labels - old_labels)} added, which the champion misses, "
            f"and {len(old_labels - new_labels)} removed."
        )
    if evidence["answers"] < FEWEST_ANSWERS:
        reason = f"The champion stays. {_too_few(job.task, _dataset(job), evidence['answers'])}"
        return PromotionDecision("kept", reason, evidence)

    def on_unseen(score: Resampled) -> Resampled:
        return lambda draws: score(np.bincount(unseen.repeat(draws), minlength=len(new.units)))

    scores = on_unseen(old.score), on_unseen(new.score)
    gain = paired_bootstrap(*scores, len(unseen), samples=rule.samples, confidence=rule.confidence)
    evidence |= {"champion": gain.first, "challenger": gain.second}
    evidence["interval"] = [gain.low, gain.high]
    outcome, reason = judge(gain, new_card["metric"], rule)
    if outcome == "promoted" and (lost := old.unmeasured - new.unmeasured):
        outcome = "waiting"
        reason += f" But it lacks {', '.join(lost)}, which this data cannot put a value on."
    return PromotionDecision(outcome, reason, evidence)
