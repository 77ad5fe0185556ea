"""The time and memory of `relations label --sheets-only` on made-up articles and facts."""

import argparse
import contextlib
import io
import json
import random
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.measuring import apart, print_header, print_row
from factloom.cli import main as factloom
from factloom.files import write_json_lines
from factloom.io.sheets import write_csv

SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
FILLER = (
    "the a of in to and that for with on was said after before while council company report week "
    "plans market officials would had been their new first year talks over agreed by from at"
)
SENTENCES, WORDS = 20, 22  # in an article, and in a sentence

Fact = tuple[str, str, str]


def _name(rng: random.Random) -> str:
    return " ".join("".join(rng.choices(SYLLABLES, k=3)).title() for _ in range(2))


def _articles(count: int, facts: list[Fact], rng: random.Random) -> Iterator[dict[str, Any]]:
    """A tenth of the sentences state a fact. The others name up to three entities by chance."""
    filler = FILLER.split()
    for number in range(count):
        sentences = []
        for _ in range(SENTENCES):
            if rng.random() < 0.1:
                names = list(rng.choice(facts)[::2])
            else:
                names = [fact[0] for fact in rng.choices(facts, k=rng.choice((0, 0, 1, 1, 2, 3)))]
            words = rng.choices(filler, k=WORDS) + names
            rng.shuffle(words)
            sentences.append(f"The {' '.join(words)} today.")
        yield {"id": number, "text": " ".join(sentences)}


def write_inputs(folder: Path, articles: int, fact_count: int) -> None:
    rng = random.Random(0)
    names = [_name(rng) for _ in range(fact_count + 1)]
    pairs = (rng.sample(names, 2) for _ in range(fact_count))
    facts = [(head, f"relation_{rng.randrange(50)}", tail) for head, tail in pairs]
    write_csv(folder / "facts.csv", ("head", "relation", "tail"), facts)
    write_json_lines(folder / "articles.jsonl", _articles(articles, facts, rng))


def label(folder: Path) -> tuple[int, float, float]:
    """The rows written, and the seconds on the clock and on the CPU. Languages are detected."""
    articles, facts, rows = (str(folder / n) for n in ("articles.jsonl", "facts.csv", "rows.jsonl"))
    started, out = time.perf_counter(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.suppress(SystemExit):
        factloom(["relations", "label", articles, facts, "-o", rows, "--sheets-only", "--json"])
    return json.loads(out.getvalue())["rows"], time.perf_counter() - started, time.process_time()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--articles", type=int, default=100_000)
    parser.add_argument("--facts", type=int, default=100_000)
    sizes = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        apart(write_inputs, folder, sizes.articles, sizes.facts)
        size = (folder / "articles.jsonl").stat().st_size / 1e6
        (rows, seconds, cpu), memory = apart(label, folder)
    print_header("Articles", "Facts", "Rows written", "Time", "CPU time", "Peak memory")
    counts = f"{sizes.articles:,} ({size:.0f} MB)", f"{sizes.facts:,}", f"{rows:,}"
    print_row(*counts, f"{seconds:.0f} s", f"{cpu:.0f} s", f"{memory:.2f} GB")


if __name__ == "__main__":
    main()
