"""The public files that sources.tsv lists, from the data mirror or else downloaded once."""

import csv
import os
from pathlib import Path

from factloom.datasets.catalog.download import download

_HERE = Path(__file__).parent


def fetched(name: str) -> Path:
    mirror = os.environ.get("FACTLOOM_DATA_MIRROR")
    if mirror and (Path(mirror) / name).is_file():
        return Path(mirror) / name
    if not (path := _HERE / "downloads" / name).is_file():
        with (_HERE / "sources.tsv").open(encoding="utf-8") as stream:
            source = next(row for row in csv.reader(stream, delimiter="\t") if row[0] == name)
        download(source[1], path, source[2] or None)
    return path
