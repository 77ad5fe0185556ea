"""MEANTIME (Minard et al. 2016) in English and Spanish, as clusters of sentences."""

import csv
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from factloom.datasets.catalog.derived import from_chains, join_tokens
from factloom.datasets.records import Article
from factloom.errors import InputError
from factloom.settings.datasets import Split

_SPLITS: tuple[Split, ...] = ("train", "val", "test")
_DOCUMENT = re.compile(r"/(english|spanish)(\d+)$")
_LANGUAGES = {"english": ("en", 10_000_000), "spanish": ("es", 20_000_000)}  # code, first id
_EVENT_CHAIN = re.compile(r"\(((?:OTH|SPE)[^()|\s]*)")
_LABELLED_SENTENCES = 6  # Later ones have only the mentions of a few chosen entities.


def derive(folder: Path) -> Iterator[tuple[Split, Article]]:
    for split in _SPLITS:
        name = f"{split}/conll.csv"
        try:
            yield from ((split, article) for article in _articles(folder / name))
        except (csv.Error, KeyError, ValueError) as error:
            raise InputError(
                f"{name} is not MEANTIME's token table, or is damaged ({error}). Get a fresh copy."
            ) from None


def _articles(path: Path) -> Iterator[Article]:
    documents: dict[tuple[str, str], list[dict[str, str]]] = defaultdict(list)
    with path.open(encoding="utf-8", newline="") as stream:
        for row in csv.DictReader(stream, restval=""):
            match = _DOCUMENT.search(row["topic/subtopic_name/doc"])
            if match and int(row["sent_id"]) < _LABELLED_SENTENCES:
                documents[match[1], match[2]].append(row)
    for (language, story), rows in sorted(documents.items()):
        tokens, chains = defaultdict(list), defaultdict(set)
        for row in rows:
            tokens[sentence := int(row["sent_id"])].append(row["token"])
            for chain in _EVENT_CHAIN.findall(row["reference"]):
                chains[chain].add(sentence)
        texts = {number: join_tokens(words) for number, words in tokens.items()}
        code, first_id = _LANGUAGES[language]
        # A story's translation shares its group, so that no fold holds just one of the two.
        if article := from_chains(first_id + int(story), texts, chains, code, story):
            yield article
