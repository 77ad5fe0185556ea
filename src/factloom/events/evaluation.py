"""Measuring saved models on a dataset's canonical tables."""

from collections.abc import Iterable, Sequence
from itertools import compress, repeat
from pathlib import Path
from typing import Any

import numpy as np

from factloom.datasets.readers.events import MAX_SENTENCES
from factloom.datasets.records import Article
from factloom.datasets.splits import promotion_half, selection_half
from factloom.datasets.tables import load_articles
from factloom.events import metrics
from factloom.events.comparison import score_with_baselines, trivial_clusterings
from factloom.events.detector import all_sentences, detect
from factloom.events.pairs import gather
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
        units=unit_hashes(article.sentences for article in predictor.tools.readable(gold)),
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


def _whole(article: Article, kept: Iterable[bool] = repeat(True)) -> Article:
    sentences = dict(compress(all_sentences(article), kept))
    return Article(article.id, tuple(sentences), tuple(sentences.values()), None, article.language)


def _as_deployed(
    predictor: EventPredictor, articles: Sequence[Article], partly_labelled: bool
) -> dict[str, Clusters]:
    """The model's events, among the sentences that it picks itself where the data can judge that.

    A model with no detector takes every sentence, as it does in plain articles.
    """
    whole = [article for article in articles if _tests_detection(article, partly_labelled)]
    read = [article for article in articles if not _tests_detection(article, partly_labelled)]
    if whole and predictor.detector and predictor.embedder:
        texts = [[text for _, text in all_sentences(article)] for article in whole]
        found = detect(texts, predictor.detector, predictor.embedder)
        read += [_whole(a, kept) for a, kept in zip(whole, found, strict=True) if kept.any()]
    else:
        read += map(_whole, whole)
    clusters = by_id(predictor.decision.records(read, predictor.score(read)))
    return {str(article.id): clusters.get(str(article.id), []) for article in articles}
