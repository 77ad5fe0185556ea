"""Measuring saved models on a dataset's canonical tables."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from factloom.datasets.records import Article
from factloom.datasets.tables import load_articles
from factloom.events import metrics
from factloom.events.detector import all_sentences, detect
from factloom.events.measures import measure
from factloom.events.pairs import gather
from factloom.events.predictions import by_id, read_clusters
from factloom.events.predictor import EventPredictor
from factloom.events.submission import write_by_language
from factloom.files import write_json_lines
from factloom.learning.digests import unit_hashes
from factloom.learning.results import Results
from factloom.learning.runtime import runtime_for
from factloom.learning.significance import Resampled
from factloom.project import Prepared
from factloom.settings.training import TrainSettings

_CURVE_POINTS = 200


def evaluate(
    model: Path,
    corpus: Path,
    settings: TrainSettings,
    predictions: Path,
    prepared: Prepared | None = None,
) -> Results:
    predictor = EventPredictor.load(model, runtime_for(settings), prepared)
    results = Results()
    for split in ("val", "test"):
        if not (table := corpus / f"{split}.parquet").exists():
            continue
        articles = predictor.tools.readable(load_articles(table))
        probabilities = predictor.score(articles)
        records = predictor.decision.records(articles, probabilities)
        write_json_lines(predictions / f"{split}.jsonl", records)
        if any(article.clusters is None for article in articles):  # a shared task's test set
            write_by_language(predictions, articles, records)
            continue
        results.metrics[split] = measure(articles, by_id(records)) | _detection(predictor, articles)
        same_event = gather(articles, predictor.vocabulary).same_event
        results.pr_curve = pair_curve(same_event, probabilities)
    return results


def _detection(predictor: EventPredictor, articles: Sequence[Article]) -> dict[str, Any]:
    whole = [(a, all_sentences(a)) for a in articles if a.others is not None]
    if not whole or predictor.detector is None or predictor.embedder is None:
        return {}
    texts = [[text for _, text in sentences] for _, sentences in whole]
    found = np.concatenate(detect(texts, predictor.detector, predictor.embedder))
    truth = np.array([n in a.sentence_no for a, sentences in whole for n, _ in sentences])
    right = int((found & truth).sum())
    precision = right / int(found.sum()) if found.any() else None
    recall, f1 = right / int(truth.sum()), 2 * right / int(found.sum() + truth.sum())
    return {"detection": {"precision": precision, "recall": recall, "f1": f1}}


def pair_curve(same_event: np.ndarray, probabilities: np.ndarray) -> list[dict[str, float]]:
    """Precision and recall of the sentence pairs, at each true pair down the ranking."""
    ranks = np.flatnonzero(same_event[np.argsort(-probabilities, kind="stable")]) + 1
    found = np.linspace(1, len(ranks), min(_CURVE_POINTS, len(ranks))).round().astype(int)
    return [{"recall": int(n) / len(ranks), "precision": float(n / ranks[n - 1])} for n in found]


def side_by_side(
    champion: Path,
    predicted: Path,
    table: Path,
    settings: TrainSettings,
    prepared: Prepared | None = None,
) -> tuple[Resampled, Resampled, np.ndarray]:
    """The CoNLL F1 of a model and of a prediction file, by resample, and the articles' hashes."""
    gold = list(load_articles(table))
    old = by_id(EventPredictor.load(champion, runtime_for(settings), prepared).group(gold))
    new = read_clusters(predicted)
    hashes = unit_hashes(article.sentences for article in gold)
    return metrics.resampled_conll(gold, old), metrics.resampled_conll(gold, new), hashes
