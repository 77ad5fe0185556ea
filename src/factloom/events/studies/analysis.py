"""What each group of features adds, and the articles that a model gets most wrong."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from factloom.datasets.records import Article
from factloom.events.clustering import linked
from factloom.events.metrics import conll_f1
from factloom.events.predictions import Clusters, by_id, sentences_of
from factloom.events.predictor import EventPredictor
from factloom.events.studies.sampling import held_out, sample
from factloom.settings.training import StudySettings

_ARTICLES, _WORST, _LONGEST_SHOWN = 1000, 5, 12


def analyse(
    model: EventPredictor, corpus: Path, predicted: Mapping[str, Clusters], settings: StudySettings
) -> dict[str, Any]:
    everything = held_out(corpus)
    articles = model.tools.readable(sample(everything, settings.sample or _ARTICLES))
    groups = ["pos"] * model.settings.pos
    groups += [group for features in model.features.values() for group in features.groups]

    def without(group: str) -> float | None:
        scores = model.score(articles, [group])
        return conll_f1(articles, by_id(model.decision.records(articles, scores)))

    def wrong_pairs(article: Article) -> int:
        sides = (article.clusters or (), predicted[str(article.id)])
        gold, ours = (linked(article.sentence_no, clusters) for clusters in sides)
        return sum(a != b for a, b in zip(gold, ours, strict=True))

    shown = [a for a in everything if len(a.sentences) <= _LONGEST_SHOWN and wrong_pairs(a)]
    head = sum(p.numel() for p in model.network.head.parameters()) if model.network else 0
    return {
        "decision": model.decision._asdict(),
        "parameters": {"head": head + (len(model.linear.weights) + 1 if model.linear else 0)},
        "conll_f1": conll_f1(articles, predicted),
        "without": {group: without(group) for group in dict.fromkeys(groups)},
        "worst": [
            {
                "id": article.id,
                "wrong_pairs": wrong_pairs(article),
                "gold": sentences_of(article, article.clusters or ()),
                "predicted": sentences_of(article, predicted[str(article.id)]),
            }
            for article in sorted(shown, key=wrong_pairs, reverse=True)[:_WORST]
        ],
    }
