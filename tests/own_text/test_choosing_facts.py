from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import factloom
from factloom.extraction.entities import EntityFinder, NameSheet, remembered
from factloom.extraction.facts import as_example
from factloom.extraction.judges import Teacher
from factloom.extraction.labelling import Labeller
from factloom.extraction.models import Model
from factloom.extraction.steps import Extractor
from factloom.extraction.taggers import named_tagger
from factloom.io.knowledge import Knowledge
from factloom.relations.predictions import Scores
from factloom.relations.predictor import RelationPredictor
from factloom.relations.schema import Schema
from factloom.settings.datasets import DatasetSettings
from factloom.starters import folder_of
from factloom.text.document import Document, Entity, Tag
from tests.own_text.mentions import found_in

NAMES = {"Ada": "PER", "Bo": "PER", "Acme": "ORG", "Zeta": "ORG"}
ENTITIES = {name: Entity(name, name, kind) for name, kind in NAMES.items()}


class Scripted(RelationPredictor):
    """Scores (head, relation, tail) as told, in sentences that hold the cue."""

    def __init__(self, said, cue="", **schema):
        self.said, self.cue, self.schema = said, cue, Schema(**schema)
        self.labels = ["NA", *sorted({relation for _, relation, _ in said})]
        self.settings = SimpleNamespace(threshold=0.5)

    @classmethod
    def restore(cls, *_):
        raise NotImplementedError

    def score(self, mentions, quiet=False):
        rows = {(row.head, row.tail): row for row in mentions}
        values = np.zeros((len(rows), len(self.labels) - 1))
        for n, row in enumerate(rows.values()):
            head, tail = (
                row.text[row.head_start : row.head_end],
                row.text[row.tail_start : row.tail_end],
            )
            values[n] = [
                self.said.get((head, r, tail), 0) * (self.cue in row.text) for r in self.labels[1:]
            ]
        return Scores(list(rows), self.labels[1:], values)


def articles(*texts):
    return [Document(str(n), text, "en") for n, text in enumerate(texts)]


def extractor(model, entities, **options):
    model = model if isinstance(model, Model) else Model.of("relations", model)
    return Extractor([model], entities=EntityFinder(NameSheet(entities)), **options)


def triples(model, text):
    return [
        fact.triple for fact in extractor(model, ENTITIES.values()).pooled_facts(articles(text))
    ]


def test_of_a_fact_and_its_reverse_the_likelier_stays_unless_the_relation_is_symmetric():
    said = {("Acme", "owns", "Zeta"): 0.8, ("Zeta", "owns", "Acme"): 0.9}
    said |= {("Ada", "wed", "Bo"): 0.7, ("Bo", "wed", "Ada"): 0.6}
    found = triples(Scripted(said, symmetric={"wed"}), "Ada, Bo, Acme and Zeta met.")
    assert found == [("Zeta", "owns", "Acme"), ("Ada", "wed", "Bo"), ("Bo", "wed", "Ada")]


def test_of_two_models_the_later_has_the_say_in_the_relations_that_it_knows():
    first = Scripted({("Ada", "runs", "Acme"): 0.9, ("Acme", "owns", "Zeta"): 0.9})
    models = [
        Model.of("relations", each) for each in (first, Scripted({("Bo", "runs", "Acme"): 1}))
    ]
    both = Extractor(models, entities=EntityFinder(NameSheet(ENTITIES.values())))
    (filled,) = both.fill(articles("Ada, Bo, Acme and Zeta met."))
    assert {fact.triple for fact in filled.facts} == {
        ("Bo", "runs", "Acme"),
        ("Acme", "owns", "Zeta"),
    }


def test_finding_nothing_gives_the_best_score_and_the_threshold(capsys):
    assert triples(Scripted({("Ada", "runs", "Acme"): 0.31}), "Ada runs Acme.") == []
    assert "best score is 0.31, and the threshold 0.5. Try a lower" in capsys.readouterr().err


def test_the_schema_outlasts_one_mistyped_name():
    facts = [(f"p{n}", "works_for", "firm") for n in range(10)] + [("slip", "works_for", "p0")]
    facts += [("p0", "wed", "p1"), ("p1", "wed", "p0")]
    schema = Schema.of(facts, {f"p{n}": "PER" for n in range(10)} | {"firm": "ORG", "slip": "ORG"})
    assert schema.symmetric == {"wed"}
    assert schema.fits("PERSON", "works_for", "ORG")
    assert schema.fits("", "works_for", "AGENCY")
    assert schema.fits("ORG", "wed", "ORG")  # too few facts to tell
    assert not schema.fits("ORG", "works_for", "PER")
    assert not schema.fits("AGENCY", "works_for", "PER")
    said = {("Acme", "works_for", "Ada"): 0.9, ("Ada", "works_for", "Acme"): 0.6}
    assert triples(Scripted(said, joins=schema.joins), "Ada, Acme.") == [
        ("Ada", "works_for", "Acme")
    ]


