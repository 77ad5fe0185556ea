"""A model's facts against those that news articles state, and against DWIE's human labels.

The labels' relations are broader than a model's, so both are compared by family. A fact counts
once in each article of its evidence. `denials.tsv` has model-written sentences that deny or only
suppose a link between two names, each beside one that states it. No model trained on them.
"""

import argparse
import csv
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import factloom
from benchmarks.measuring import print_header, print_row
from benchmarks.redocred import Counts, figures

Record = dict[str, Any]
Link = tuple[str, str, str]  # head, family, tail

STATED_SETS = {"en": ["dwie", "meantime_en"], "es": ["meantime_es"], "pt": ["ntrex_pt"]}

_MEMBERSHIP = ("employer", "member of", "member of political party", "member of sports team")
_LEADERSHIP = ("chief executive officer", "chairperson")
_GOVERNMENT = ("head of state", "head of government")
_LOCATION = ("headquarters location", "country", "located in the administrative territorial entity")
# A relation's families, and whether the labels name its ends the other way round.
_STATED_FAMILIES = {
    **dict.fromkeys(_MEMBERSHIP, (("works",), False)),
    **dict.fromkeys(_LEADERSHIP, (("leads", "works"), True)),
    **dict.fromkeys(_GOVERNMENT, (("governs",), True)),
    **dict.fromkeys(_LOCATION, (("place",), False)),
    **dict.fromkeys(("owned by", "parent organization"), (("owns",), True)),
    **dict.fromkeys(("country of citizenship", "residence", "place of birth"), (("from",), False)),
    **dict.fromkeys(("manufacturer", "developer"), (("makes",), True)),
    **dict.fromkeys(("spouse", "child", "sibling"), (("family",), False)),
    "founded by": (("founded",), True),
    "sues": (("sues",), False),
    "partnership with": (("partner",), False),
}
_DWIE_FAMILIES = {
    **dict.fromkeys(_MEMBERSHIP, ("member", False)),
    **dict.fromkeys(_LEADERSHIP, ("member", True)),
    **dict.fromkeys(_GOVERNMENT, ("leader", True)),
    **dict.fromkeys(_LOCATION, ("place", False)),
    "country of citizenship": ("citizen", False),
}
_DWIE_LABELS = {
    "citizen": re.compile(r"citizen_of"),
    "place": re.compile(r"(based_)?in[012]|(agency|institution|ministry)_of|event_in[02]"),
    "member": re.compile(r"(member|head|player|coach|spokesperson)_of"),
    "leader": re.compile(r"head_of_(state|gov)"),
}


def _lines(path: Path) -> list[Record]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def _words(name: str) -> list[str]:
    return re.findall(r"\w+", re.sub(r"^(the|el|la|o|a) |['’]s$", "", name.casefold()))


def _linked(names: Sequence[str], spellings: Mapping[str, Iterable[str]]) -> str:
    """The one labelled entity that has such a name, or else whose name begins or ends one."""

    def is_part(part: list[str], whole: list[str]) -> bool:
        return bool(part) and part in (whole[: len(part)], whole[-len(part) :])

    tests: tuple[Callable[[list[str], list[str]], bool], ...] = (list.__eq__, is_part)
    for matches in tests:
        for name in map(_words, names):
            keys = [k for k, own in spellings.items() if any(matches(_words(s), name) for s in own)]
            if len(keys) == 1:
                return keys[0]
    return f"unlabelled {_words(names[-1])}"


def _link(head: str, family: str, tail: str) -> Link:
    if family in ("family", "partner"):
        head, tail = sorted((head, tail))
    return head, "place" if family in ("based", "in") else family, tail


def stated_links(article: Record, facts: Iterable[Record]) -> dict[Link, tuple[float, str]]:
    """The score and status of each link that the facts give, but for cancelled plans."""
    links = {}
    for fact in sorted(facts, key=lambda fact: fact["score"]):
        families, is_reversed = _STATED_FAMILIES.get(fact["relation"], ((), False))
        if families == ("works",) and fact["head_type"] != "PER":
            continue
        for item in (item for item in fact["evidence"] if item["article"] == article["id"]):
            head, tail = (
                _linked(
                    [item["text"][slice(*item[f"{end}_pos"])], fact[f"{end}_name"]],
                    article["entities"],
                )
                for end in (("tail", "head") if is_reversed else ("head", "tail"))
            )
            for family in families:
                links[_link(head, family, tail)] = fact["score"], item.get("status") or "current"
    return {link: found for link, found in links.items() if found[1] != "cancelled"}


