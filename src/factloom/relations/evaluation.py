"""Measuring saved models on a dataset's canonical tables."""

from pathlib import Path

from factloom.datasets.splits import promotion_half, selection_half
from factloom.datasets.tables import load_examples
from factloom.learning.digests import unit_hashes
from factloom.learning.results import Results, Trial
from factloom.learning.runtime import runtime_for
from factloom.relations import metrics
from factloom.relations.metrics import frequency_baseline
from factloom.relations.predictions import Scores, to_records, write_predictions
from factloom.relations.predictor import RelationPredictor
from factloom.settings.training import TrainSettings


def evaluate(model: Path, corpus: Path, settings: TrainSettings, predictions: Path) -> Results:
    predictor = RelationPredictor.load(model, runtime_for(settings))
    train = metrics.gold_facts(load_examples(corpus / "train.parquet"))
    results = Results()
    for split in ("val", "test"):
        if not (table := corpus / f"{split}.parquet").exists():
            continue
        scores = predictor.score(load_examples(table))
        write_predictions(
            predictions / f"{split}.jsonl", to_records(scores), predictor.settings.threshold
        )
        gold = metrics.gold_facts(load_examples(table))
        baseline = metrics.score(gold, frequency_baseline(train, gold))["auc"]
        measured = metrics.score(gold, scores, predictor.settings.threshold)
        results.metrics[split] = {**measured, "baselines": {"frequency": baseline}}
        if split == "val":
            half = metrics.gold_facts(selection_half(load_examples(table)))
            results.metrics[split]["selection"] = metrics.score(half, scores.of(half))["auc"]
        results.pr_curve = metrics.pr_curve(gold, scores)
    return results


def trial(model: Path, corpus: Path, settings: TrainSettings) -> Trial:
    """Score a model on the validation bags that had no say in its training or its choice."""
    rows = promotion_half(load_examples(corpus / "val.parquet"))
    gold = metrics.gold_facts(rows)
    train = metrics.gold_facts(load_examples(corpus / "train.parquet"))
    predictor = RelationPredictor.load(model, runtime_for(settings))
    scores = predictor.score(rows)
    # A relation that has left the data would count against an older model as false positives.
    present = set().union(*train.values(), *gold.values())
    kept = [column for column, name in enumerate(scores.relations) if name in present]
    scores = Scores(scores.pairs, [scores.relations[c] for c in kept], scores.values[:, kept])
    truth, (accepted,) = metrics.decisions(gold, [scores], [predictor.settings.threshold])
    return Trial(
        score=metrics.resampled_auc(gold, scores),
        baselines=[metrics.resampled_auc(gold, frequency_baseline(train, gold))],
        units=unit_hashes(sorted(gold)),
        gold=truth.sum(axis=1),
        given=accepted.sum(axis=1),
        right=(accepted & truth).sum(axis=1),
    )
