"""How well the store joins stories and events. Thresholds are chosen on train and val."""

import argparse
import random
import tempfile
from collections import defaultdict
from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import sqlalchemy as sql
from sklearn.cluster import AgglomerativeClustering
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics.pairwise import cosine_distances

from benchmarks import news
from benchmarks.measuring import print_header, print_row
from factloom.datasets.records import Article
from factloom.events import metrics
from factloom.registry.loading import load_model
from factloom.store import tables
from factloom.store.adding import BATCH, Addition
from factloom.store.database import Store, chunks
from factloom.store.findings import Findings
from factloom.text.document import Document, Event, Sentence

TFIDF_THRESHOLD = 0.05  # the baseline's best on train, and on val

Groups = dict[str, list[Event]]  # by article


def scores(gold: Sequence[Hashable], predicted: Sequence[Hashable]) -> dict[str, Any]:
    def clusters(labels: Sequence[Hashable]) -> Any:
        members = defaultdict(list)
        for number, label in enumerate(labels):
            members[label].append(number)
        return tuple(map(tuple, members.values()))

    whole = Article("all", tuple(range(len(gold))), ("",) * len(gold), clusters(gold))
    return metrics.score([whole], {"all": clusters(predicted)})


def grouped(articles: Sequence[news.Labelled], predictor: Any) -> Groups:
    """The labelled event sentences as the model groups them. An `Event` holds their numbers."""
    given = [
        Article(a.id, tuple(a.events), tuple(a.sentences[n] for n in a.events))
        for a in articles
        if a.events
    ]
    grouping = predictor.find(given, whole=False)
    return {
        record["id"]: list(map(Event, record["pred_clusters"], vectors))
        for record, vectors in zip(grouping.records, grouping.vectors, strict=True)
    }


def stored(articles: Sequence[news.Labelled], groups: Groups, seed: int) -> tuple[Any, Any]:
    """The story of each article and the event of each sentence, added in shuffled batches."""

    def filled(article: news.Labelled) -> Document:
        """A sentence starts at its number, by which it is known again."""
        index = {number: n for n, number in enumerate(article.sentences)}
        sentences = [Sentence(number, number, text) for number, text in article.sentences.items()]
        found = [
            Event(tuple(index[n] for n in numbers), vector)
            for numbers, vector in groups.get(article.id, [])
        ]
        return Document(
            article.id, article.text, "en", date=article.date, sentences=sentences, events=found
        )

    with tempfile.TemporaryDirectory() as folder, Store(f"{folder}/s.db", create=True) as store:
        for batch in chunks(random.Random(seed).sample(articles, len(articles)), BATCH):
            Addition(store).write(Findings(list(map(filled, batch)), [], {}, set()))
        with store.reading() as db:
            story: dict[str, int] = dict(
                db.execute(sql.select(*tables.articles.c["name", "story"])).all()
            )
            told = sql.select(tables.articles.c.name, *tables.sentences.c["start", "event"])
            rows = db.execute(told.join(tables.sentences))
            return story, {(name, number): event for name, number, event in rows}


def by_tfidf(texts: list[str], story: list[int]) -> list[Hashable]:
    """Average linkage within each story, with all its sentences at hand."""
    vectors = TfidfVectorizer(sublinear_tf=True, stop_words="english").fit_transform(texts)
    linkage = AgglomerativeClustering(
        None, metric="precomputed", linkage="average", distance_threshold=1 - TFIDF_THRESHOLD
    )
    labels: dict[int, Hashable] = {}
    for own in set(story):
        rows = [n for n, each in enumerate(story) if each == own]
        found = linkage.fit_predict(cosine_distances(vectors[rows])) if rows[1:] else [0]
        labels |= {row: (own, label) for row, label in zip(rows, found, strict=True)}
    return [labels[n] for n in range(len(texts))]


def measure(articles: list[news.Labelled], groups: Groups, seed: int) -> list[float]:
    story, event = stored(articles, groups, seed)
    words_alone = {name: [Event(each.sentences) for each in own] for name, own in groups.items()}
    _, by_words = stored(articles, words_alone, seed)
    told = [(article, number) for article in articles for number in article.events]
    gold, one_a_story = [a.events[n] for a, n in told], [story[a.id] for a, _ in told]
    systems = (
        *([found[a.id, n] for a, n in told] for found in (event, by_words)),
        by_tfidf([a.sentences[n] for a, n in told], one_a_story),
        one_a_story,
    )
    stories = scores([a.story for a in articles], [story[a.id] for a in articles])["b3_f1"]
    return [stories, *(scores(gold, predicted)["conll_f1"] for predicted in systems)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mirror", type=Path, help="a folder with ecbplus and gvc")
    parser.add_argument("--split", choices=["train", "val", "test"], default="val")
    parser.add_argument("--model", default="starter", help="groups each article's event sentences")
    parser.add_argument("--orders", type=int, default=5, help="in which the articles are added")
    given = parser.parse_args()
    is_test = given.split == "test"
    corpora = {
        "ECB+": [a for a in news.ecb(given.mirror / news.ECB) if a.split == given.split],
        "GVC": [a for a in news.gvc(given.mirror / news.GVC) if (a.split == "test") == is_test],
    }
    predictor = load_model(given.model, task="events").variant_for("en").predictor
    systems = "Events, CoNLL F1", "Without event vectors", "TF-IDF", "One event a story"
    print_header("Articles", "Stories, B³", *systems)
    for name, articles in corpora.items():
        groups = grouped(articles, predictor)
        runs = zip(*(measure(articles, groups, seed) for seed in range(given.orders)), strict=True)
        cells = (f"{np.mean(each):.3f} ± {np.std(each):.3f}" for each in runs)
        print_row(f"{name}, {len(articles)}", *cells)


if __name__ == "__main__":
    main()
