import contextlib
import csv
import json
import re
import shlex
from pathlib import Path

import pytest

import factloom
from factloom.extraction import taggers as tagging
from factloom.extraction.entities import EntityFinder
from factloom.files import write_json_lines
from factloom.relations.schema import Schema
from tests.own_text.mentions import found_in
from tests.projects import cli

MANUAL = Path(__file__).parents[2] / "docs/own-relations.md"
ARTICLES = {
    "tellby.txt": "Mira Osk founded Tellby in 2009. Tellby is based in Varnholt.",
    "later.txt": "A title\n\nMira  Osk spoke first. Later Osk left Tellby.",
}
FACTS = "head,relation,tail\nMira Osk,founded,Tellby\nTellby,based_in,Varnholt\n"


@pytest.fixture(scope="module")
def followed(tmp_path_factory, encoder, tagger):
    """A folder in which the manual's commands were run, and what each command said."""
    folder = tmp_path_factory.mktemp("manual")
    (folder / "articles").mkdir()
    for name, text in ARTICLES.items():
        (folder / "articles" / name).write_text(text)
    (folder / "facts.csv").write_text(FACTS)
    small = {"label": ["--sheets-only"]}
    small |= {"train": ["--set", f"encoder={encoder}", "--set", "train.epochs=1"]}
    with contextlib.chdir(folder), pytest.MonkeyPatch.context() as patch:
        patch.setattr(tagging, "DEFAULT_MODEL", tagger)
        section = (
            MANUAL.read_text(encoding="utf-8").split("## Learn from known facts")[1].split("##")[0]
        )
        # Without its settings, so that the model is PARE.
        lines = re.findall(r"^factloom (.*?)(?: --set .*)?$", section, re.MULTILINE)
        outcomes = [cli(*words, *small.get(words[1], [])) for words in map(shlex.split, lines)]
    return folder, outcomes


