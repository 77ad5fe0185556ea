"""Labelled news as plain articles: ECB+, GVC and DWIE."""

import csv
import json
import re
import zipfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from factloom.datasets.catalog import derived
from factloom.datasets.catalog.derived import join_tokens

# In a data mirror.
ECB, GVC, EWT = "ecbplus/ECB+.zip", "gvc/dev_conll.csv", "ud/en_ewt/en_ewt-ud-dev.conllu"


class Labelled(NamedTuple):
    id: str
    split: str
    story: str
    sentences: dict[int, str]  # by number
    events: dict[int, str]  # of the event sentences
    date: str = ""
    language: str = "en"

    @property
    def text(self) -> str:
        return "\n\n".join(self.sentences.values())


def ecb(path: Path) -> list[Labelled]:
    """A story is a subtopic."""
    read = []
    with zipfile.ZipFile(path) as archive:
        for name in sorted(archive.namelist()):
            if found := re.search(r"(\d+)_\d+(ecb(?:plus)?)\.xml$", name):
                document = ElementTree.fromstring(archive.read(name))
                split, story = derived._split_of_topic(int(found[1])), found[1] + found[2]
                article = Labelled(found[0], split, story, _sentences(document), {})
                read.append((article, _chains(document, article.id)))
    return _in_largest_chains(read)


def _in_largest_chains(read: list[tuple[Labelled, dict[int, set[str]]]]) -> list[Labelled]:
    """An event sentence joins the one of its chains that has most sentences in all articles."""
    sizes = Counter(chain for _, own in read for some in own.values() for chain in some)
    for article, chains in read:
        for number in article.sentences:
            if chains.get(number):
                article.events[number] = max(sorted(chains[number]), key=sizes.__getitem__)
    return [article for article, _ in read]


def _sentences(document: ElementTree.Element) -> dict[int, str]:
    sentences = groupby(document.iter("token"), key=lambda token: int(token.attrib["sentence"]))
    texts = {n: join_tokens(token.text or "" for token in tokens) for n, tokens in sentences}
    return {
        number: derived._rejoin_hyphens(text)
        for number, text in texts.items()
        if text and not derived._is_url([text])
    }


def _chains(document: ElementTree.Element, key: str) -> dict[int, set[str]]:
    numbers = {token.get("t_id"): int(token.attrib["sentence"]) for token in document.iter("token")}
    actions = {
        mention.get("m_id"): numbers[mention[0].get("t_id")]
        for mention in document.findall("Markables/*[token_anchor]")
        if re.match("ACTION_|NEG_", mention.tag)
    }
    chains = defaultdict(set)
    for link in document.findall("Relations/*"):
        for mention in actions.keys() & {source.get("m_id") for source in link.iter("source")}:
            chains[actions[mention]].add(link.get("note") or f"{key}-{link.get('r_id')}")
    return chains


def gvc(path: Path) -> list[Labelled]:
    """A story is an incident. Those with an odd number are for testing."""
    tokens: dict[str, dict[int, list[str]]] = defaultdict(lambda: defaultdict(list))
    chains: dict[str, dict[int, set[str]]] = defaultdict(lambda: defaultdict(set))
    with path.open(encoding="utf-8") as file:
        for _, name, sentence, _, token, marks in list(csv.reader(file))[1:]:
            tokens[name][int(sentence)].append(token.replace("//n", ""))
            chains[name][int(sentence)] |= set(re.findall(r"\(([^()|\s]+)", marks))
    read = []
    for name, own in tokens.items():
        _, incident, article = name.split("/")
        date, split = own.pop(0)[0], "test" if int(incident) % 2 else "val"
        texts = {number: join_tokens(words) for number, words in own.items()}
        read.append((Labelled(article, split, incident, texts, {}, date), chains[name]))
    return _in_largest_chains(read)


def web_texts(path: Path) -> list[Labelled]:
    """The English Web Treebank's reviews and forum answers, which report no news."""
    documents = path.read_text(encoding="utf-8").split("# newdoc id = ")
    chosen = [each for each in documents if each.startswith(("reviews", "answers"))]
    texts = (re.findall(r"^# text = (.*)", each, re.M) for each in chosen)
    return [
        Labelled(f"web {n}", "train" if n < 100 else "test", f"web {n}", dict(enumerate(own)), {})
        for n, own in enumerate(texts)
    ]


def mentions(path: Path) -> Iterator[list[tuple[str, str, int]]]:
    """The name, type and entity of each mention, for each document of a file in DocRED's layout."""
    for document in json.loads(path.read_text(encoding="utf-8")):
        yield [
            (mention["name"], mention["type"].removeprefix("type::"), number)
            for number, entity in enumerate(document["vertexSet"])
            for mention in entity
        ]
