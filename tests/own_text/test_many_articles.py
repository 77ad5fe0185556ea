"""Reading many articles: a model for each language, and facts that are pooled on disk."""

import tracemalloc
from types import SimpleNamespace

from tqdm import tqdm

from factloom import console
from factloom.extraction.entities import EntityFinder, NameSheet
from factloom.extraction.models import Model, Variant
from factloom.extraction.pooling import EntityPool, FactPool
from factloom.extraction.steps import Extractor, LoadedModel
from factloom.io.articles import documents_from
from factloom.registry import loading
from factloom.text.document import Document, Entity, Evidence, Fact, Mention, Sentence, Span
from tests.own_text.test_choosing_facts import ENTITIES, Scripted
from tests.store.fakes import Desk

ENGLISH, SPANISH = "Ada has been running Acme.", "Ada dirige Acme desde hace muchos años."
FRENCH = "Ada dirige Acme depuis de nombreuses années."


def read(*texts, language=""):
    """For each article the models that gave facts, and the models that were loaded."""
    loaded = []

    def variant(name):
        def load():
            loaded.append(name)
            return Scripted({("Ada", name, "Acme"): 0.9})

        return Variant(name, name.split("-"), load)

    model = Model("relations", [variant("en"), variant("es-pt")])
    finder = EntityFinder(NameSheet(ENTITIES.values()))
    filled = Extractor([model], entities=finder, language=language).fill(
        documents_from(texts, language)
    )
    return [[fact.relation for fact in each.facts] for each in filled], loaded


def test_only_the_models_for_the_articles_languages_are_loaded(capsys):
    assert read(ENGLISH, ENGLISH) == ([["en"], ["en"]], ["en"])
    assert read(SPANISH) == ([["es-pt"]], ["es-pt"])
    assert read(SPANISH, ENGLISH, SPANISH)[0] == [["es-pt"], ["en"], ["es-pt"]]
    assert capsys.readouterr().err == ""


def test_an_article_in_another_language_is_named_and_read_only_if_the_user_insists(capsys):
    assert read(FRENCH, ENGLISH, FRENCH) == ([[], ["en"], []], ["en"])
    (warning,) = capsys.readouterr().err.splitlines()
    assert "2 ('1 (fr)', '3 (fr)')" in warning
    assert "--language" in warning
    assert read(FRENCH) == ([[]], [])
    assert read({"text": FRENCH, "language": "fr"}, language="es")[0] == [["es-pt"]]
    assert read(FRENCH, language="fr")[0] == [["en"]]


def test_an_article_in_another_language_gives_no_events_and_is_stored_all_the_same(
    tmp_path, monkeypatch, capsys
):
    def find(articles, **_):
        records = [{"pred_clusters": [[1]]} for _ in articles]
        return SimpleNamespace(records=records, vectors=[[()] for _ in articles])

    model = LoadedModel("events", [Variant("v1", ["en"], lambda: SimpleNamespace(find=find))])
    assert [each["pred_clusters"] for each in model.extract([FRENCH, ENGLISH])] == [[], [[1]]]
    assert "no events for articles in a language" in capsys.readouterr().err
    assert model.extract(FRENCH, language="fr")[0]["pred_clusters"] == [[1]]

    monkeypatch.setattr(loading, "load_extractor", lambda *given: Extractor([], model))
    desk = Desk(tmp_path)
    articles = desk.write({"en": ENGLISH, "fr": {"text": FRENCH, "language": "fr"}})
    done = desk.run("add", articles, "--json")
    assert (done.json["new_articles"], done.json["new_events"]) == (2, 1)
    assert "'fr (fr)'" in done.err
    assert desk.add("--reread")["reread"] == 0


def test_a_log_has_a_line_of_progress_only_while_more_is_to_come(monkeypatch, capsys):
    monkeypatch.setattr(
        console, "tqdm", lambda *given, **options: tqdm(*given, **options | {"delay": 1e-9})
    )
    monkeypatch.setenv(console.PACE_VARIABLE, "0")
    list(Extractor().fill(list(documents_from([ENGLISH] * 9))))
    assert "reading" not in capsys.readouterr().err
    list(Extractor().fill(list(documents_from([ENGLISH] * 40))))
    assert "reading: 32/40 articles" in capsys.readouterr().err


def fact(head, tail, score, article, status=None, date="", text="A is in B."):
    evidence = Evidence(article, 0, 10, text, Span(0, 1), Span(8, 9), status, "en", date)
    return Fact(head, "in", tail, score, [evidence], status, "v1")


def test_a_pooled_fact_has_its_best_score_all_its_evidence_and_its_latest_status():
    ada, acme, zeta = ENTITIES["Ada"], ENTITIES["Acme"], ENTITIES["Zeta"]
    left = fact(ada, acme, 0.7, "left", "former", "2024-05-01")
    other = fact(ada, zeta, 0.8, "other")
    joined = fact(ada, acme, 0.9, "joined", "current", "2020-01-01")
    pool = FactPool([left, other, joined])
    both = joined._replace(evidence=joined.evidence + left.evidence, status="former")
    assert (len(pool), list(pool), list(pool)) == (2, [both, other], [both, other])


def test_towns_that_articles_put_in_different_regions_stay_apart():
    def towns(*regions):
        places = (Entity("Elby", "Elby", "LOC", qualifier=region) for region in regions)
        return [
            each.tail.id for each in FactPool(fact(ENTITIES["Acme"], p, 1, "a") for p in places)
        ]

    assert towns("maine", "oregon", "maine") == ["Elby (maine)", "Elby (oregon)"]
    assert towns("maine", "", "united states") == ["Elby"]


def test_memory_does_not_grow_with_the_facts_and_entities():
    entities = EntityPool()

    def facts():
        for n in range(1000):
            firm = Entity(str(n), f"{n:2000}", "ORG")
            mentions = [Mention(firm, 0, Span(0, 1), 0, 1)]
            entities.add(Document("a", "A", sentences=[Sentence(0, 1, "A")], mentions=mentions))
            yield fact(ENTITIES["Ada"], firm, 0.9, str(n), text=f"{n:2000}")

    tracemalloc.start()
    counts = sum(1 for _ in FactPool(facts())), len(entities)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert counts == (1000, 1000)
    assert peak < 10**6  # the names take 2 MB, and so do the sentences
