"""The shared task's submission: `submission.json` in a zip, in the order of the test file."""

import json
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from factloom.datasets.records import Article
from factloom.files import replacing_file


def write_submission(path: Path, records: Iterable[Mapping[str, Any]]) -> None:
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
