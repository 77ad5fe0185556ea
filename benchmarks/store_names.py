"""How well names are joined, within an article and across a store's articles.

The human-labelled mentions stand in for a tagger. Across articles, the rules were developed on
MEANTIME's `train` topics (Airbus and Boeing, Apple), and `test` is the other two (carmakers, the
stock market).
"""

import argparse
import csv
import random
import re
import tempfile
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from functools import partial
from itertools import accumulate, combinations
from pathlib import Path
from typing import Any, NamedTuple

import sqlalchemy as sql
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS
from sklearn.metrics.cluster import pair_confusion_matrix

from benchmarks import news
from benchmarks.measuring import print_header, print_row
from factloom.datasets.catalog.derived import join_tokens
from factloom.store import tables
from factloom.store.adding import BATCH, Addition
from factloom.store.database import Store, chunks
from factloom.store.findings import Findings
from factloom.text.document import Document, Sentence, Tag
from factloom.text.mentions import mentions_from
from factloom.text.names import full_names

_LANGUAGES = {"english": "en", "spanish": "es"}
_FOLDERS = {"train": ["train"], "test": ["val", "test"]}
_ARTICLES = {"the", "el", "la", "los", "las"}
_JOINING = {"of", "the", "and", "for", "de", "del", "la", "y", "&", "-", "."}
_CHAIN = re.compile(r"(\(?)((?:PER|ORG|LOC)\w+)(\)?)")


class Name(NamedTuple):
    """One spelling of one labelled entity in one article."""

    article: str
    spelling: str
    chain: str
    local: str  # the id of the article's entity; empty if the article leaves the name ambiguous


def named_spans(rows: list[dict[str, str]], common: set[str]) -> list[tuple[int, int, str]]:
    """The tokens and the chain of each mention that is a proper name, without nesting."""
    opened: dict[str, list[int]] = defaultdict(list)
    spans = set()
    for n, row in enumerate(rows):
        for opens, chain, closes in _CHAIN.findall(row["reference"]):
            opened[chain] += [n] * bool(opens)
            if closes and opened[chain]:
                spans.add((opened[chain].pop(), n + 1, chain))
    words, names = [row["token"] for row in rows], []
    for start, end, chain in sorted(spans):
        start += words[start].lower() in _ARTICLES
        end -= words[end - 1] in ("'s", "'")
        own = words[start:end]
        if own and own[0][0].isupper() and own[-1] not in _JOINING - {"."}:
            is_common = len(own) == 1 and own[0].istitle() and own[0].lower() in common
            if not is_common and all(word[0].isupper() or word in _JOINING for word in own):
                names.append((start, end, chain))
    kept: list[tuple[int, int, str]] = []
    for start, end, chain in sorted(names, key=lambda name: name[0] - name[1]):
        inner = {other for first, last, other in names if start <= first and last <= end}
        is_list = len(inner) > 2 and {"and", "y"} & {*words[start:end]}
        is_post = chain.startswith("PER") and (len(inner) > 1 or "CEO" in words[start:end])
        if not (is_list or is_post) and all(
            end <= first or last <= start for first, last, _ in kept
        ):
            kept.append((start, end, chain))
    return sorted(kept)


def _end_of(text: str, start: int, token: str) -> int:
    return text.find(token, start) + len(token) if token in text[start:] else start


