"""What a command keeps of many articles. It waits in temporary files, so memory does not grow."""

import json
import sqlite3
import weakref
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, Generic, TypeVar

from factloom.extraction.facts import Namesakes, joined
from factloom.io.knowledge import ALIAS_SEPARATOR
from factloom.io.sheets import write_csv
from factloom.text.document import Document, Entity, Evidence, Fact, Span
from factloom.text.matching import plain
from factloom.text.names import is_lone_name, key_of, kind_of

Item = TypeVar("Item")


class Spool(Generic[Item]):
    """A list on disk. `restore` makes an item from its JSON."""

    def __init__(self, items: Iterable[Any], restore: Callable[[Any], Item]) -> None:
        self._file = TemporaryFile("w+", encoding="ascii")  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._count, self._restore = 0, restore
        for item in items:
            self._file.write(json.dumps(item) + "\n")
            self._count += 1

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Item]:
        self._file.seek(0)
        return (self._restore(json.loads(line)) for line in self._file)


def read_ahead(documents: Iterable[Document]) -> Spool[Document]:
    """Read all the articles now, so that a bad one stops a run before its work starts."""
    return Spool(map(vars, documents), lambda fields: Document(**fields))


def _temporary_database(owner: object, table: str) -> sqlite3.Connection:
    # Given no name, SQLite makes a file that no other process can open, and deletes it on closing.
    database = sqlite3.connect("", check_same_thread=False)
    weakref.finalize(owner, database.close)
    database.execute(f"CREATE TABLE {table}")
    return database


class FactPool:
    """The facts of many articles. It yields each once with all its evidence, the best first."""

    def __init__(self, facts: Iterable[Fact]) -> None:
        """`facts` may repeat each other."""
        self._namesakes = Namesakes()
        self._database = _temporary_database(self, "facts (relation, score, head, tail, fact)")
        self._database.executemany("INSERT INTO facts VALUES (?, ?, ?, ?, ?)", self._rows(facts))
        # Only now is it known which names two places share.
        self._database.create_function("id_of", 1, self._id_of)
        self._database.executescript(
            "UPDATE facts SET head = id_of(head), tail = id_of(tail);"
            "CREATE INDEX by_triple ON facts (head, relation, tail);"
            "CREATE TABLE triples AS SELECT head, relation, tail FROM facts"
            " GROUP BY head, relation, tail ORDER BY max(score) DESC, min(rowid);"
        )

    def __len__(self) -> int:
        return int(self._database.execute("SELECT count(*) FROM triples").fetchone()[0])

    def __iter__(self) -> Iterator[Fact]:
        query = "SELECT fact FROM facts WHERE (head, relation, tail) = (?, ?, ?) ORDER BY rowid"
        for triple in self._database.execute("SELECT * FROM triples ORDER BY rowid"):
            alike = [_fact(*json.loads(fact)) for (fact,) in self._database.execute(query, triple)]
            yield self._namesakes.apart(joined(alike))

    def _rows(self, facts: Iterable[Fact]) -> Iterator[tuple[Any, ...]]:
        for fact in facts:
            self._namesakes.add(fact)
            yield fact.relation, fact.score, *map(json.dumps, (fact.head, fact.tail, fact))

    def _id_of(self, stored: str) -> str:
        return self._namesakes.id_of(_entity(*json.loads(stored)))


def _entity(key: str, name: str, kind: str, aliases: list[str], qualifier: str) -> Entity:
    return Entity(key, name, kind, tuple(aliases), qualifier)


def _fact(head: Any, relation: str, tail: Any, score: float, evidence: Any, *rest: Any) -> Fact:
    passages = [
        each._replace(
            head=Span(*each.head),
            tail=Span(*each.tail),
            references=(each.references[0], each.references[1]),
        )
        for each in map(Evidence._make, evidence)
    ]
    return Fact(_entity(*head), relation, _entity(*tail), score, passages, *rest)


class EntityPool:
    """The entities of many articles, with each spelling by which an article names them."""

    def __init__(self) -> None:
        self._database = _temporary_database(self, "mentions (id, entity, spelling)")

    def add(self, document: Document) -> None:
        rows = (
            (entity.id, json.dumps(entity), plain(document.sentences[sentence].text[start:end]))
            for entity, sentence, (start, end), *_, is_reference in document.mentions
            if not is_reference and not entity.is_value
        )
        self._database.executemany("INSERT INTO mentions VALUES (?, ?, ?)", rows)

    def __len__(self) -> int:
        return int(self._database.execute("SELECT count(DISTINCT id) FROM mentions").fetchone()[0])

    def write(self, path: Path) -> None:
        """An entity sheet, the most mentioned first.

        A sheet's names hold in every article. So a short form is no alias, and a lone surname has
        no row if anyone else in the articles bears it: "Osk" is Mira Osk only where one says so.
        """
        entities: dict[str, Entity] = {}
        spellings: dict[str, Counter[str]] = defaultdict(Counter)
        for key, entity, spelling in self._database.execute("SELECT * FROM mentions"):
            entities.setdefault(key, _entity(*json.loads(entity)))
            spellings[key][spelling] += 1
        people = [each for each in entities.values() if kind_of(each.type) == "PER"]
        bearers = Counter(word for each in people for word in set(key_of(each.name, "PER").split()))
        rows = []
        for key, own in sorted(spellings.items(), key=lambda item: -item[1].total()):
            _, name, kind, given, _ = entities[key]
            if key == name and is_lone_name(name, kind) and bearers[key_of(name, kind)] > 1:
                continue
            alike = (each for each in own if key_of(each, kind) == key_of(name, kind))
            names = dict.fromkeys((*map(plain, given), *alike))
            aliases = ALIAS_SEPARATOR.join(each for each in names if each != plain(name))
            rows.append((key, name, kind, aliases, own.total()))
        write_csv(path, ("id", "name", "type", "aliases", "mentions"), rows)
