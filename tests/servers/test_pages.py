"""The facts and events pages, in a real browser."""

import pytest
from playwright.sync_api import expect

from factloom.datasets.records import Article
from factloom.extraction.writing import GroupedArticle, event_writer, write_fact_page
from factloom.text.document import Entity, Evidence, Fact, Span

pytestmark = pytest.mark.servers

ALIASES = {"Acme": ("The Anvil Company",)}
TYPES = {"Acme": "ORG", "Acme Labs": "ORG", "York": "LOC", "New York": "LOC"}
TYPES |= dict.fromkeys(("Britain", "Ukraine", "U.S."), "LOC")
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


def write_events(path, *sentences):
    """An article for each list of sentences, whose first sentence is an event."""
    articles = [
        Article(n, tuple(range(1, len(own) + 1)), tuple(own)) for n, own in enumerate(sentences)
    ]
    records = [{"id": article.id, "pred_clusters": [[1]]} for article in articles]
    event_writer(path)(path, list(map(GroupedArticle.of_sentences, articles, records)))


@pytest.fixture
def page(browser, tmp_path):
    """The facts page. The events page lies beside it."""
    write_fact_page(tmp_path / "facts.html", [fact(*row) for row in ROWS])
    write_events(
        tmp_path / "events.html", ["A new mill opened in York."], ["O’Brien left New York."]
    )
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


def test_search_ignores_titles_and_the_dots_of_abbreviations(page, tmp_path):
    rows = [
        ("Mrozek", "met", "Ukraine", None, ["Mrozek, said Mr Ek, saw brown fields in Ukraine."]),
        ("Al Brown", "left", "Britain", None, ["Al Brown left Britain."]),
        ("Bo Ek", "toured", "U.S.", None, ["Bo Ek toured the U.S. by train."]),
    ]
    write_fact_page(tmp_path / "facts.html", [fact(*row) for row in rows])
    page.reload()
    assert found(page, "Mr Brown") == found(page, "Mr. Brown") == ["left", "met"]
    assert found(page, '"Mr Ek"') == ["met"]
    assert found(page, "U.K.")[0] == found(page, "UK")[0] == "left"
    assert found(page, "Reino Unido") == ["left"]
    assert (found(page, "US"), marks(page)) == (["toured"], ["U.S"] * 2)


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


def test_the_events_page_leads_to_the_match(page, tmp_path):
    sentences = [*(f"Day {n} was calm." for n in range(80)), "Then the dockers struck."]
    write_events(tmp_path / "events.html", ["Nothing happened."], sentences)
    page.goto((tmp_path / "events.html").as_uri())
    assert "numbers start again in each article" in page.inner_text("body")
    assert found(page, "dockers", ".text:visible") == sentences[-1:]
    expect(page.get_by_text("dockers")).to_be_in_viewport()
    page.get_by_role("button", name="Show the whole article").click()
    assert page.locator(".text:visible").all_inner_texts() == sentences
    assert len(found(page, "", ".text:visible")) == 82
