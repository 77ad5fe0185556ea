"""Measuring saved models on a dataset's canonical tables."""

from pathlib import Path

import numpy as np

from factloom.datasets.tables import load_mentions
from factloom.learning.digests import unit_hashes
from factloom.learning.results import Results
from factloom.learning.runtime import runtime_for
from factloom.learning.significance import Resampled
from factloom.relations import metrics
from factloom.relations.baselines import frequency_baseline
from factloom.relations.predictions import Scores, read_scores, to_records, write_predictions
from factloom.relations.predictor import RelationPredictor
from factloom.settings.training import TrainSettings


def evaluate(model: Path, corpus: Path, settings: TrainSettings, predictions: Path) -> Results:
    predictor = RelationPredictor.load(model, runtime_for(settings))
    train = metrics.gold_facts(load_mentions(corpus / "train.parquet"))
    results = Results()
    for split in ("val", "test"):
        if not (table := corpus / f"{split}.parquet").exists():
            continue
        scores = predictor.score(load_mentions(table))
        write_predictions(
            predictions / f"{split}.jsonl", to_records(scores), predictor.settings.threshold
        )
        gold = metrics.gold_facts(load_mentions(table))
        baseline = metrics.score(gold, frequency_baseline(train, gold))["auc"]
        measured = metrics.score(gold, scores, predictor.settings.threshold)
        results.metrics[split] = {**measured, "baselines": {"frequency": baseline}}
        results.pr_curve = metrics.pr_curve(gold, scores)
    return results


def side_by_side(
    champion: Path, predicted: Path, table: Path, settings: TrainSettings
) -> tuple[Resampled, Resampled, np.ndarray]:
    """The AUC of a model and of a prediction file, by resample of the bags, and their hashes."""
    gold = metrics.gold_facts(load_mentions(table))
    old = RelationPredictor.load(champion, runtime_for(settings)).score(load_mentions(table))
    new = read_scores(predicted)
    # A relation that has left the data would count against the first model as false positives.
    present = set(new.relations).union(*gold.values())
    kept = [column for column, name in enumerate(old.relations) if name in present]
    old = Scores(old.pairs, [old.relations[column] for column in kept], old.values[:, kept])
    return metrics.resampled_auc(gold, old), metrics.resampled_auc(gold, new), unit_hashes(gold)
