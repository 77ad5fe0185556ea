"""ECB+ and MEANTIME, whose event chains over mentions become clusters of sentences."""

import csv
import re
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from factloom.datasets.readers.events import as_row
from factloom.datasets.records import Article
from factloom.errors import InputError
from factloom.settings.datasets import Split

# Each undoes one habit of the corpora's tokenisers. They apply in this order.
_JOINS = [
    (r"``|''", '"'),
    (r" ([.,;:!?%)\]”])(?= |$)", r"\1"),
    (r" \.\.\.", "..."),
    (r"([(\[“‘¿¡]) ", r"\1"),
    (r"\$ (?=\d)", "$"),
    (r"(?<=\w) (['’]) ?(s|t|re|ve|ll|d|m)\b", r"\1\2"),
    (r"(?<=\w) n't\b", "n't"),
    (r"(?<=s) (['’])(?= |\])", r"\1"),
    (r"\. (?=com\b)", "."),
    (r"(?<=\b[A-Za-z]\.) (?=[A-Za-z]\.)", ""),
    (r"(?<=\d)([.:]) (?=\d)", r"\1"),
    (r"(?<=\d), (?=\d{3}\b)", ","),
    (r'" ?([^"]*?) ?"', r'"\1"'),
    (r'^" | "$', '"'),
    (r"(?<!\S)' ([^' ][^']*?) ?'(?!\w)", r"'\1'"),
]

_ECBPLUS_FILE = re.compile(r"(?:^|/)(\d+)_(\d+)ecb(plus)?\.xml$")
# The customary split of ECB+'s topics.
_VAL_TOPICS = frozenset({2, 5, 12, 18, 21, 23, 34, 35})
_FIRST_TEST_TOPIC = 36

_SPLITS: tuple[Split, ...] = ("train", "val", "test")
_MEANTIME_DOCUMENT = re.compile(r"/(english|spanish)(\d+)$")
_LANGUAGES = {"english": ("en", 10_000_000), "spanish": ("es", 20_000_000)}  # code, first id
_EVENT_CHAIN = re.compile(r"\(((?:OTH|SPE)[^()|\s]*)")
_LABELLED_SENTENCES = 6  # Later ones have only the mentions of a few chosen entities.


def join_tokens(tokens: Iterable[str]) -> str:
    """Running text, without the spaces that a tokeniser puts around punctuation."""
    text = " ".join(" ".join(tokens).split())
    for pattern, replacement in _JOINS:
        text = re.sub(pattern, replacement, text)
    return text


def from_chains(
    id: int,
    texts: Mapping[int, str],
    chains: Mapping[str, set[int]],
    language: str,
    group: str,
) -> Article | None:
    """Put each event sentence in the one of its chains that covers the most sentences.

    `texts` and `chains` count sentences from 0. An article needs two event sentences.
    """
    chosen: dict[int, str] = {}
    for chain in sorted(chains, key=lambda name: (-len(chains[name]), min(chains[name]), name)):
        for sentence in chains[chain]:
            chosen.setdefault(sentence, chain)
    if len(chosen) < 2:
        return None
    order = sorted(chosen)
    clusters = defaultdict(list)
    for sentence in order:
        clusters[chosen[sentence]].append(sentence + 1)
    return Article(
        id=id,
        sentence_no=tuple(sentence + 1 for sentence in order),
        sentences=tuple(texts[sentence] for sentence in order),
        clusters=tuple(tuple(cluster) for cluster in clusters.values()),
        language=language,
        group=group,
    )


def by_split(articles: Iterable[tuple[Split, Article]]) -> dict[Split, list[Any]]:
    rows: dict[Split, list[Any]] = {"train": [], "val": [], "test": []}
    for split, article in articles:
        rows[split].append(as_row(article))
    return rows


def ecbplus(folder: Path) -> Iterator[tuple[Split, Article]]:
    """The articles of ECB+ (Cybulska and Vossen 2014)."""
    try:
        with zipfile.ZipFile(folder / "ECB+.zip") as archive:
            for name in sorted(archive.namelist()):
                if match := _ECBPLUS_FILE.search(name):
                    topic, number, plus = int(match[1]), int(match[2]), bool(match[3])
                    document = ElementTree.fromstring(archive.read(name))
                    id = 100_000 + topic * 1000 + plus * 100 + number
                    if article := _ecbplus_article(id, document, topic):
                        yield _split_of_topic(topic), article
    except (zipfile.BadZipFile, zlib.error, ElementTree.ParseError, KeyError, ValueError) as error:
        raise InputError(
            f"ECB+.zip is not the ECB+ archive, or is damaged ({error}). Get a fresh copy."
        ) from None


def _split_of_topic(topic: int) -> Split:
    return "test" if topic >= _FIRST_TEST_TOPIC else "val" if topic in _VAL_TOPICS else "train"


def _ecbplus_article(id: int, document: ElementTree.Element, topic: int) -> Article | None:
    tokens, sentence_of = defaultdict(list), {}
    for token in document.iter("token"):
        sentence_of[token.attrib["t_id"]] = sentence = int(token.attrib["sentence"])
        tokens[sentence].append(token.text or "")
    events = {
        mention.attrib["m_id"]: sentence_of[mention[0].attrib["t_id"]]
        for mention in document.iterfind("Markables/*")
        if mention.tag.startswith(("ACTION_", "NEG_")) and len(mention)
    }
    chains = defaultdict(set)
    for relation in document.iterfind("Relations/*"):
        chain = relation.get("note") or f"local-{relation.attrib['r_id']}"
        for source in relation.iter("source"):
            place = events.get(source.attrib["m_id"])
            if place is not None and not _is_url(tokens[place]):
                chains[chain].add(place)
    texts = {number: _rejoin_hyphens(join_tokens(words)) for number, words in tokens.items()}
    if article := from_chains(id, texts, chains, "en", f"ecb-{topic}"):
        rest = (n for n in sorted(texts) if n + 1 not in article.sentence_no)
        others = tuple((n + 1, texts[n]) for n in rest if texts[n] and not _is_url(tokens[n]))
        return article._replace(others=others)
    return None


def _is_url(tokens: list[str]) -> bool:
    return tokens[0].startswith(("http", "www"))


def _rejoin_hyphens(text: str) -> str:
    # ECB+ makes every hyphen a token of its own.
    return re.sub(r"(?<=\w) - (?=\w)", "-", text).replace("- -", "--")


def meantime(folder: Path) -> Iterator[tuple[Split, Article]]:
    """The English and Spanish articles of MEANTIME (Minard et al. 2016)."""
    for split in _SPLITS:
        name = f"{split}/conll.csv"
        try:
            yield from ((split, article) for article in _meantime_articles(folder / name))
        except (csv.Error, KeyError, ValueError) as error:
            raise InputError(
                f"{name} is not MEANTIME's token table, or is damaged ({error}). Get a fresh copy."
            ) from None


def _meantime_articles(path: Path) -> Iterator[Article]:
    documents: dict[tuple[str, str], list[dict[str, str]]] = defaultdict(list)
    with path.open(encoding="utf-8", newline="") as stream:
        for row in csv.DictReader(stream, restval=""):
            match = _MEANTIME_DOCUMENT.search(row["topic/subtopic_name/doc"])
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
