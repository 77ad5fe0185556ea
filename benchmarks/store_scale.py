"""What adding and looking up cost in a small store and a large one, in CPU time, models apart.

The small store is added article by article. The large one is many copies of it, made in SQL. The
copies share their places and their words, so those become as common as in real news.
"""

import argparse
import random
import shutil
import sqlite3
import statistics
import string
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from datetime import date, timedelta
from functools import partial
from itertools import accumulate
from pathlib import Path

from benchmarks.measuring import print_header, print_row
from factloom.access import Guard
from factloom.store import server, tables
from factloom.store.adding import BATCH, Addition
from factloom.store.database import Store, chunks
from factloom.store.findings import Findings
from factloom.store.profiles import PROFILE
from factloom.text.document import Document, Entity, Event, Fact, Sentence, Span, Status

SMALL, ADDED = 1_000, 100
_STEP = 1_000_000  # between the ids of one copy and the next
_TAKEN = random.Random(0)
WORDS = ["".join(_TAKEN.choices(string.ascii_lowercase, k=6)) for _ in range(30_000)]
RELATIONS = sorted({name for sides in PROFILE.values() for side in sides for name in side})
_ZIPF = list(accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))


def words(taken: random.Random, count: int, among: int = len(WORDS)) -> list[str]:
    return taken.choices(WORDS[:among], cum_weights=_ZIPF[:among], k=count)