def meantime(path: Path) -> Iterator[tuple[Document, list[Name]]]:
    """Each English and Spanish article with its mentions, and the names that are scored."""
    articles: dict[tuple[str, str], Any] = defaultdict(lambda: defaultdict(list))
    with path.open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            if found := re.search(r"(english|spanish)\d+$", row["topic/subtopic_name/doc"]):
                articles[found[0], _LANGUAGES[found[1]]][row["sent_id"]].append(row)
    words = Counter(r["token"] for own in articles.values() for rs in own.values() for r in rs)
    common = {*ENGLISH_STOP_WORDS, *(word for word in words if words[word] >= words[word.title()])}
    for (key, language), sentences in articles.items():
        document, tags, chains = Document(key, "", language, relation_models=["1"]), [], []
        for n, rows in enumerate(sentences.values()):
            tokens = [row["token"] for row in rows]
            text, start = join_tokens(tokens), len(document.text)
            document.sentences.append(Sentence(start, start + len(text), text))
            document.text += f"{text}\n"
            ends = list(accumulate(tokens, partial(_end_of, text), initial=0))
            for first, last, chain in named_spans(rows, common):
                tags.append(Tag(n, ends[first + 1] - len(tokens[first]), ends[last], chain[:3]))
                chains.append(chain)
        document.mentions = mentions_from(document, tags, Counter())
        local = {(each.sentence, each.span.start): each.entity.id for each in document.mentions}
        names = {
            Name(key, document.sentences[n].text[start:end], chain, local.get((n, start), ""))
            for (n, start, end, _), chain in zip(tags, chains, strict=True)
            if chain[3:].isdigit()  # the other chains were not labelled across articles
        }
        yield document, sorted(names)


def stored_entities(documents: Sequence[Document], seed: int) -> dict[tuple[str, str], str]:
    """The store's entity for each article's own, with the articles added in a random order."""
    with tempfile.TemporaryDirectory() as folder, Store(f"{folder}/s.db", create=True) as store:
        for batch in chunks(random.Random(seed).sample(documents, len(documents)), BATCH):
            Addition(store).write(Findings(list(batch), [], {"1": []}, set()))
        with store.reading() as db:
            query = sql.select(tables.articles.c.name, *tables.mentions.c["local", "entity"])
            rows = db.execute(query.join(tables.mentions))
            return {(article, local): entity for article, local, entity in rows}


def pairwise(names: Sequence[Name], predicted: Sequence[Hashable]) -> list[str]:
    """Precision and recall over the pairs of names that are in different articles."""
    pairs = Counter(
        (first.chain == second.chain, ours == theirs)
        for (first, ours), (second, theirs) in combinations(zip(names, predicted, strict=True), 2)
        if first.article != second.article
    )
    right = pairs[True, True]
    return [f"{right / (right + pairs[wrong]):.3f}" for wrong in ((False, True), (True, False))]


def within_articles(path: Path, join: Any) -> list[str]:
    """Pairwise precision and recall over the mentions of each document."""
    pairs: Any = 0
    for mentions in filter(None, news.mentions(path)):
        votes = Counter((name, kind) for name, kind, _ in mentions)
        fits = join(dict(pair for pair, _ in reversed(votes.most_common())))
        ours = [name if fits[name][1:] else fits[name][0] for name, _, _ in mentions]
        pairs += pair_confusion_matrix([entity for _, _, entity in mentions], ours)
    return [f"{pairs[1, 1] / total:.3f}" for total in (pairs[:, 1].sum(), pairs[1].sum())]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mirror", type=Path, help="a folder with meantime, redocred and dwie")
    parser.add_argument("--split", choices=list(_FOLDERS), default="train")
    parser.add_argument("--seed", type=int, default=0, help="of the articles' order")
    given = parser.parse_args()
    paths = (given.mirror / "meantime" / each / "conll.csv" for each in _FOLDERS[given.split])
    articles = [article for path in paths for article in meantime(path)]
    print_header("Names", "Count", "Precision", "Recall", "Exact matching: precision", "Recall")
    for languages in (["en"], ["es"], ["en", "es"]):
        own = [article for article in articles if article[0].language in languages]
        stored = stored_entities([document for document, _ in own], given.seed)
        names = [name for _, some in own for name in some]
        ours = pairwise(names, [stored.get((name.article, name.local), name) for name in names])
        exact = pairwise(names, [name.spelling for name in names])
        print_row(f"Across MEANTIME, {' and '.join(languages)}", len(names), *ours, *exact)
    is_test = given.split == "test"
    path = given.mirror / ("dwie/dev.json" if is_test else "redocred/dev_revised.json")
    ours = within_articles(path, full_names)
    exact = within_articles(path, lambda types: {name: [name] for name in types})
    print_row(f"Within an article of {path.parent.name}", "", *ours, *exact)


if __name__ == "__main__":
    main()
