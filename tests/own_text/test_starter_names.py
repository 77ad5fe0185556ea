"""The names and facts that the starter gives for articles as they are really written."""

import pytest

from factloom.files import write_json_lines
from tests.projects import process, read_lines

pytestmark = pytest.mark.starters

CEO, BASE, FOUNDER = "chief executive officer", "headquarters location", "founded by"
# Each article with its facts. No two of them share a person or a firm.
ARTICLES = {
    "odd space": (
        "He wrote it on Y\u202f. Ivo Lund founded Corvin Steel.",
        [("Corvin Steel", FOUNDER, "Ivo Lund")],
    ),
    "escapes": (
        "Nora O&#39;Dea is chief executive of Ekwall &amp; Roe, which is based in Z&uuml;rich.",
        [("Ekwall & Roe", CEO, "Nora O'Dea"), ("Ekwall & Roe", BASE, "Zürich")],
    ),
    "lines": (
        "Sales rise at Tellby Marine\r\nMira Osk, chief executive of Tellby Marine, said that "
        "sales had tripled.\r\nBy Greta Holm\r\nVarnholt Textiles was founded by Anders Berg.",
        [("Tellby Marine", CEO, "Mira Osk"), ("Varnholt Textiles", FOUNDER, "Anders Berg")],
    ),
    "hyphens": (
        "Petra Stahl is chief executive of Norvik Pharma-\nceuticals, which is based in Edin-\n"
        "burgh.",
        [
            ("Norvik Pharmaceuticals", CEO, "Petra Stahl"),
            ("Norvik Pharmaceuticals", BASE, "Edinburgh"),
        ],
    ),
    "marks": (
        "📢 **Ardent Foods** was founded by <b>Hugo Marsh</b>.",
        [("Ardent Foods", FOUNDER, "Hugo Marsh")],
    ),
    "ticker": (
        "Selwyn Bank (NYSE: SLWB), which is based in Denver, reported a profit.",
        [("Selwyn Bank", BASE, "Denver")],
    ),
    "father and son": (
        "Carl Renner, Jr. is chief executive of Oakhill Rail. His father, Carl Renner, founded "
        "Brandt Freight.",
        [("Oakhill Rail", CEO, "Carl Renner, Jr."), ("Brandt Freight", FOUNDER, "Carl Renner")],
    ),
    "one town": ("Lowell Boats is based in Elby, Ohio.", [("Lowell Boats", BASE, "Elby (ohio)")]),
    "another": ("Harlan Cheese is based in Elby, Utah.", [("Harlan Cheese", BASE, "Elby (utah)")]),
    "legal forms": (
        "Dana Frey is chief executive of Quorn Inc. Otto Wendt is chief executive of Quorn GmbH.",
        [("Quorn Inc", CEO, "Dana Frey"), ("Quorn GmbH", CEO, "Otto Wendt")],
    ),
    "foreign names": (
        "Lucia Moretti founded Forno della Valle.",
        [("Forno della Valle", FOUNDER, "Lucia Moretti")],
    ),
}


@pytest.fixture(scope="module")
def facts(tmp_path_factory):
    folder = tmp_path_factory.mktemp("starter")
    rows = ({"id": key, "text": text} for key, (text, _) in ARTICLES.items())
    write_json_lines(folder / "articles.jsonl", rows)
    command = "factloom", "relations", "extract", "starter", "articles.jsonl", "-o", "facts.jsonl"
    done = process(*command, cwd=folder, HF_HUB_OFFLINE="0")
    assert (done.status, "--language" in done.err) == (0, False), done.err
    return read_lines(folder / "facts.jsonl")


@pytest.mark.parametrize("article", ARTICLES)
def test_facts_join_whole_and_clean_names(facts, article):
    found = {
        (fact["head"].rstrip("."), fact["relation"], fact["tail"])
        for fact in facts
        if any(each["article"] == article for each in fact["evidence"])
    }
    assert found >= set(ARTICLES[article][1])


def test_a_ticker_is_no_entity(facts):
    assert not {"NYSE", "SLWB"} & {fact[end] for fact in facts for end in ("head", "tail")}


def test_offsets_count_both_characters_of_a_line_end(facts):
    text, _ = ARTICLES["lines"]
    (evidence,) = next(fact["evidence"] for fact in facts if fact["tail"] == "Anders Berg")
    assert text[evidence["start"] : evidence["end"]] == text.split("\r\n")[-1]
