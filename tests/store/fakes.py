"""Models that follow rules, and a store to try them on.

A name is written `[Ada Lund/PER]`, or `[Harnby/LOC/maine]` with a qualifier, and `[she/Ada Lund]`
refers to one. Two mentions with only a relation between them are a fact, and a sentence that ends
in "!" is an event. Model "status" also reads words such as "no longer" before the relation.
"""

import csv
import itertools
import json
import re
from types import SimpleNamespace

from factloom import access
from factloom.store import server
from factloom.text.document import Entity, Event, Fact, Span
from factloom.text.names import full_names
from factloom.text.sentences import split_sentences
from tests.projects import cli, read_lines

NAME = re.compile(r"\[([^/]+?)/([^/\]]+)(?:/(\w+))?\]")
TYPES = ("PER", "ORG", "LOC", "MISC", "TIME")
SCORES = {"founded": 0.9, "leads": 0.8, "owns": 0.6, "is in": 0.7, "dates from": 0.75}
MODELS = {
    "2": {"founded": 0.95, "is in": 0.7, "owns": 0},  # it knows `owns`, and never finds it
    "own": {"supplies": 0.65},
    "status": dict.fromkeys(
        ("chief executive officer", "parent organization", "country", "spouse", "founded"), 0.9
    ),
}
STATUSES = {"no longer": "former", "soon": "planned", "never": "cancelled"}


class Panic(BaseException):
    """As Rust libraries raise."""


class OutOfMemoryError(RuntimeError):
    """As torch raises."""


def vector_of(text):
    """A sentence has an event vector only if it has one of these words."""
    kinds = ("blaze|inferno", "arrested")
    vector = tuple(float(bool(re.search(words, text))) for words in kinds)
    return vector if any(vector) else ()


class Extractor:
    def __init__(self, relations, events, *_):
        self._scores = {version: MODELS.get(version, SCORES) for version in relations}
        self._events = events
        schema = SimpleNamespace(symmetric=frozenset())
        self.finders = [
            SimpleNamespace(model=SimpleNamespace(version=v, labels=["NA", *known], schema=schema))
            for v, known in self._scores.items()
        ]

    def versions(self, language):
        return list(self._scores), self._events

    def fill(self, documents):
        for document in documents:
            for word, error in {
                "POISON": IndexError,
                "PANIC": Panic,
                "HUGE": OutOfMemoryError,
            }.items():
                if word in document.text:
                    raise error("too long")
            document.sentences = split_sentences(document)
            self._find_mentions(document)
            for version in self._scores:
                self._find_facts(document, version)
            told = enumerate(document.sentences)
            document.events = [
                Event((n,), vector_of(sentence.text))
                for n, sentence in told
                if sentence.text.endswith("!")
            ]
            document.relation_models, document.event_model = self.versions(document.language)
            yield document

    def _find_mentions(self, document):
        found = [
            (n, name) for n, s in enumerate(document.sentences) for name in NAME.finditer(s.text)
        ]
        types = {name[1]: name[2] for _, name in found if name[2] in TYPES and not name[3]}
        full = {n: fits[0] if len(fits) == 1 else n for n, fits in full_names(types).items()}
        for sentence, name in found:
            is_reference = name[2] not in TYPES
            if name[3]:
                entity = Entity(name[1], name[1], name[2], (), name[3])
            else:
                own = full[name[2 if is_reference else 1]]
                entity = Entity(own, own, types[own])
            span = Span(*name.span(1))
            document.mentions.append(
                document.mention(entity, sentence, span, is_reference=is_reference)
            )

    def _find_facts(self, document, version):
        facts = {}
        for sentence, mentions in zip(
            document.sentences, document.mentions_by_sentence(), strict=True
        ):
            for head, tail in itertools.pairwise(mentions):
                words = sentence.text[head.span.end : tail.span.start].partition("]")[2].strip(" [")
                sign = next((each for each in STATUSES if words.startswith(each)), "")
                status = STATUSES.get(sign, "current") if "status" in version else None
                relation = words.removeprefix(sign).strip()
                if score := self._scores[version].get(relation):
                    triple = head.entity, relation, tail.entity
                    fact = facts.setdefault(triple, Fact(*triple, score, [], status, version))
                    fact.evidence.append(document.evidence(head, tail, status))
        document.facts += facts.values()


class Desk:
    """The commands, on one store."""

    def __init__(self, folder, address=None):
        self.folder, self.address = folder, address or str(folder / "news.db")

    def run(self, command, *arguments):
        return cli("store", command, self.address, *arguments)

    def json(self, command, *arguments):
        done = self.run(command, *arguments, "--json")
        assert done.status == 0, done.err
        return done.json

    def write(self, articles):
        """Each article is its text, or a record, under its id."""
        records = [
            {"id": name, "language": "en", **(each if isinstance(each, dict) else {"text": each})}
            for name, each in articles.items()
        ]
        path = self.folder / "articles.jsonl"
        path.write_text("\n".join(map(json.dumps, records)))
        return path

    def add(self, *options, **articles):
        return self.json("add", *([self.write(articles)] if articles else []), *options)

    def correct(self, sheet, name="entities.csv"):
        (self.folder / name).write_text(sheet, encoding="utf-8")
        return self.json("correct", "--entities", self.folder / name)

    def review(self, *options, name="review.csv"):
        done = self.run("review", "-o", self.folder / name, *options)
        assert done.status == 0, done.err
        return self.folder / name

    def export(self, what, suffix=".jsonl", *options):
        path = self.folder / f"exported-{what}{suffix}"
        self.json("export", what, "-o", path, *options)
        return read_lines(path) if suffix == ".jsonl" else path

    def facts(self, *options, key="articles"):
        """Each fact's number of independent articles, or another of its values."""
        exported = self.export("facts", ".jsonl", *options)
        return {f"{f['head']} {f['relation']} {f['tail']}": f[key] for f in exported}

    def aliases(self):
        return {entity["id"]: entity["aliases"] for entity in self.export("entities")}

    def everything(self):
        return [self.export(what) for what in ("facts", "entities", "events")]


def page_client(store, allow_marks=False):
    """A client of the store's page that has signed in."""
    guard = access.Guard("sesame", "Open the link.")
    client = server.application(store, guard, allow_marks).test_client()
    client.environ_base["HTTP_AUTHORIZATION"] = "Bearer sesame"
    return client


def rows_of(sheet):
    with sheet.open(encoding="utf-8-sig", newline="") as stream:
        return list(csv.DictReader(stream))


def edit(sheet, where, **cells):
    """Change some cells in each row that has the values of `where`."""
    rows = rows_of(sheet)
    chosen = [row for row in rows if where.items() <= row.items()]
    assert chosen, rows
    for row in chosen:
        row.update(cells)
    with sheet.open("w", encoding="utf-8-sig", newline="") as stream:
        writer = csv.DictWriter(stream, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    return sheet
