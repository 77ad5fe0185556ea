"""What the store's exports show of odd names, and the exported pages in a browser."""

import csv
import html
import re

import networkx
import pytest
from playwright.sync_api import expect

from factloom.registry import loading
from tests.store import fakes

ODD = "=1+1 <video src=x onerror=alert(1)> O'Neil\"; -- 50% & {{7*7}}"
ARTICLES = {
    "a": {"text": "[Åda Lund/PER] founded [Norvik Bank/ORG].", "date": "2024-01-02"},
    "b": {
        "text": "[Norvik Bank/ORG] owns [Tellby/ORG]. [Norvik Bank/ORG] shut!",
        "date": "2024-03-04",
    },
    "c": {"text": "Thieves robbed [Norvik Bank/ORG] at night!", "date": "2025-05-06"},
    "<i>d</i>": {"text": f"[{ODD}/ORG] is in [Norvik Bay/LOC]!", "date": "2024-05-06"},
}


def test_names_stay_text_everywhere(desk):
    desk.add(**ARTICLES)
    pages = [desk.export(what, ".html").read_text() for what in ("facts", "entities", "events")]
    for page in pages:
        assert ("<video" in page, "<i>" in page, ODD in html.unescape(page)) == (False, False, True)
    for what in ("facts", "entities", "events"):
        with desk.export(what, ".csv").open(encoding="utf-8-sig") as stream:
            cells = [cell for row in csv.reader(stream) for cell in row]
        assert any(cell.startswith(f"'{ODD}") for cell in cells)
        assert not any(cell.startswith("=") for cell in cells)
    graph = networkx.read_graphml(desk.export("graph", ".graphml"))
    assert (graph.nodes[ODD], len(graph.edges)) == ({"label": ODD, "type": "ORG"}, 3)
    assert graph.edges[ODD, "Norvik Bay"]["relation"] == "is in"


def test_an_export_needs_a_known_suffix_and_spares_the_store(desk, tmp_path):
    desk.add(**ARTICLES)
    for what, target in (("graph", tmp_path / "g.csv"), ("facts", tmp_path / "news.db")):
        assert desk.run("export", what, "-o", target).status == 2
    assert len(desk.facts()) == 3


@pytest.mark.servers
def test_an_exported_page_can_be_searched(browser, tmp_path, monkeypatch):
    monkeypatch.setattr(loading, "load_extractor", fakes.Extractor)
    (desk := fakes.Desk(tmp_path)).add(**ARTICLES, e="So [Norvik Bank/ORG] owns [Tellby/ORG].")
    with browser.new_page() as page:
        for what, query in (("facts", "tellby"), ("entities", "ada"), ("events", "thieves")):
            page.goto(desk.export(what, ".html").as_uri())
            page.fill("#search", query)
            expect(page.locator("#count")).to_have_text(re.compile(rf"^1 of \d {what}"))
        page.set_viewport_size({"width": 360, "height": 740})
        page.goto(desk.export("facts", ".html").as_uri())
        assert page.locator("tbody td:last-child").first.bounding_box()["width"] > 300