@pytest.fixture
def extract(followed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folder, _ = followed
    # The model has had one step, so which direction it prefers is chance: keep both.
    monkeypatch.setattr(Schema, "stored", lambda *_: Schema(frozenset(["founded", "based_in"])))

    def run(*more, articles=folder / "articles"):
        fixed = ("-o", "found.jsonl", "--threshold", "0", "--json")
        return cli("relations", "extract", folder / "model", articles, *fixed, *more)

    return run


def found():
    return list(map(json.loads, Path("found.jsonl").read_text(encoding="utf-8").splitlines()))


def sheet(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as stream:
        return list(csv.DictReader(stream))


def test_the_manuals_commands(followed):
    folder, outcomes = followed
    assert [done.status for done in outcomes] == [0] * 4, [done.err for done in outcomes]
    assert "finding the 3 entities that the model knows" in outcomes[2].err
    assert [list(row.values()) for row in sheet(folder / "entities.csv")] == [
        ["Mira Osk", "Mira Osk", "PER", "", "3"],
        ["Tellby", "Tellby", "ORG", "", "3"],
        ["Varnholt", "Varnholt", "LOC", "", "1"],
    ]


def test_facts_carry_evidence_from_all_articles_and_the_models_scores(extract, followed, tagger):
    folder, _ = followed
    counts = extract("--ner", tagger, "--facts", folder / "facts.csv").json
    assert (counts["bags"], counts["facts"], counts["new_facts"]) == (4, 8, 6)
    facts = found()
    assert [fact["score"] for fact in facts] == sorted((f["score"] for f in facts), reverse=True)
    known = {fact["relation"]: fact for fact in facts if fact["known"]}
    evidence = known["founded"]["evidence"]
    assert sorted(ARTICLES[item["article"]][item["start"] : item["end"]] for item in evidence) == [
        "Later Osk left Tellby.",
        "Mira Osk founded Tellby in 2009.",
    ]
    rows = [
        {"text": e["text"], "h": {"id": 1, "pos": e["head_pos"]}, "t": {"pos": e["tail_pos"]}}
        for e in evidence
    ]
    [direct] = factloom.load(str(folder / "model")).predict(rows)
    assert known["founded"]["score"] == pytest.approx(direct["scores"]["founded"], abs=1e-5)

    extract("--entities", folder / "entities.csv", "--facts", folder / "facts.csv")
    assert [f for f in found() if "Varnholt" in f.values()] == [
        f for f in facts if "Varnholt" in f.values()
    ]
    assert extract("--ner", tagger, "--threshold", facts[3]["score"]).json["facts"] == 3


def test_ner_reads_past_its_length_and_leaves_out_an_unclear_short_name(tagger):
    finder = EntityFinder(tagger=tagging.TransformersTagger(tagger, "cpu"))
    sentences = ["Mira Osk " + "and " * 90 + "Tellby", "Tom Osk waved, and Osk left."]
    names = [[item.entity.id for item in items] for items in found_in(finder, *sentences)]
    assert (names, finder.ambiguous) == ([["Mira Osk", "Tellby"], ["Tom Osk"]], {"Osk": 1})


def test_ner_keeps_a_name_whole_at_its_apostrophe(tagger):
    [[item]] = found_in(
        EntityFinder(tagger=tagging.TransformersTagger(tagger, "cpu")), "and Tom’Mira left"
    )
    assert (*item.span, item.entity.id) == (4, 12, "Tom'Mira")


def test_text_becomes_neither_formula_nor_markup(extract):
    text = "=1+1 <q>said</q> <x>Bo</x> & <script>co</script>."
    write_json_lines(Path("a.jsonl"), [{"id": "<s>", "text": text, "language": "en"}])
    Path("e.csv").write_text("name\n=1+1\n<x>Bo</x>\n")
    for name in ("out.csv", "out.html"):
        assert extract("--entities", "e.csv", "-o", name, articles="a.jsonl").json["facts"] == 4
    assert {row["head"] for row in sheet("out.csv")} == {"'=1+1", "<x>Bo</x>"}
    assert {row["evidence"] for row in sheet("out.csv")} == {f"'{text} [<s>]"}
    page = Path("out.html").read_text(encoding="utf-8")
    assert not re.search("<[qxs]>|<script>co", page)
    assert page.count('<mark class="head">&lt;x&gt;Bo&lt;/x&gt;</mark> &amp; ') == 2


def test_articles_with_no_pair_give_an_empty_result_and_say_why(extract):
    Path("e.csv").write_text("name\nTellby\n")
    done = extract("--entities", "e.csv")
    assert (done.json["entities"], found()) == (1, [])
    assert "no sentence mentions two entities" in done.err


def test_refusals(extract, encoder):
    for more, message in (
        (("--ner", "stanza:nowhere"), "stanza.download('en', model_dir='nowhere')"),
        (("--ner", encoder), "was not trained to tag entities"),
        (("--ner", "."), "cannot load the NER model"),
        (("--ner", encoder, "--entities", "e.csv"), "Give one of them"),
        (("-o", "found.xlsx"), "End it in .jsonl, .csv, .html"),
        (("--entities", "e.csv", "--found-entities", "e.csv"), "would replace the input"),
    ):
        done = extract(*more)
        assert (done.status, message in done.err) == (2, True), done.err
    assert not list(Path().iterdir())


def test_with_no_flags_a_model_knows_its_names_but_no_facts(
    extract, followed, tagger, tmp_path, monkeypatch
):
    monkeypatch.setattr(tagging, "DEFAULT_MODEL", tagger)
    (tmp_path / "new.txt").write_text("Mira Osk founded Tellby. Tom Osk left Tellby.")
    counts = extract("--language", "en", articles="new.txt").json
    assert (counts["entities"], counts["new_facts"]) == (3, None)
    printed = cli("relations", "extract", followed[0] / "model", "new.txt", "-o", "new.csv").out
    assert ("facts" in printed, "new_facts" in printed, "bags" in printed) == (True, False, False)
    assert '"tail_name","status"' in Path("new.csv").read_text()
    german = extract("--language", "de", articles="new.txt")
    assert (german.json["entities"], "articles in de" in german.err) == (2, True)


def test_a_model_that_remembers_nothing_needs_a_tagger_for_the_language(followed, tagger, tmp_path):
    model = Path(__file__).parents[1] / "formats/1/relations"
    command = "relations", "extract", model, followed[0] / "articles", "-o", tmp_path / "f.jsonl"
    refused = cli(*command, "--language", "de")
    assert (refused.status, "is in de" in refused.err) == (2, True)
    assert cli(*command, "--ner", tagger, "--json").json["new_facts"] is None


def test_stanza_finds_entities_in_each_articles_language(extract, taggers, tmp_path):
    rows = [{"text": "Mira salió del puerto de Varnholt .", "language": "es"}]
    write_json_lines(tmp_path / "es.jsonl", rows)
    assert (
        extract("--ner", f"stanza:{taggers}", "--language", "es", articles="es.jsonl").status == 0
    )
    assert {fact["head"] for fact in found()} == {"Mira", "Varnholt"}