def against_stated(model: Any, folder: Path, language: str) -> None:
    files = [(folder / name) for name in STATED_SETS[language]]
    texts = [row for file in files for row in _lines(file.with_suffix(".articles.jsonl"))]
    facts = model.extract([row | {"language": language} for row in texts])
    counts: list[Counts] = []
    scored, statuses = [], []
    for article in (row for file in files for row in _lines(file.with_suffix(".gold.jsonl"))):
        labels = {_link(*fact[:3]): fact[3] for fact in article["facts"]}
        # A fact that is only implied is neither right nor wrong.
        given = {
            k: v for k, v in stated_links(article, facts).items() if labels.get(k) != "implied"
        }
        right = given.keys() & labels.keys()
        wanted = sum(status != "implied" for status in labels.values())
        counts.append((len(right), len(given), len(right), wanted))
        scored += [(score, link in right) for link, (score, _) in given.items()]
        statuses += [given[link][1] == labels[link] for link in right if labels[link] != "current"]
    bands = [
        [is_right for score, is_right in scored if low < score <= high]
        for low, high in pairwise((0, 0.85, 0.95, 1))
    ]
    shares = (f"{sum(band)} of {len(band)}" for band in (statuses, *bands))
    print_row(f"stated, {language}", *figures(counts), *shares)


def dwie_articles(documents: Iterable[Record]) -> Iterator[Record]:
    for document in documents:
        text = " ".join(document["sents"][0]).replace(" - ", "-")
        text = re.sub(r"(?<=[($]) | (?=[.,;:!?)%]|[’']s\b|n[’']t\b)", "", text)
        yield {"id": document["title"], "text": re.sub(r"\s*\n\s*", "\n\n", text), "language": "en"}


def dwie_counts(document: Record, facts: Iterable[Record]) -> Counts:
    same = {label["h"]: label["t"] for label in document["labels"] if label["r"] == "gpe0"}
    keys = [str(same.get(n, n)) for n in range(len(document["vertexSet"]))]  # German is Germany
    spellings: dict[str, list[str]] = {}
    for key, mentions in zip(keys, document["vertexSet"], strict=True):
        spellings.setdefault(key, []).extend(mention["name"] for mention in mentions)
    labels = {
        (keys[label["h"]], family, keys[label["t"]])
        for label in document["labels"]
        for family, names in _DWIE_LABELS.items()
        if names.fullmatch(label["r"].removesuffix("-x"))
    }
    given = set()
    for fact in (fact for fact in facts if fact["relation"] in _DWIE_FAMILIES):
        if any(item["article"] == document["title"] for item in fact["evidence"]):
            family, is_reversed = _DWIE_FAMILIES[fact["relation"]]
            ends = [_linked([fact[f"{end}_name"]], spellings) for end in ("head", "tail")]
            given.add((ends[is_reversed], family, ends[not is_reversed]))
    return len(given & labels), len(given), len(given & labels), len(labels)


def against_denials(model: Any) -> None:
    def links(row: Record, column: str) -> bool:
        names = {name: [name] for name in (row["first"], row["second"])}
        return any(
            {_linked([fact[end]], names) for end in ("head_name", "tail_name")} == names.keys()
            for fact in model.extract({"text": row[column], "language": row["language"]})
            if fact.get("status") != "cancelled"
        )

    with Path(__file__).with_name("denials.tsv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    print_header("Language", "Denying sentences that give the link", "Stating sentences that do")
    for language in STATED_SETS:
        own = [row for row in rows if row["language"] == language]
        counts = (sum(links(row, column) for row in own) for column in ("denying", "stating"))
        print_row(language, *(f"{count} of {len(own)}" for count in counts))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mirror", type=Path, help="a folder with stated/ and dwie/dev.json")
    parser.add_argument("--model", default="starter")
    parser.add_argument("--sets", nargs="+", default=[*STATED_SETS, "dwie", "denials"])
    options = parser.parse_args()
    model = factloom.load(options.model, task="relations")
    bands = "Right, to 0.85", "to 0.95", "to 1"
    print_header("Labels", "Precision", "Recall", "F1", "Former or planned: status right", *bands)
    for language in (name for name in options.sets if name in STATED_SETS):
        against_stated(model, options.mirror / "stated", language)
    if "dwie" in options.sets:
        documents = json.loads((options.mirror / "dwie/dev.json").read_text(encoding="utf-8"))
        facts = model.extract(list(dwie_articles(documents)))
        print_row("DWIE", *figures(dwie_counts(each, facts) for each in documents), *[""] * 4)
    if "denials" in options.sets:
        against_denials(model)


if __name__ == "__main__":
    main()
