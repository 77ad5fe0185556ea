"""Measuring saved models on a dataset's canonical tables."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from factloom.datasets.readers.events import MAX_SENTENCES
from factloom.datasets.records import Article
from factloom.datasets.splits import promotion_half, selection_half
from factloom.datasets.tables import load_articles
from factloom.events import metrics
from factloom.events.comparison import score_with_baselines, trivial_clusterings
from factloom.events.detector import all_sentences
from factloom.events.pairs import gather, identifying_text
from factloom.events.predictions import Clusters, by_id, write_by_language
from factloom.events.predictor import EventPredictor
from factloom.files import write_json_lines
from factloom.learning.digests import unit_hashes
from factloom.learning.results import Results, Trial
from factloom.learning.runtime import runtime_for
from factloom.project import Prepared
from factloom.settings.events import EventSettings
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
        results.metrics[split] = score_with_baselines(articles, by_id(records)) | _detection(
            predictor, articles
        )
        if split == "val":
            half = selection_half(articles)
            found = _as_deployed(predictor, half, predictor.settings.partly_labelled)
            score = metrics.with_detection(half, found)[0](np.ones(len(half)))
            results.metrics[split]["selection"] = score
        same_event = gather(articles, predictor.vocabulary).same_event
        results.pr_curve = pair_curve(same_event, probabilities)
    return results


def _detection(predictor: EventPredictor, articles: Sequence[Article]) -> dict[str, Any]:
    whole = [article for article in articles if article.others is not None]
    if not whole or predictor.detector is None:
        return {}
    events = _in_whole_articles(predictor, whole)
    found = {(id, n) for id, clusters in events.items() for cluster in clusters for n in cluster}
    truth = {(str(article.id), n) for article in whole for n in article.sentence_no}
    right = len(found & truth)
    ratios = {
        "precision": (right, len(found)),
        "recall": (right, len(truth)),
        "f1": (2 * right, len(found) + len(truth)),
    }
    return {"detection": {name: a / b if b else None for name, (a, b) in ratios.items()}}


def pair_curve(same_event: np.ndarray, probabilities: np.ndarray) -> list[dict[str, float]]:
    """Precision and recall of the sentence pairs, at each true pair down the ranking."""
    ranks = np.flatnonzero(same_event[np.argsort(-probabilities, kind="stable")]) + 1
    found = np.linspace(1, len(ranks), min(_CURVE_POINTS, len(ranks))).round().astype(int)
    return [{"recall": int(n) / len(ranks), "precision": float(n / ranks[n - 1])} for n in found]


def trial(
    model: Path, corpus: Path, settings: EventSettings, prepared: Prepared | None = None
) -> Trial:
    """Score a model on the validation articles that had no say in its training or its choice.

    `settings` are the challenger's, also for the champion, so that both meet the same test.
    """
    gold = promotion_half(load_articles(corpus / "val.parquet"))
    predictor = EventPredictor.load(model, runtime_for(settings.train), prepared)
    partly = settings.partly_labelled
    found = _as_deployed(predictor, predictor.tools.readable(gold), partly)
    score, given, right = metrics.with_detection(gold, found)
    rules = trivial_clusterings(_whole(a) if _tests_detection(a, partly) else a for a in gold)
    is_untested = predictor.detector and not any(_tests_detection(a, partly) for a in gold)
    return Trial(
        score=score,
        baselines=[metrics.with_detection(gold, rule)[0] for rule in rules.values()],
        # A model that translates remembers its training articles in English.
        units=unit_hashes(map(identifying_text, predictor.tools.readable(gold))),
        gold=np.array([len(article.clusters or ()) for article in gold]),
        given=given,
        right=right,
        unmeasured=frozenset({"a detector of event sentences"} if is_untested else ()),
    )


def _tests_detection(article: Article, partly_labelled: bool) -> bool:
    """Whether the article's other sentences are there, and are known to tell of no event."""
    if article.others is None or partly_labelled:
        return False
    return len(article.sentences) + len(article.others) <= MAX_SENTENCES


def _whole(article: Article) -> Article:
    sentences = dict(all_sentences(article))
    return Article(article.id, tuple(sentences), tuple(sentences.values()), None, article.language)


def _in_whole_articles(
    predictor: EventPredictor, articles: Sequence[Article]
) -> dict[str, Clusters]:
    whole = list(map(_whole, articles))
    return by_id(predictor.find_readable(whole, whole, whole=True).records)


def _as_deployed(
    predictor: EventPredictor, articles: Sequence[Article], partly_labelled: bool
) -> dict[str, Clusters]:
    """The model's events, among the sentences that it picks itself where the data can judge that.

    A model with no detector takes every sentence, as it does in plain articles.
    """
    whole = [article for article in articles if _tests_detection(article, partly_labelled)]
    given = [article for article in articles if not _tests_detection(article, partly_labelled)]
    grouped = by_id(predictor.decision.records(given, predictor.score(given)))
    return grouped | _in_whole_articles(predictor, whole)
