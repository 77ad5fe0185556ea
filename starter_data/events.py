"""The events starters' articles, each labelled to its end, and the datasets made of them.

An event sentence reports something that has just happened, or a detail of it. Background, plans,
opinions and bare statements are none. What happens later is another event of the same story.

In event_labels/, all of which a language model wrote:
- wikinews_en.jsonl has offsets into Wikinews articles, and each event's sentence numbers;
- news_*.jsonl has the same numbers for the articles of written/ with these titles;
- written_*.txt has articles under `# STORY DATE`. A line starts with its event, which is the same
  one in all the articles of a story, or with `-` for none.
"""

import json
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from benchmarks import news as corpora
from benchmarks.news import Labelled
from starter_data import news
from starter_data.public import sentences_of
from starter_data.sources import fetched

_LABELS = Path(__file__).with_name("event_labels")
_BIOGRAPHY = 12  # sentences of each, which is enough to teach that a life story is no news


def _rows(path: Path) -> list[dict[str, Any]]:
    return list(map(json.loads, path.read_text(encoding="utf-8").splitlines()))


def _article(name: str, texts: Sequence[str], events: list[list[int]], language: str) -> Labelled:
    split = "val" if zlib.crc32(name.encode()) % 6 == 0 else "train"
    keys = {number: f"{name} {n}" for n, numbers in enumerate(events) for number in numbers}
    return Labelled(name, split, name, dict(enumerate(texts)), keys, language=language)


def wikinews() -> Iterator[Labelled]:
    for row in _rows(_LABELS / "wikinews_en.jsonl"):
        name = f"{Path(row['file']).stem} {row['row']}"
        yield _article(name, sentences_of(row), row["events"], "en")


def biographies() -> Iterator[Labelled]:
    """GUM's, which report no event."""
    for row in _rows(_LABELS.with_name("labels") / "gum_en.jsonl"):
        if "_bio_" in row["file"]:
            yield _article(Path(row["file"]).stem, sentences_of(row)[:_BIOGRAPHY], [], "en")


def short_news(language: str) -> Iterator[Labelled]:
    texts = (
        ["".join(piece.text for piece in pieces) for pieces in text.sentences]
        for text in news.written(f"news_{language}")
    )
    by_title = {sentences[0]: sentences for sentences in texts}
    for n, row in enumerate(_rows(_LABELS / f"news_{language}.jsonl")):
        yield _article(f"news_{language} {n}", by_title[row["title"]], row["events"], language)


def written(language: str) -> Iterator[Labelled]:
    content = (_LABELS / f"written_{language}.txt").read_text(encoding="utf-8")
    for n, block in enumerate(content.strip().split("\n\n")):
        header, *lines = block.split("\n")
        _, story, date = header.split()
        name = f"written_{language} {n}"
        story = name if story == "-" else f"written_{language} {story}"
        texts = {number: line[2:] for number, line in enumerate(lines)}
        keys = {number: f"{story} {line[0]}" for number, line in enumerate(lines) if line[0] != "-"}
        yield Labelled(name, "train", story, texts, keys, date, language)


def as_row(article: Labelled, copy: int = 0, *, is_whole: bool = True) -> dict[str, Any]:
    clusters = defaultdict(list)
    for number, event in sorted(article.events.items()):
        clusters[event].append(number)
    others = {n: text for n, text in article.sentences.items() if n not in article.events}
    row = {
        "id": f"{article.id} {copy}",
        "language": article.language,
        "group": article.story.partition("ecb")[0],  # ECB+'s two stories of a topic are alike
        "sentence_no": sorted(article.events),
        "sentences": [article.sentences[number] for number in sorted(article.events)],
        "event_clusters": list(clusters.values()),
    }
    listed = {"other_sentence_no": list(others), "other_sentences": list(others.values())}
    return row | listed if is_whole else row


def _excerpts(articles: Sequence[Labelled]) -> Iterator[Labelled]:
    """The last background sentences of some articles, so that coming first does not make news."""
    for n, article in enumerate(articles[::3]):
        others = [text for at, text in article.sentences.items() if at not in article.events]
        if article.events and (texts := others[-1 - n % 4 :]):
            name = f"{article.id} excerpt"
            yield article._replace(id=name, sentences=dict(enumerate(texts)), events={})


def _with_false_alarms(article: Labelled) -> dict[str, Any]:
    """Its first sentences as if the detector took them all, for the grouper to keep them apart."""
    top = {at: text for at, text in article.sentences.items() if at < 6 and len(text.split()) > 5}
    events = {at: article.events.get(at, str(at)) for at in top}
    return as_row(article._replace(sentences=top, events=events), copy=1, is_whole=False)


def datasets() -> dict[str, dict[str, list[dict[str, Any]]]]:
    """The rows of each split, for each starter. No test article of ECB+ or GVC is among them."""
    english = [*wikinews(), *biographies(), *short_news("en"), *written("en")]
    iberian = [a for code in ("es", "pt") for a in (*short_news(code), *written(code))]
    ecb = [a for a in corpora.ecb(fetched(corpora.ECB)) if a.split != "test" and len(a.events) > 1]
    web = [a for a in corpora.web_texts(fetched(corpora.EWT)) if a.split == "train"]
    english += [*_excerpts(english), *web]
    iberian += list(_excerpts(iberian))
    # GVC has a chain for the shots and another for the death, which a timeline has as one event.
    gvc = [
        article._replace(events=dict.fromkeys(article.events, article.story))
        for article in corpora.gvc(fetched(corpora.GVC))
        if article.split != "test"
    ]

    def rows(articles: Sequence[Labelled], split: str) -> list[dict[str, Any]]:
        return [as_row(article) for article in articles if article.split == split]

    # ECB+ leaves many event sentences unlabelled, so only a third of it teaches the detector.
    # GVC's few articles are the only ones with people's labels to their end, and count twice.
    people_labelled = [as_row(article, is_whole=n % 3 == 0) for n, article in enumerate(ecb)]
    people_labelled += [as_row(article, copy) for article in gvc for copy in range(2)]
    with_events = [a for a in (*wikinews(), *iberian) if a.events and a.split == "train"]
    false_alarms = list(map(_with_false_alarms, with_events[::2]))
    # The written texts are few, and have the clearest cases of later events and of none.
    again = {
        code: [as_row(article, copy) for article in written(code) for copy in (2, 3)]
        for code in ("en", "es", "pt")
    }
    return {
        "events_en": {
            "train": rows(english, "train") + people_labelled + again["en"],
            "val": rows(english, "val"),
        },
        "events_es_pt": {
            "train": [
                *map(as_row, english),
                *rows(iberian, "train"),
                *false_alarms,
                *people_labelled,
                *(row for own in again.values() for row in own),
            ],
            "val": rows(iberian, "val"),
        },
    }
