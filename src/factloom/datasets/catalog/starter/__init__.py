"""The relation starter's training data, as DocRED documents with Wikidata's English names."""

from pathlib import Path
from random import Random

from factloom.datasets.catalog.starter import articles
from factloom.datasets.catalog.starter.knowledgenet import read_passages
from factloom.datasets.catalog.starter.news import write_articles
from factloom.datasets.catalog.starter.wikipedia import Document, completed, read_named
from factloom.settings.datasets import Split

_NEWS, _REPEATS = 2500, 4


def base(folder: Path) -> dict[Split, list[Document]]:
    """All of the public data."""
    complete, partial, passages, val = _public(folder)
    return {"train": complete + partial + passages, "val": val}


def final(folder: Path) -> dict[Split, list[Document]]:
    """For the last epoch: news, and more weight on the documents whose labels are complete."""
    complete, partial, passages, val = _public(folder)
    marked, rng = articles.read_marked(), Random(0)
    val += [articles.as_document(f"Article {n}", each) for n, each in enumerate(marked[::12])]
    del marked[::12]
    train = partial[::3] + passages + list(write_articles(_NEWS, partial))
    for turn in range(_REPEATS):
        train += [d | {"title": f"{d['title']} ({turn})"} for d in complete]
        named = enumerate(articles.renamed(marked, rng) if turn else marked)
        train += [articles.as_document(f"Article {n} ({turn})", each) for n, each in named]
    return {"train": train, "val": val}


def _public(folder: Path) -> tuple[list[Document], ...]:
    names = folder / "redocred/pid2name.json"
    dev = read_named(folder / "redocred/dev_revised.json", names)
    complete, titles = [d for n, d in enumerate(dev) if n % 5], {d["title"] for d in dev}
    docred = read_named(folder / "docred/train_annotated.json.gz", names)
    partial = completed([d for d in docred if d["title"] not in titles], complete)
    passages = read_passages(folder / "knowledgenet/human_readable-v10-notest.zip")
    return complete, partial, list(passages), dev[::5]
