from pathlib import Path

import factloom
from factloom.corpus.text.documents import Document
from factloom.corpus.text.knowledge import Entity, Knowledge
from factloom.relations.text.extraction import Fact, Harvest
from factloom.relations.text.finding import SheetFinder
from factloom.relations.text.refining import most_attended_first, of_fitting_types


def test_a_fact_between_types_that_its_relation_never_joins_is_left_out():
    people = [Entity(f"p{n}", "", "PER") for n in range(10)]
    firm, stranger = Entity("f", "", "ORG"), Entity("s", "", "COMPANY")
    facts = {(p.id, "f"): ("works_for",) for p in people} | {("p0", "p1"): ("rare",)}
    known = Knowledge({entity.id: entity for entity in (*people, firm)}, facts)
    forwards, backwards, *unsure = (
        Fact(head, relation, tail, 1, None, [])
        for head, relation, tail in (
            (people[0], "works_for", firm),
            (firm, "works_for", people[0]),
            (stranger, "works_for", people[0]),
            (firm, "rare", people[0]),
        )
    )
    assert of_fitting_types([forwards, backwards, *unsure], known) == [forwards, *unsure]


def test_evidence_comes_in_the_order_of_the_models_attention():
    model = factloom.load(Path(__file__).parents[1] / "formats/2/rival")
    text = "\n\n".join(f"a {cue} b" for cue in ("saw", "founded", "works for", "was born in"))
    harvest = Harvest([Document("x", text, "en")], SheetFinder([Entity(n, n) for n in "ab"]))
    mentions = list(harvest.mentions())
    facts = harvest.facts(scores := model.score(mentions), 0, None)
    ranked = most_attended_first(facts, mentions, model)
    explained = {
        (r["head"], n): e for r in model.explain(mentions, scores) for n, e in r["evidence"].items()
    }
    orders = {(f.head.id, f.relation): [each.sentence.text for each in f.evidence] for f in ranked}
    assert explained
    assert all(orders[key] == [each["text"] for each in found] for key, found in explained.items())
    assert ranked != facts
