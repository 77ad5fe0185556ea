"""The sentence pairs that a model is least sure of, as a sheet for a person to answer."""

from collections.abc import Sequence
from itertools import combinations
from pathlib import Path

import numpy as np

from factloom.console import note
from factloom.datasets.readers.events import as_row
from factloom.datasets.records import Article
from factloom.datasets.reviews import LONGEST_CELL, packed
from factloom.io.sheets import write_csv
from factloom.learning.uncertainty import least_certain


def write_review(
    path: Path, articles: Sequence[Article], scores: np.ndarray, threshold: float, size: int
) -> None:
    pairs = [(a, places) for a in articles for places in combinations(range(len(a.sentences)), 2)]
    rows = []
    for chosen in least_certain(scores, threshold, size):
        article, places = pairs[chosen]
        numbers = tuple(article.sentence_no[place] for place in places)
        texts = tuple(article.sentences[place] for place in places)
        whole = article._replace(clusters=None, others=None)
        data = packed({"article": as_row(whole), "pair": numbers})
        if len(data) > LONGEST_CELL:
            alone = whole._replace(sentence_no=numbers, sentences=texts)
            data = packed({"article": as_row(alone), "pair": numbers})
        rows.append((article.id, *texts, "", f"{scores[chosen]:.4f}", data))
    write_csv(path, ("article", "first", "second", "same_event", "score", "data"), rows)
    note(f"{path} asks about {len(rows):,} pairs. Write yes or no under `same_event`.")
