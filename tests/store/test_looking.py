import csv
import html
import re
import subprocess
import sys
from contextlib import contextmanager

import networkx
import psutil
import pytest
import requests
from playwright.sync_api import expect

from factloom.errors import InputError
from factloom.registry import loading
from factloom.store import queries, server
from factloom.store.database import Store
from tests.store import fakes

ODD = "=1+1 <img src=x onerror=alert(1)> O'Neil\"; -- 50% & {{7*7}}"
ARTICLES = {
    "a": {"text": "[Åda Lund/PER] founded [Norvik Bank/ORG].", "date": "2024-01-02"},
    "b": {
        "text": "[Norvik Bank/ORG] owns [Tellby/ORG]. [Norvik Bank/ORG] shut!",
        "date": "2024-03-04",
    },
    "c": {"text": "Thieves robbed [Norvik Bank/ORG] at night!", "date": "2025-05-06"},
    "<i>d</i>": {"text": f"[{ODD}/ORG] is in [Norvik Bay/LOC]!", "date": "2024-05-06"},
}


@pytest.fixture
def get(desk):
    desk.add(**ARTICLES)
    with Store(desk.address) as store:
        client = server.application(store).test_client()
        yield lambda headers=None, **query: client.get("/", query_string=query, headers=headers)


def relations(page):
    return re.findall(r'</td>\n<td class="label">([a-z ]+)</td>', page.text)


@pytest.mark.parametrize("many", [0, queries._MANY])
def test_a_name_gives_its_facts_marked_and_its_events_by_date(get, many, monkeypatch):
    monkeypatch.setattr(queries, "_MANY", many)
    page = get(q="norv ban")
    assert ("<h1>Norvik Bank</h1>" in page.text, relations(page)) == (True, ["founded", "owns"])
    assert '[<mark>Åda Lund</mark>/PER] founded [<mark class="tail">Norvik Bank</mark>' in page.text
    assert re.findall("<time>(.*?)</time>", page.text.split('id="events"')[1]) == [
        "2025-05-06",
        "2024-03-04",
    ]
    assert "Norvik Bay" in get(q="norvik").text.split("Other matches")[2]
    assert relations(get(q="ada")) == relations(get(entity="Åda Lund")) == ["founded"]
    assert all("No entity has a name like" in get(q=q).text for q in ("zebra", "%", "_", "'"))


def test_a_surname_finds_the_person_of_many_articles_first(get, desk):
    desk.add(lone="Snow fell in [Holt/LOC].", one="[Eva Holt/PER] sang.")
    assert "<h1>Holt</h1>" in get(q="holt").text
    desk.add(**{word: f"[Eva Holt/PER] {word}." for word in ("wrote", "swam", "voted")})
    page = get(q="holt").text
    assert ("<h1>Eva Holt</h1>" in page, "<bdi>Holt</bdi>" in page) == (True, True)


def test_a_long_way_between_two_names_is_cut(get, desk):
    desk.add(far=f"[Bo Ek/PER] met {'many ' * 200}at [Orvex/ORG]!")
    sentence = get(q="ek").text.split('class="text"')[1]
    assert ("many […] many" in sentence, "<mark>Orvex" in sentence) == (True, True)
    assert sentence.count("many") < 70


def test_filters_and_pages(get, monkeypatch):
    assert relations(get(q="bank", relation="owns")) == ["owns"]
    assert relations(get(q="bank", score=0.8)) == ["founded"]
    assert relations(get(since="2024-03-04")) == ["is in", "owns"]
    monkeypatch.setattr(server, "PAGE", 1)
    first, second = get(q="bank"), get(q="bank", page=2)
    assert (relations(first), relations(second)) == (["founded"], ["owns"])
    assert ("Next page" in first.text, "Next page" in second.text) == (True, False)
    for bad in ({"score": "high"}, {"score": "nan"}, {"since": "May"}, {"page": 10**30}):
        assert get(**bad).status_code == 400


def test_the_page_answers_only_to_its_own_name_and_cannot_write(get, desk):
    assert get(headers={"Host": "elsewhere.invalid"}).status_code == 400
    assert get().headers["Content-Security-Policy"].startswith("default-src 'none'")
    with Store(desk.address) as store, pytest.raises(InputError, match=r"read.?only"):  # noqa: SIM117
        with store.reading() as db:
            db.exec_driver_sql("DELETE FROM words")


def test_names_stay_text_everywhere(get, desk):
    pages = [get(q=ODD).text, get(entity=ODD, relation=ODD).text, get().text]
    pages += [desk.export(what, ".html").read_text() for what in ("facts", "entities", "events")]
    for page in pages:
        assert ("<img" in page, "<i>" in page, ODD in html.unescape(page)) == (False, False, True)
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


@contextmanager
def serving(desk):
    command = [sys.executable, "-m", "factloom", "store", "serve", desk.address, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process, process.stdout.readline().strip()
        finally:
            process.terminate()


@pytest.mark.servers
def test_the_command_serves_on_loopback(desk):
    desk.add(**ARTICLES)
    with serving(desk) as (process, address):
        sockets = psutil.Process(process.pid).net_connections()
        assert {s.laddr.ip for s in sockets if s.status == psutil.CONN_LISTEN} == {"127.0.0.1"}
        desk.add(e="[Bo Ek/PER] leads [Tellby/ORG].")
        assert relations(requests.get(address, {"q": "Ek"}, timeout=30)) == ["leads"]
        busy = desk.run("serve", "--port", address.strip("/").rpartition(":")[2])
        assert (busy.status, "Give another --port" in busy.err) == (2, True)


@pytest.mark.servers
def test_a_name_is_looked_up_in_a_browser(browser, tmp_path, monkeypatch):
    monkeypatch.setattr(loading, "load_extractor", fakes.Extractor)
    (desk := fakes.Desk(tmp_path)).add(**ARTICLES)
    with serving(desk) as (_, address), browser.new_page() as page:
        asked, cells = [], page.locator("#facts + div td:nth-child(2)")
        page.on("request", lambda request: asked.append(request.url))
        page.goto(address)
        page.fill("#search", "norvik bank")
        page.select_option("[name=relation]", "owns")
        page.click("button")
        expect(cells).to_have_text(["owns"])
        page.click("#facts + div >> text=Tellby >> nth=0")
        expect(page.locator("h1")).to_have_text("Tellby")
        page.fill("#search", "neil")
        page.click("button")
        expect(page.locator("h1")).to_have_text(ODD)
    assert all(url.startswith(address) for url in asked)


@pytest.mark.servers
def test_an_exported_page_can_be_searched(browser, tmp_path, monkeypatch):
    monkeypatch.setattr(loading, "load_extractor", fakes.Extractor)
    (desk := fakes.Desk(tmp_path)).add(**ARTICLES, e="So [Norvik Bank/ORG] owns [Tellby/ORG].")
    with browser.new_page() as page:
        for what, query in (("facts", "tellby"), ("entities", "ada"), ("events", "thieves")):
            page.goto(desk.export(what, ".html").as_uri())
            page.fill("#search", query)
            expect(page.locator("#count")).to_have_text(re.compile(rf"^1 of \d {what}"))
