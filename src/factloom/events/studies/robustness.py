"""How a model's CoNLL F1 stands up to other orders, names, sizes and wording."""

import random
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from factloom.datasets.records import Article
from factloom.datasets.tables import labelled_split, load_articles
from factloom.events.comparison import trivial_clusterings
from factloom.events.context import names
from factloom.events.metrics import conll_f1
from factloom.events.predictions import Clusters, by_id
from factloom.events.predictor import EventPredictor
from factloom.events.studies.sampling import held_out, sample
from factloom.learning.significance import spread
from factloom.settings.training import StudySettings

_SHUFFLES = 3
_SIZES = ((2, 2), (3, 4), (5, 7), (8, 500))  # event sentences in an article


def robustness(
    model: EventPredictor,
    corpus: Path,
    predicted: Mapping[str, Clusters],
    settings: StudySettings,
    translated: Path | None,
) -> dict[str, Any]:
    """`translated` holds the splits in English, if any model of the dataset asked for that."""
    everything = held_out(corpus)
    originals = sample(everything, settings.sample)
    articles, rng = model.tools.readable(originals), random.Random(0)

    def score(versions: Sequence[Article]) -> float | None:
        return conll_f1(versions, by_id(model.decision.records(versions, model.score(versions))))

    orders = ([shuffled(article, rng) for article in articles] for _ in range(_SHUFFLES))
    pool = sorted({name for a in articles for text in a.sentences for name in names(text)})
    found: dict[str, Any] = {
        "articles": len(articles),
        "conll_f1": conll_f1(articles, predicted),
        "shuffled": spread(map(score, orders)),
        "swapped_names": score([renamed(article, pool, rng) for article in articles]),
        "by_size": _by_size(everything, predicted),
        "translation": None,
    }
    if translated:
        english = {a.id: a for a in load_articles(translated / f"{labelled_split(corpus)}.parquet")}
        if foreign := [a for a in originals if english[a.id].sentences != a.sentences]:
            versions = [english[article.id]._replace(language="en") for article in foreign]
            both = {"original": score(foreign), "translated": score(versions)}
            found["translation"] = {"articles": len(foreign), **both}
    return found


def shuffled(article: Article, rng: random.Random) -> Article:
    """The sentences trade places, and each takes its event along."""
    numbers = article.sentence_no
    moved = dict(zip(numbers, rng.sample(numbers, len(numbers)), strict=True))
    texts = {moved[number]: text for number, text in zip(numbers, article.sentences, strict=True)}
    clusters = tuple(tuple(sorted(map(moved.__getitem__, c))) for c in article.clusters or ())
    return article._replace(sentences=tuple(texts[n] for n in numbers), clusters=clusters)


def renamed(article: Article, pool: Sequence[str], rng: random.Random) -> Article:
    """Each capitalised word becomes one from other articles, the same one throughout."""
    own = sorted({name for text in article.sentences for name in names(text)})
    fresh = [name for name in pool if name not in own]
    swaps = dict(zip(own, rng.sample(fresh, min(len(own), len(fresh))), strict=False))
    texts = (re.sub(r"\w+", lambda word: swaps.get(word[0], word[0]), t) for t in article.sentences)
    return article._replace(sentences=tuple(texts))


def _by_size(
    articles: Sequence[Article], predicted: Mapping[str, Clusters]
) -> list[dict[str, Any]]:
    rows = []
    for low, high in _SIZES:
        if own := [article for article in articles if low <= len(article.sentences) <= high]:
            trivial = max(conll_f1(own, rule) or 0 for rule in trivial_clusterings(own).values())
            scores = {"conll_f1": conll_f1(own, predicted), "best_trivial": trivial}
            rows.append({"sentences": [low, high], "articles": len(own), **scores})
    return rows
