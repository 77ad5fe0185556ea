"""How well the store joins stories and events. Thresholds are chosen on train and val."""

import argparse
import random
import tempfile
from collections import defaultdict
from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import Any

import sqlalchemy as sql
from sklearn.cluster import AgglomerativeClustering
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics.pairwise import cosine_distances

from benchmarks import news
from benchmarks.measuring import print_header, print_row
from factloom.datasets.records import Article
from factloom.events import metrics
from factloom.registry.loading import load_predictor
from factloom.store import events, stories, tables
from factloom.store.adding import BATCH, Addition
from factloom.store.database import Store, chunks
from factloom.store.findings import Findings
from factloom.text.document import Document, Event, Sentence

TFIDF_THRESHOLD = 0.05  # the baseline's best on train, and on val

Groups = dict[str, list[list[int]]]  # of each article's event sentences


def scores(gold: Sequence[Hashable], predicted: Sequence[Hashable]) -> dict[str, Any]:
    def clusters(labels: Sequence[Hashable]) -> Any:
        members = defaultdict(list)
        for number, label in enumerate(labels):
            members[label].append(number)
        return tuple(map(tuple, members.values()))

    whole = Article("all", tuple(range(len(gold))), ("",) * len(gold), clusters(gold))
    return metrics.score([whole], {"all": clusters(predicted)})


def grouped(articles: Sequence[news.Labelled], model: str | None) -> Groups:
    """The labelled event sentences as the model groups them, or else each by itself."""
    groups = {article.id: [[number] for number in article.events] for article in articles}
    if model:
        rows = [
            {
                "id": a.id,
                "sentence_no": [*a.events],
                "sentences": [a.sentences[n] for n in a.events],
            }
            for a in articles
            if a.events
        ]
        predicted = load_predictor(model, task="events").predict(rows)
        groups |= {record["id"]: record["pred_clusters"] for record in predicted}
    return groups


def stored(articles: Sequence[news.Labelled], groups: Groups) -> tuple[Any, Any]:
    """The story of each article and the event of each sentence, added in shuffled batches."""

    def filled(article: news.Labelled) -> Document:
        """A sentence starts at its number, by which it is known again."""
        index = {number: n for n, number in enumerate(article.sentences)}
        sentences = [Sentence(number, number, text) for number, text in article.sentences.items()]
        found = [Event(tuple(index[n] for n in group)) for group in groups.get(article.id, [])]
        return Document(
            article.id, article.text, "en", date=article.date, sentences=sentences, events=found
        )

    with tempfile.TemporaryDirectory() as folder, Store(f"{folder}/s.db", create=True) as store:
        for batch in chunks(random.Random(0).sample(articles, len(articles)), BATCH):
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


def measure(ecb: list[news.Labelled], gvc: list[news.Labelled], groups: Groups) -> list[str]:
    (story, event), (incident, _) = stored(ecb, groups), stored(gvc, {})
    row = [
        scores([a.story for a in articles], [found[a.id] for a in articles])["b3_f1"]
        for articles, found in ((gvc, incident), (ecb, story))
    ]
    told = [(article, number) for article in ecb for number in article.events]
    gold, one_a_story = [a.events[n] for a, n in told], [story[a.id] for a, _ in told]
    systems = [event[a.id, n] for a, n in told], one_a_story, range(len(told))
    tfidf = by_tfidf([a.sentences[n] for a, n in told], one_a_story)
    row += [scores(gold, predicted)["conll_f1"] for predicted in (*systems, tfidf)]
    return [f"{value:.3f}" for value in row]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mirror", type=Path, help="a folder with ecbplus and gvc")
    parser.add_argument("--split", choices=["train", "val", "test"], default="val")
    parser.add_argument("--model", help="groups the event sentences within each article first")
    parser.add_argument("--stories", type=float, nargs="+", default=[stories.THRESHOLD])
    parser.add_argument("--events", type=float, nargs="+", default=[events.THRESHOLD])
    given = parser.parse_args()
    is_test = given.split == "test"
    ecb = [article for article in news.ecb(given.mirror / news.ECB) if article.split == given.split]
    gvc = [a for a in news.gvc(given.mirror / news.GVC) if (a.split == "test") == is_test]
    groups = grouped(ecb, given.model)
    systems = ("Events, CoNLL", "One a story", "No links", "TF-IDF")
    print_header("Story threshold", "Event threshold", "GVC, B³", "ECB+, B³", *systems)
    for stories.THRESHOLD in given.stories:
        for events.THRESHOLD in given.events:
            print_row(stories.THRESHOLD, events.THRESHOLD, *measure(ecb, gvc, groups))


if __name__ == "__main__":
    main()
