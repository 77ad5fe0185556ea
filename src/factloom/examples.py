"""The example articles and sheets of the `articles` preset, made from the embedded sample."""

import csv
import json
from pathlib import Path
from typing import Any

_SAMPLE = Path(__file__).resolve().parent / "sample" / "sample_en"
_SENTENCES = 8  # in an article


def write_examples(project: Path) -> None:
    """Known articles with their facts in data/mine, and unseen ones in new_articles."""
    known, mine = _rows("train") + _rows("val"), project / "data" / "mine"
    _write_articles(mine / "articles", "known", known)
    _write_articles(project / "new_articles", "new", _rows("test"))
    stated = (row for row in known if row["relation"] != "NA")
    facts = [(row["h"]["name"], row["relation"], row["t"]["name"]) for row in stated]
    names = [(row[role]["name"], row[role]["type"]) for row in known for role in "ht"]
    _write_sheet(mine / "facts.csv", [("head", "relation", "tail"), *facts])
    _write_sheet(mine / "entities.csv", [("name", "type"), *names])


def _rows(split: str) -> list[dict[str, Any]]:
    return list(map(json.loads, (_SAMPLE / f"{split}.jsonl").read_bytes().splitlines()))


def _write_articles(folder: Path, stem: str, rows: list[dict[str, Any]]) -> None:
    texts = list(dict.fromkeys(row["text"] for row in rows))
    folder.mkdir(parents=True)
    for number, start in enumerate(range(0, len(texts), _SENTENCES), start=1):
        article = " ".join(texts[start : start + _SENTENCES])
        (folder / f"{stem}-{number:02}.txt").write_text(article + "\n", encoding="utf-8")


def _write_sheet(path: Path, rows: list[tuple[str, ...]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as stream:
        csv.writer(stream, lineterminator="\n").writerows(dict.fromkeys(rows))
