"""The files of predicted clusters: JSON Lines, a CASE submission, and a sheet for review."""

import json
import zipfile
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

from factloom.console import note
from factloom.datasets.readers.events import as_row
from factloom.datasets.records import Article
from factloom.datasets.reviews import LONGEST_CELL, packed
from factloom.files import replacing_file
from factloom.io import fields
from factloom.io.json_records import json_records
from factloom.io.rows import BadRow, parse_rows
from factloom.io.sheets import write_csv
from factloom.learning.calibration import least_certain

Clusters = Sequence[Sequence[int]]  # of sentence numbers

_FORM = 'A line looks like {"id": 7, "pred_clusters": [[1, 4], [2]]}.'


def by_id(records: Iterable[Mapping[str, Any]]) -> dict[str, Clusters]:
    """A predictor's records, as the metrics take them."""
    return {str(record["id"]): record["pred_clusters"] for record in records}


def sentences_of(article: Article, clusters: Clusters) -> list[dict[str, Any]]:
    """Each sentence with its event, counted from 1; None for one that is in no event."""
    events = {number: n for n, cluster in enumerate(clusters, start=1) for number in cluster}
    return [
        {"sentence_no": number, "event": events.get(number), "text": text}
        for number, text in zip(article.sentence_no, article.sentences, strict=True)
    ]


def read_clusters(path: Path) -> dict[str, Clusters]:
    """Read a prediction file into each article's clusters, keyed by its id as text."""
    first_line: dict[str, int] = {}

    def parse(record: Any, line: int) -> list[tuple[str, Clusters]]:
        row = fields.mapping(record, "the row")
        article = str(fields.identifier(fields.required(row, "id", _FORM), '"id"'))
        clusters = _clusters(fields.required(row, "pred_clusters", _FORM))
        if article in first_line:
            raise BadRow(
                f"article {article!r} was already predicted on line {first_line[article]}. "
                "Give each article one line that holds all its clusters."
            )
        first_line[article] = line
        return [(article, clusters)]

    return dict(parse_rows(json_records(path), parse, path))


def _clusters(value: Any) -> Clusters:
    clusters = [
        [fields.integer(each, "a sentence number") for each in fields.sequence(found, "a cluster")]
        for found in fields.sequence(value, '"pred_clusters"')
    ]
    if not all(clusters):
        raise BadRow("a cluster is empty. Leave it out.")
    for number, count in Counter(number for cluster in clusters for number in cluster).items():
        if count > 1:
            raise BadRow(f"sentence {number} is listed {count} times. Put it in one cluster, once.")
    return clusters


def write_submission(path: Path, records: Iterable[Mapping[str, Any]]) -> None:
    """The shared task's `submission.json` in a zip, in the order of the test file."""
    lines = (json.dumps({key: r[key] for key in ("id", "pred_clusters")}) + "\n" for r in records)
    with replacing_file(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        # With no date, so that the same predictions give the same bytes.
        archive.writestr(zipfile.ZipInfo("submission.json"), "".join(lines))


def write_by_language(
    folder: Path, articles: Sequence[Article], records: Sequence[Mapping[str, Any]]
) -> None:
    """One zip a language. An id that the table had to prefix with its language is restored."""
    ids = {str(article.id): article.id for article in articles}
    for language in {article.language for article in articles}:
        own = (
            {**record, "id": ids.get(str(article.id).removeprefix(f"{language}-"), article.id)}
            for article, record in zip(articles, records, strict=True)
            if article.language == language
        )
        code = "".join(filter(str.isalnum, language))
        write_submission(folder / f"submission{'-' * bool(code)}{code}.zip", own)


def write_review(
    path: Path, articles: Sequence[Article], scores: np.ndarray, threshold: float, size: int
) -> None:
    """Write the sentence pairs that the model is least sure of, for a person to answer."""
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
