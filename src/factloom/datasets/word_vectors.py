"""Word vectors in GloVe's text format, from the catalog or a file."""

import os
import shutil
import zipfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from factloom.console import note
from factloom.errors import InputError, nearest
from factloom.files import replacing_file, sha256, text_lines
from factloom.project import MIRROR_VARIABLE, user_cache


class _Entry(NamedTuple):
    file: str
    url: str  # of the file, or of a zip that holds it
    sha256: str | None = None


# GloVe 6B (Pennington, Socher and Manning 2014; PDDL), and 8,453 of its words.
CATALOG = {
    "glove": _Entry("glove.6B.50d.txt", "https://nlp.stanford.edu/data/glove.6B.zip"),
    "glove_small": _Entry(
        "glove.6B.50d-relativized.txt",
        "https://raw.githubusercontent.com/bernovie/political-polarization"
        "/38a61f2d21b327c7a7d23b0b3745eecc186a7c90/data/glove.6B.50d-relativized.txt",
        "a23ec4752dc4f254ae1487950c532a2db95baafe88c5d311806653eea11cb9c1",
    ),
}


class WordVectors(NamedTuple):
    rows: dict[str, int]
    table: np.ndarray  # (words, width)


def locate(name: str) -> Path:
    """The file behind a setting, downloaded first if the catalog has it and this machine not."""
    if name not in CATALOG:
        if not Path(name).is_file():
            raise InputError(
                f"the word vectors {name!r} are neither a file nor in the catalog. "
                + nearest(name, CATALOG)
            )
        return Path(name)
    entry = CATALOG[name]
    if mirror := os.environ.get(MIRROR_VARIABLE):
        path = Path(mirror).expanduser() / "glove" / entry.file
        if not path.is_file() or entry.sha256 not in (None, sha256(path)):
            raise InputError(
                f"{MIRROR_VARIABLE} is set, and {path} is absent or altered. It is at {entry.url}"
            )
        return path
    if not (path := user_cache() / "glove" / entry.file).exists():
        _download(entry, path)
    return path


def _download(entry: _Entry, path: Path) -> None:
    from factloom.datasets.catalog.download import download

    note("Downloading GloVe, by Pennington, Socher and Manning 2014. Licence: PDDL.")
    download(entry.url, fetched := path.with_name(entry.url.rsplit("/")[-1]), entry.sha256)
    if fetched != path:
        with (
            zipfile.ZipFile(fetched) as archive,
            replacing_file(path) as scratch,
            scratch.open("wb") as target,
        ):
            shutil.copyfileobj(archive.open(entry.file), target)
        fetched.unlink()


def read_vectors(path: Path) -> WordVectors:
    """A word and its numbers on each line. word2vec's first line of two sizes is passed over."""
    rows: dict[str, int] = {}
    vectors: list[np.ndarray] = []
    for number, line in text_lines(path):
        # Not split(), since a word may be a no-break space.
        parts = [part for part in line.replace("\t", " ").split(" ") if part]
        if not parts or (not vectors and len(parts) == 2 and "".join(parts).isdecimal()):
            continue
        width = len(vectors[0]) if vectors else len(parts) - 1
        try:
            vector = np.array(parts[-width:], dtype=np.float32)
            if not 0 < width < len(parts) or not np.isfinite(vector).all():
                raise ValueError
        except ValueError:
            raise InputError(
                f"{path} line {number}: expected a word and {width or 'its'} numbers, with "
                "spaces between them."
            ) from None
        if rows.setdefault(" ".join(parts[:-width]), len(vectors)) == len(vectors):
            vectors.append(vector)
    if not vectors:
        raise InputError(f"{path} has no word vectors. Give a word and its numbers on each line.")
    return WordVectors(rows, np.stack(vectors))
