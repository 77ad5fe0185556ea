"""Models that follow rules, and a store to try them on.

A name is written `[Ada Lund/PER]`. Two names with only a relation between them are a fact, and a
sentence that ends in "!" is an event.
"""

import itertools
import json
import re

from factloom.extraction.extraction import Fact, Reading
from factloom.extraction.finding import Found
from factloom.extraction.scanning import Sighting
from factloom.io.articles import documents_from
from factloom.io.knowledge import Entity
from factloom.text.names import full_names
from factloom.text.sentences import split_sentences
from tests.projects import cli, read_lines

NAME = re.compile(r"\[(.+?)/(PER|ORG|LOC|TIME)\]")
SCORES = {"founded": 0.9, "leads": 0.8, "owns": 0.6, "is in": 0.7}


class Relations:
    def __init__(self, version="1"):
        self.version = version
        self.scores = {"founded": 0.95, "is in": 0.7} if version == "2" else SCORES

    def read(self, documents):
        return map(self._read, documents)

    def _read(self, document):
        if "POISON" in document.text:
            raise IndexError("too long")
        types = dict(NAME.findall(document.text))
        full = {n: fits[0] if len(fits) == 1 else n for n, fits in full_names(types).items()}

        def entity(name):
            aliases = tuple(other for other in full if full[other] == name != other)
            return Entity(name, name, types[name], aliases)

        sentences, facts = split_sentences(document), {}
        found = [
            [Found(*name.span(1), entity(full[name[1]])) for name in NAME.finditer(sentence.text)]
            for sentence in sentences
        ]
        for sentence, names in zip(sentences, found, strict=True):
            for head, tail in itertools.pairwise(names):
                relation = sentence.text[head.end : tail.start].partition("]")[2].strip(" [")
                if relation in self.scores:
                    triple = head.entity, relation, tail.entity
                    fact = facts.setdefault(triple, Fact(*triple, self.scores[relation], None, []))
                    fact.evidence.append(Sighting(sentence, document.language, head, tail))
        return Reading(document, sentences, found, list(facts.values()))


class Events:
    def __init__(self, version="1"):
        self.version = version

    def extract(self, records):
        return [
            {
                "id": document.id,
                "sentences": [
                    sentence._asdict() | {"event": n if sentence.text.endswith("!") else None}
                    for n, sentence in enumerate(split_sentences(document))
                ],
            }
            for document in documents_from(records)
        ]


def load_predictor(model, *_, task):
    return {"relations": Relations, "events": Events}[task](model)


class Desk:
    """The commands, on one store."""

    def __init__(self, folder, address=None):
        self.folder, self.address = folder, address or str(folder / "news.db")

    def run(self, command, *arguments):
        return cli("store", command, self.address, *arguments)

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
        done = self.run("add", *([self.write(articles)] if articles else []), "--json", *options)
        assert done.status == 0, done.err
        return done.json

    def correct(self, sheet):
        (self.folder / "entities.csv").write_text(sheet, encoding="utf-8")
        done = self.run("correct", "--entities", self.folder / "entities.csv", "--json")
        assert done.status == 0, done.err
        return done.json

    def export(self, what, suffix=".jsonl"):
        path = self.folder / f"exported-{what}{suffix}"
        assert (done := self.run("export", what, "-o", path)).status == 0, done.err
        return read_lines(path) if suffix == ".jsonl" else path

    def facts(self):
        """The number of independent articles of each fact."""
        return {
            f"{f['head']} {f['relation']} {f['tail']}": f["articles"] for f in self.export("facts")
        }

    def everything(self):
        return [self.export(what) for what in ("facts", "entities", "events")]
