"""The facts and events pages, in a real browser."""

import pytest
from playwright.sync_api import expect

from factloom.datasets.records import Article
from factloom.extraction.writing import GroupedArticle, event_writer, write_fact_page
from factloom.text.document import Entity, Evidence, Fact, Span

pytestmark = pytest.mark.servers

ALIASES = {"Acme": ("The Anvil Company",)}
TYPES = {"Acme": "ORG", "Acme Labs": "ORG", "York": "LOC", "New York": "LOC"}
FILLER = "The works grew year by year. " * 10
ROWS = [
    ("Søren Dahl", "works_for", "Acme Labs", True, ["Søren Dahl joined Acme Labs."]),
    ("Acme", "based_in", "York", False, ["Acme has a new home in York.", "Acme bakes in York."]),
    ("Ann O’Brien", "born_in", "New York", False, ["Ann O’Brien is from New York."]),
    ("<b>Bo's</b>", "owns", "York", True, [f"<b>Bo's</b> came. {FILLER}It snowed. {FILLER}York."]),
]


def fact(head, relation, tail, known, texts):
    ends = [Entity(n, n, TYPES.get(n, "PER"), ALIASES.get(n, ())) for n in (head, tail)]

    def evidence(text):
        spans = (Span(text.index(e.name), text.index(e.name) + len(e.name)) for e in ends)
        return Evidence("a.txt", 0, len(text), text, *spans)

    return Fact(ends[0], relation, ends[1], 0.9, list(map(evidence, texts)), known=known)


@pytest.fixture
def page(browser, tmp_path):
    """The facts page. The events page lies beside it."""
    write_fact_page(tmp_path / "facts.html", [fact(*row) for row in ROWS])
    texts = ["A new mill opened in York.", "O’Brien left New York."]
    articles = [Article(n, (1,), (text,)) for n, text in enumerate(texts)]
    records = [{"id": article.id, "pred_clusters": [[1]]} for article in articles]
    path = tmp_path / "events.html"
    event_writer(path)(path, list(map(GroupedArticle.of_sentences, articles, records)))
    with browser.new_page() as page:
        page.goto((tmp_path / "facts.html").as_uri())
        yield page


def found(page, query, cells="tbody tr:visible td:nth-child(2)"):
    page.fill("#search", query)
    return page.locator(cells).all_inner_texts()


def marks(page):
    return page.evaluate("[...CSS.highlights.get('match')].map(String)")


def test_search_finds_and_ranks_names(page):
    for query, relations in {
        "o'brien": ["born_in"],
        "Soren": ["works_for"],
        "anvil company": ["based_in"],
        "Acme": ["based_in", "works_for"],
        "New York": ["born_in"],
        "york": ["based_in", "owns", "born_in"],
        "“new home”": ["based_in"],
        '"home new"': [],
        "home new": ["based_in"],
        "works for": ["works_for"],
        "known": [],
        "<b>bo's (": [],
        "": [row[1] for row in ROWS],
    }.items():
        assert found(page, query) == relations, query


def test_the_matching_sentence_is_shown_and_marked(page):
    evidence = "tbody tr:visible .text:visible"
    assert (found(page, "bakes", evidence), marks(page)) == (["Acme bakes in York."], ["bakes"])
    assert found(page, "dahl joined", evidence) == ["Søren Dahl joined Acme Labs."]
    assert found(page, "soren", "tbody tr:visible td:first-child") == ["Søren Dahl PER"]
    assert marks(page) == ["Søren"] * 2
    assert len(found(page, "came", evidence)[0]) < 250
    assert found(page, "snowed", evidence) == ROWS[3][4]


def test_filters_apply_after_back(page, tmp_path):
    page.fill("#search", "acme")
    page.check("#only-new")
    page.goto((tmp_path / "events.html").as_uri())
    page.go_back()
    expect(page.locator("#count")).to_have_text("1 of 4 facts")


def test_the_evidence_fits_a_phone(page):
    page.set_viewport_size({"width": 360, "height": 740})
    box = page.locator("tbody td:last-child").first.bounding_box()
    assert 300 < box["width"] <= 360 - box["x"]
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_the_events_page_is_searched_alike(page, tmp_path):
    page.goto((tmp_path / "events.html").as_uri())
    for query in ("new york", "O'Brien"):
        assert found(page, query, ".text:visible") == ["O’Brien left New York."]
    assert marks(page) == ["O’Brien"]