def article(number: int) -> Document:
    """Twelve sentences, each with a fact. Four articles share a story's words and its names."""
    taken, story = random.Random(number), random.Random(f"story {number // 4}")
    names = [(f"{words(story, 1, 300)[0]} {story.choice(WORDS)}", "PER") for _ in range(6)]
    names += [(f"{story.choice(WORDS)} bank", "ORG") for _ in range(4)]
    names += [(f"{taken.choice(WORDS)} {taken.choice(WORDS)}", "PER") for _ in range(3)]
    names += [(story.choice(names[:6])[0].split()[1], "PER")]
    places = [(name, "LOC") for name in {*words(taken, 4, 200), WORDS[0]}]
    entities = [Entity(name.title(), name.title(), kind) for name, kind in names + sorted(places)]
    topic, facts = story.sample(WORDS, 25), {}
    day = date(2020, 1, 1) + timedelta(days=number // 4)
    document = Document(str(number), "", "en", date=day.isoformat(), relation_models=["1"])
    for index in range(12):
        head, tail = taken.sample(entities, 2)
        said = " ".join([head.name, tail.name, *taken.sample(topic, 5), *words(taken, 14)]) + "."
        start, gap = len(document.text), len(head.name) + 1
        document.sentences.append(Sentence(start, start + len(said), said))
        document.text += f"{said} "
        spans = Span(0, gap - 1), Span(gap, gap + len(tail.name))
        ends = [document.mention(head, index, spans[0]), document.mention(tail, index, spans[1])]
        document.mentions += ends
        triple = head, taken.choices(RELATIONS, cum_weights=_ZIPF[: len(RELATIONS)])[0], tail
        status: Status = "former" if taken.random() < 0.1 else "current"
        evidence = [document.evidence(ends[0], ends[1], status)]
        facts[triple] = Fact(*triple, taken.uniform(0.5, 1), evidence, status, "1")
    document.facts, document.events = list(facts.values()), [Event((n,)) for n in range(3)]
    return document


def add(path: Path, articles: Sequence[Document]) -> None:
    with Store(str(path), create=True) as store:
        addition = Addition(store)
        for batch in chunks(articles, BATCH):
            addition.write(Findings(list(batch), [], {"1": RELATIONS}, set()))
        assert not addition.report()["failed"]


def multiply(path: Path, copies: int) -> None:
    """A place stays one entity, and so does a fact between two places."""
    places = "(SELECT id FROM entities WHERE type = 'LOC')"
    shared = f"(SELECT id FROM facts WHERE head IN {places} AND tail IN {places})"

    def copied(table: str, column: str, target: str) -> str:
        if target == "entities" or column == "found" or (table, column) == ("entities", "id"):
            return f"CASE WHEN {column} IN {places} THEN {column} ELSE {column} || ' ' || n END"
        if target == "facts":
            return f"{column} + CASE WHEN {column} IN {shared} THEN 0 ELSE n * {_STEP} END"
        if target or column == "id":
            return f"{column} + n * {_STEP}"
        if (table, column) == ("names", "key"):
            return "CASE WHEN role = 1 THEN key || n ELSE key END"
        is_own = column in ("wording", "origin", "given") or f"{table}.{column}" in (
            "articles.name",
            "terms.term",
        )
        return f"{column} || ' ' || n" if is_own else f'"{column}"'

    numbers = (
        f"WITH RECURSIVE ns(n) AS (SELECT 1 UNION SELECT n + 1 FROM ns WHERE n < {copies - 1})"
    )
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        db.executescript("PRAGMA journal_mode = OFF; PRAGMA cache_size = -500000")
        plain = "SELECT name, sql FROM sqlite_master WHERE sql LIKE 'CREATE INDEX%'"
        indexes = dict(db.execute(plain).fetchall())
        db.executescript("".join(f"DROP INDEX {name};" for name in indexes))
        db.execute(f"UPDATE terms SET articles = articles * {copies}")
        for table in tables.metadata.sorted_tables:
            links = {key.parent.name: key.column.table.name for key in table.foreign_keys}
            columns = ", ".join(f'"{column.name}"' for column in table.c)
            values = ", ".join(copied(table.name, c.name, links.get(c.name, "")) for c in table.c)
            only = {"names": f"entity NOT IN {places}", "terms": "n < 20"}.get(table.name, "1")
            source = f"SELECT {values} FROM ns CROSS JOIN {table.name} WHERE {only}"
            db.execute(f"{numbers} INSERT OR IGNORE INTO {table.name} ({columns}) {source}")
        db.executescript(";".join(indexes.values()))


def cpu_seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def measure(path: Path) -> list[object]:
    """The median of three additions, and of five requests for each page."""
    with Store(str(path)) as store:
        with store.reading() as db:
            counts = (f"SELECT count(*) FROM {table}" for table in ("articles", "facts"))
            row: list[object] = [f"{db.exec_driver_sql(count).scalar():,}" for count in counts]
        client = server.application(store, Guard("secret", "")).test_client()
        get = partial(client.get, headers={"Authorization": "Bearer secret"})
        name = article(0).facts[0].head.name
        rare = {"entity": WORDS[0].title(), "relation": RELATIONS[-1]}
        for page, query in (("/", {"q": name}), ("/", {"q": WORDS[0]}), ("/facts", rare)):
            assert "<mark" in get(page, query_string=query).text
            times = [cpu_seconds(partial(get, page, query_string=query)) for _ in range(5)]
            row.append(f"{statistics.median(times):.3f}")
    rounds = chunks([article(SMALL + n) for n in range(3 * ADDED)], ADDED)
    times = [cpu_seconds(partial(add, path, list(articles))) for articles in rounds]
    return [*row, f"{statistics.median(times):.2f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--copies", type=int, default=100)
    copies = parser.parse_args().copies
    with tempfile.TemporaryDirectory() as folder:
        small, large = Path(folder, "small.db"), Path(folder, "large.db")
        add(small, list(map(article, range(SMALL))))
        shutil.copy(small, large)
        multiply(large, copies)
        looks = ("A name, s", "The commonest name, s", "And a rare relation, s")
        print_header("Articles", "Facts", *looks, f"Adding {ADDED}, s", "MB")
        for path in (small, large):
            print_row(*measure(path), path.stat().st_size // 10**6)


if __name__ == "__main__":
    main()