@pytest.mark.parametrize(
    ("text", "tagged", "kind", "name"),
    [
        ("Ford's plant", "s", "ORG", None),
        ("A part of Ford", "part", "ORG", None),
        ("The Daimlerwerk shut", "Daimler", "ORG", None),
        ("General Motors of Detroit", "General Motors of", "ORG", "General Motors"),
        ("Of the Fed, little", "the Fed,", "ORG", "Fed"),
        ("Ada Voss's firm", "Ada Voss's", "PER", "Ada Voss"),
        ("Ada Voss, who left", "Ada Voss, who", "PER", "Ada Voss"),
        ("A bank failed", "A", "ORG", ""),
        ("Moody's said so", "Moody's", "ORG", "Moody's"),
        ("A German bank", "German", "LOC", "Germany"),
        ("Only in 1999", "1999", "TIME", "1999"),
        ("東京大学の学長", "東京大学", "ORG", "東京大学"),
    ],
)
def test_fragments_are_no_entities(text, tagged, kind, name):
    start = text.index(tagged)
    finder = EntityFinder(tagger=lambda *_: [Tag(0, start, start + len(tagged), kind)])
    assert [found.entity.name for found in found_in(finder, text)[0]] == [name] * bool(name)


def test_a_surname_is_not_remembered_as_an_alias():
    ada = {"id": "a", "type": "PER", "names": ["Voss", "Ada Voss", "A. Voss"]}
    assert remembered({"entities": [ada], "facts": []}).entities["a"].aliases == ("A. Voss",)


def labelled(facts, model, *texts):
    labeller = Labeller(Knowledge(ENTITIES, facts), Teacher(facts, Model.of("relations", model)))
    rows = [
        (r["article"], r["h"]["id"], r["relation"], r["t"]["id"])
        for r in labeller.rows(articles(*texts))
    ]
    return [row for row in rows if row[1] in ("Ada", "Bo")], labeller.report()


TEXTS = "Ada runs Acme.", "Ada sued Acme.", "Bo runs Zeta.", "Bo sued Acme."
RUNS = {("Ada", "is boss", "Acme"): 0.9, ("Bo", "is boss", "Zeta"): 0.9}


def test_a_teacher_adds_its_facts_and_drops_sentences_that_state_none():
    rows, report = labelled({("Ada", "Acme"): ("is_boss",)}, Scripted(RUNS, "runs"), *TEXTS)
    assert rows == [
        ("0", "Ada", "is_boss", "Acme"),
        ("2", "Bo", "is_boss", "Zeta"),
        ("3", "Bo", "NA", "Acme"),
    ]
    assert (report["rows_from_model"], report["rows_unstated"], report["facts"]) == (1, 1, 2)


def test_a_link_that_the_teacher_knows_by_another_name_is_not_called_na():
    rows, report = labelled({("Ada", "Acme"): ("heads",)}, Scripted(RUNS, "runs"), *TEXTS)
    assert rows == [("0", "Ada", "heads", "Acme"), ("3", "Bo", "NA", "Acme")]
    assert report["rows_doubted"] == 2


def test_evidence_comes_in_the_order_of_the_models_attention():
    model = factloom.load(Path(__file__).parents[1] / "formats/2/rival")
    texts = [f"a {cue} b" for cue in ("saw", "founded", "works for", "was born in")]
    reader = extractor(model, [Entity(n, n) for n in "ab"], threshold=0)
    orders = []
    for fact in reader.pooled_facts(articles("\n\n".join(texts))):
        bag = sorted(as_example(fact.head, fact.tail, each) for each in fact.evidence)
        (weighed,) = model.evidence(bag, [model.labels.index(fact.relation) - 1])
        orders.append([each.text for each in fact.evidence])
        assert orders[-1] == [each["text"] for each in weighed]
    assert any(order != texts for order in orders)


def test_a_relation_whose_facts_all_differ_in_their_types_fits_any():
    facts = [(n, "owns", n + 10) for n in range(10)]
    assert Schema.of(facts, {n: f"type {n}" for n in range(20)}).fits("type 0", "owns", "type 10")


def test_reading_in_batches_does_not_warn_of_ambiguous_names_in_each(capsys):
    entities = [Entity(name, name, "PER", ("Ek",)) for name in ("Al Ek", "Bo Ek")]
    reader = extractor(Scripted({("a", "knows", "b"): 1}), entities)
    assert len(list(reader.fill(articles("Ek left.")))) == 1
    assert "fit several entities" not in capsys.readouterr().err
    reader.pooled_facts(articles("Ek left."))
    assert "fit several entities" in capsys.readouterr().err


def test_an_event_model_is_refused_as_a_tagger():
    with pytest.raises(factloom.InputError, match="is a model for events"):
        named_tagger(str(folder_of("starter", "events")), None)


@pytest.mark.parametrize("key", ["ner", "teacher"])
def test_a_tagger_or_teacher_with_no_articles_to_label_is_refused(key):
    with pytest.raises(ValueError, match="label `articles`"):
        DatasetSettings(folder="data", train=["train.jsonl"], **{key: "starter"})
