"""ECB+ (Cybulska and Vossen 2014) as clusters of sentences."""

import re
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

from factloom.datasets.catalog.derived import from_chains, join_tokens
from factloom.datasets.records import Article
from factloom.errors import InputError
from factloom.settings.datasets import Split

_ARTICLE = re.compile(r"(?:^|/)(\d+)_(\d+)ecb(plus)?\.xml$")
# The customary split of the topics.
_VAL_TOPICS = frozenset({2, 5, 12, 18, 21, 23, 34, 35})
_FIRST_TEST_TOPIC = 36


def derive(folder: Path) -> Iterator[tuple[Split, Article]]:
    try:
        with zipfile.ZipFile(folder / "ECB+.zip") as archive:
            for name in sorted(archive.namelist()):
                if match := _ARTICLE.search(name):
                    topic, number, plus = int(match[1]), int(match[2]), bool(match[3])
                    document = ElementTree.fromstring(archive.read(name))
                    id = 100_000 + topic * 1000 + plus * 100 + number
                    if article := _article(id, document, topic):
                        yield _split(topic), article
    except (zipfile.BadZipFile, zlib.error, ElementTree.ParseError, KeyError, ValueError) as error:
        raise InputError(
            f"ECB+.zip is not the ECB+ archive, or is damaged ({error}). Get a fresh copy."
        ) from None


def _split(topic: int) -> Split:
    return "test" if topic >= _FIRST_TEST_TOPIC else "val" if topic in _VAL_TOPICS else "train"


def _article(id: int, document: ElementTree.Element, topic: int) -> Article | None:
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
