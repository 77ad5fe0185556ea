"""The page that `store serve` shows: through Flask's client, and then in a real browser."""

import subprocess
import sys
import threading
from contextlib import contextmanager
from functools import partial
from urllib.parse import urljoin

import lxml.html
import psutil
import pytest
import requests
from playwright.sync_api import expect
from werkzeug import Request, Response
from werkzeug.serving import make_server

from factloom.errors import InputError
from factloom.registry import loading
from factloom.store import browsing, profiles, queries, server
from factloom.store.database import Store
from tests.store import fakes

ODD = "=1+1 <video src=x onerror=alert(1)> O'Neil\"; -- 50% & {{7*7}} #1"
BANK, CEO = "[Norvik Bank/ORG]", "chief executive officer"
OUTAGE = f"A computer outage locked customers of {BANK} out of their accounts"
ARTICLES = {
    "post": {
        "text": f"{BANK} {CEO} [Åda Lund/PER]. {BANK} country [Norway/LOC].",
        "date": "2024-01-02",
        "url": "https://www.post.example/lund",
    },
    "bid": {
        "text": f"Money talks.\n\n[Tellby/ORG] soon parent organization {BANK}. Nobody knew.",
        "title": "A bid for Tellby",
        "date": "2024-03-04",
    },
    "outage": {"text": f"{OUTAGE} on Friday! Cards were refused.", "date": "2024-05-17"},
    "robbery": {"text": "Thieves robbed [Orvex/ORG] at night!", "date": "2024-05-18"},
    "outage-2": {"text": f"{OUTAGE} again! Cards were refused.", "date": "2024-05-20"},
    "exit": {
        "text": f"{BANK} no longer {CEO} [Åda Lund/PER]. {BANK} {CEO} [Bo Ek/PER].",
        "date": "2024-09-02",
    },
    "<q>odd</q>/../x": {
        "text": f"[Bo Ek/PER] founded [{ODD}/ORG]. So [{ODD}/ORG] country [Norway/LOC]!",
        "title": "<q>Odd</q>",
        "url": "javascript:alert(1)",
    },
}
NAMES = {
    "lse": "[London Stock Exchange/ORG] met [Deutsche Boerse/ORG].",
    "us": "The [United States/LOC] wrote to [Ukraine/LOC] and the [UK/LOC].",
    "howard": "[Michael Howard/PER] left [Howard University/ORG] with [Søren Müller/PER].",
    "short": "The [Conservative Party/ORG] met [Centers for Disease Control and Prevention/ORG].",
    "university": "[Howard University/ORG] grew in [Norvik Bay/LOC].",
}


class Reader:
    """Asks for pages, and reads parts of them by XPath."""

    def __init__(self, client):
        self.client = client

    def __call__(self, xpath, path="/", **query):
        response = self.client.get(path, query_string=query or None)
        assert response.status_code == 200, (path, query)
        found = lxml.html.fromstring(response.text).xpath(xpath)
        return [" ".join(getattr(each, "text_content", each.__str__)().split()) for each in found]

    def claims(self, path="/facts", **query):
        return self("//*[@class='triple']", path, **query)

    def link(self, text, path="/", **query):
        return self(f"//main//a[contains(., '{text}')]/@href", path, **query)[0]


@pytest.fixture
def store(desk):
    desk.add("--relations", "status", **ARTICLES)
    with Store(desk.address) as opened:
        yield opened


@pytest.fixture
def read(store):
    return Reader(fakes.page_client(store))


@pytest.fixture
def marker(store):
    return Reader(fakes.page_client(store, allow_marks=True))


@pytest.mark.parametrize("busy", [0, 2_000])
def test_an_entity_has_a_profile_a_timeline_and_neighbours(read, busy, monkeypatch):
    monkeypatch.setattr(queries, "_MANY", busy)
    monkeypatch.setattr(profiles, "_MANY", busy)
    monkeypatch.setattr(browsing, "_BUSY", busy)
    assert read("//h1 | //h2/text()[1]", q="norv ban")[:4] == [
        *("Norvik Bank", "Profile", "Timeline", "Neighbours")
    ]
    assert read("//dt | //dd//li/span[1]", q="norvik") == [
        *("Run by", f"{CEO} Bo Ek", f"{CEO} Åda Lund former"),
        *("Owns", "subsidiary Tellby planned"),
        *("Located in", "country Norway"),
    ]
    days = read("//*[@id='timeline']//li/p/time", q="norvik")
    assert days == ["2024-09-02", "2024-09-02", "2024-05-17", "2024-03-04", "2024-01-02"]
    assert read("//li[@class='event']//mark", q="norvik") == ["Norvik Bank"]
    assert set(read("//svg//text[@class='name']", q="norvik")) == {
        *("Bo Ek", "Åda Lund", "Tellby", "Norway")
    }
    assert read("//aside//li//time", q="norvik")[::4] == ["2024-09-02", "2024-01-02"]
    assert read("//*[@id='count']", "/articles", entity="Norvik Bank")[0].startswith("5 results")


def test_an_articles_further_events_are_folded(read, desk):
    desk.add(
        day="Fire hit [Cy Dahl/PER]! Police then held [Cy Dahl/PER]! A court freed [Cy Dahl/PER]!"
    )
    (shown,) = read("//li/div/p[@class='sentence']", q="dahl")
    folded = read("//details/p[@class='sentence']", q="dahl")
    assert [each.split()[0] for each in (shown, *folded)] == ["Fire", "Police", "A"]


def test_the_graph_links_neighbours_that_a_fact_links(read, desk):
    assert read("//svg/path[@class='between']", q="norvik") == []
    desk.add("--relations", "status", wed="[Bo Ek/PER] spouse [Åda Lund/PER].")
    assert len(read("//svg/path[@class='between']", q="norvik")) == 1


def test_search_finds_short_names_and_other_spellings(read, desk):
    desk.add(**NAMES)
    for typed, name in {
        "LSE": "London Stock Exchange",
        "l.s.e.": "London Stock Exchange",
        "US": "United States",
        "Tories": "Conservative Party",
        "Börse": "Deutsche Boerse",
        "Mr Howard": "Michael Howard",
        "howard": "Howard University",
        "ada": "Åda Lund",
        "muller": "Søren Müller",
        ODD: ODD,
    }.items():
        assert read("//h1", q=typed) == [name], typed
    assert read("//h1", q="UK") == read("//h1", q="Reino Unido")
    assert read("//nav[@class='matches']//a", q="norvik") == ["Norvik Bay"]
    assert read("//form[@role='search']//input/@name", entity="Ukraine") == ["q"]


def test_a_near_miss_is_suggested_and_never_taken(read, desk):
    desk.add(**NAMES)
    for typed, name in {
        "Norvick Bank": "Norvik Bank",
        "Micheal Howard": "Michael Howard",
        "Soren Mueller": "Søren Müller",
        "Telby": "Tellby",
        "Ukrayna": "Ukraine",
        "CDC": "Centers for Disease Control and Prevention",
        "Tell By": "Tellby",
        "London Stock Market": "London Stock Exchange",
    }.items():
        assert read("//*[@id='near']//a", q=typed)[:1] == [name], typed
    for typed in ("zebra", "%", "_", "'", "x" * 5_000):
        assert read("//*[@id='near']", q=typed) == []
    assert read("//main//li/a", read.link("titles", q="a bid")) == ["A bid for Tellby"]
    assert "Did you mean 'Tellby'?" in desk.run("show", "Telby").err


def test_a_surname_finds_the_person_of_many_articles_first(read, desk):
    desk.add(lone="Snow fell in [Holt/LOC].", one="[Eva Holt/PER] sang.")
    assert read("//h1", q="holt") == ["Holt"]
    desk.add(**{word: f"[Eva Holt/PER] {word}." for word in ("wrote", "swam", "voted")})
    assert read("//h1 | //nav[@class='matches']//a", q="holt") == ["Holt", "Eva Holt"]


def test_the_news_leads_with_changes_and_goes_by_the_day_of_publication(read, desk):
    old = {"text": "[Eva Holt/PER] founded [Orvex/ORG].", "date": "2001-01-01"}
    moved = {"text": "[Orvex/ORG] no longer country [Norway/LOC].", "date": "2025-01-01"}
    recalled = {"text": f"{'It rained. ' * 30}So [Orvex/ORG] no longer {CEO} [Cy Dahl/PER]."}
    left = {"text": f"[Tellby/ORG] no longer {CEO} [Di Moe/PER].", "date": "2024-02-01"}
    desk.add("--relations", "status", old=old, moved=moved, recalled=recalled, left=left)
    assert read("//main//section/@id")[:3] == ["changes", "events", "facts"]
    assert read("//*[@id='changes']//p[@class='claim-line']") == [
        f"Norvik Bank {CEO} Åda Lund former was current 1 source",
        "Tellby parent organization Norvik Bank planned 1 source",
        f"Tellby {CEO} Di Moe former 1 source",
    ]
    # The outage began before the robbery, and was reported again after it.
    assert read("//*[@id='events']//li/p") == ["2024-05-20", "2024-05-18", "no date"]
    assert read("//*[@id='facts']//*[@class='triple']") == [
        f"Norvik Bank {CEO} Bo Ek",
        "Eva Holt founded Orvex",
        f"Bo Ek founded {ODD}",
    ]
    assert len(read("//p[@class='sentence']", "/events", since="2024-05-19")) == 1


def test_a_sentence_leads_to_its_article_its_story_and_its_source(read):
    article = read.link("A bid for Tellby", "/facts")
    assert read("//*[@id='passage']", article) == [f"[Tellby/ORG] soon parent organization {BANK}."]
    assert read.claims(article) == ["Tellby parent organization Norvik Bank"]
    assert read.link("post.example", "/facts") == "https://www.post.example/lund"
    # An article's page gives the status that the article gave, and not today's.
    assert read("//*[contains(@class, 'status')]", "/article", id="post") == []

    event = read.link("event in 2 articles", "/events")
    assert read("//*[@id='sentences']//time", event) == ["2024-05-20", "2024-05-17"]
    (story,) = read("//*[@id='story']/a/@href", event)
    assert read("//*[@id='articles']//time", story) == ["2024-05-20", "2024-05-17"]


def test_a_long_way_between_two_names_is_cut(read, desk):
    desk.add(far=f"[Cy Dahl/PER] met {'many ' * 200}at [Orvex/ORG]!")
    (sentence,) = read("//p[@class='sentence']", q="dahl")
    assert ("many […] many" in sentence, sentence.count("many") < 70) == (True, True)


def test_lists_are_filtered_counted_and_paged(read, monkeypatch):
    assert len(read.claims(entity="Norvik Bank", relation=CEO)) == 2
    assert read.claims(status="former") == [f"Norvik Bank {CEO} Åda Lund"]
    assert (len(read.claims(score=0.9)), read.claims(score=0.91)) == (6, [])
    assert len(read.claims(since="2024-03-04")) == 3
    assert read.claims("/timeline", entity="Norvik Bank", status="planned") == [
        "Tellby parent organization Norvik Bank"
    ]
    everything = read.claims()
    monkeypatch.setattr(server, "PAGE", 4)
    assert read("//*[@id='count'] | //*[@class='pager']/*", "/facts") == [
        *("6 results, those with the most sources first", "1 to 4 of 6", "Next page")
    ]
    assert read.claims() + read.claims("/facts" + read.link("Next page", "/facts")) == everything
    assert read("//*[@class='pager']/a", "/facts", page=2) == ["Previous page"]
    monkeypatch.setattr(browsing, "COUNTED", 5)
    assert read("//*[@id='count']", "/facts")[0].startswith("5 or more results")


def test_a_bad_address_is_explained(read):
    for address, (status, words) in {
        "/facts?score=high": (400, "“score” as a number from 0 to 1"),
        "/facts?score=nan": (400, "“score”"),
        "/facts?since=May": (400, "such as 2024-01-31"),
        "/facts?status=old": (400, "current, planned"),
        f"/events?page={10**30}": (400, "“page”"),
        "/?entity=Nobody%00": (404, "no entity “Nobody”"),
        "/article?id=none": (404, "no article “none”"),
        "/story/999": (404, "no story 999"),
        "/event/999": (404, "no event 999"),
        f"/fact/{10**30}": (404, "not found"),
        "/nowhere": (404, "not found"),
    }.items():
        response = read.client.get(address)
        assert (response.status_code, words in response.text) == (status, True), address
        assert 'id="search"' in response.text


def test_every_link_leads_to_a_page_on_which_users_text_stays_text(marker):
    due, seen, outside = ["/"], {"/"}, set()
    for address in due:
        page = marker.client.get(address).text
        assert "<video" not in page
        assert "<q>" not in page
        for link in marker("//a/@href | //@src", address):
            if not (link := urljoin(address, link).partition("#")[0]).startswith("/"):
                outside.add(link)
            elif link not in seen and not link.startswith("/static/"):
                seen.add(link)
                due.append(link)
    assert outside == {"https://www.post.example/lund"}
    assert {"fact", "event", "story", "article", "marks", "timeline"} <= {
        address.partition("?")[0].split("/")[1] for address in seen
    }


def test_a_profile_dates_a_fact_by_its_change(read, desk):
    again = f"It is still said that [Tellby/ORG] soon parent organization {BANK}."
    desk.add("--relations", "status", again={"text": again, "date": "2024-12-01"})
    assert read("//*[@id='profile']//time", q="tellby") == ["2024-03-04"]


def test_an_empty_store_has_a_page(desk):
    with Store(desk.address, create=True) as store:
        read = Reader(fakes.page_client(store))
        assert "no articles yet" in read("//main")[0]


def test_by_default_the_page_cannot_write_and_answers_only_to_its_own_name(read, store):
    assert read("//form[@class='marks']", "/facts") == []
    assert read.client.post("/fact/1", data={"mark": "wrong"}).status_code == 403
    assert read.client.get("/", headers={"Host": "elsewhere.invalid"}).status_code == 403
    assert read.client.get("/").headers["Content-Security-Policy"].startswith("default-src 'none'")
    with pytest.raises(InputError, match=r"read.?only"), store.reading() as db:
        db.exec_driver_sql("DELETE FROM words")


def test_a_mark_changes_the_store_and_can_be_withdrawn(marker, desk):
    (fact,) = marker("//form[@class='marks']/@action", "/facts", status="planned")
    key, before = "Tellby parent organization Norvik Bank", desk.facts(key="confirmed")
    for mark, confirmed, pressed in (("right", True, ["Right"]), ("wrong", None, ["Wrong"])):
        assert marker.client.post(fact, data={"mark": mark}).location == fact
        assert desk.facts(key="confirmed").get(key) is confirmed
        assert marker("//*[@aria-pressed='true']", "/marks") == pressed
    assert "Owns" not in marker("//dt", q="norvik")
    (withdrawal,) = marker("//*[@aria-pressed='true']/@value", fact)
    marker.client.post(fact, data={"mark": withdrawal})
    assert (desk.facts(key="confirmed"), marker.claims("/marks")) == (before, [])
    assert marker.client.post(fact, data={"mark": "maybe"}).status_code == 400
    assert "has no fact 999" in marker.client.post("/fact/999", data={"mark": "right"}).text


def test_a_mark_needs_the_secret_and_the_pages_own_origin(marker, desk):
    before, wrong = desk.facts(), {"data": {"mark": "wrong"}}
    stranger = marker.client.application.test_client()
    assert stranger.get("/?token=guess").status_code == 401
    assert stranger.post("/fact/1", **wrong).status_code == 401
    for headers in (
        {"Origin": "http://elsewhere.invalid"},
        {"Origin": "http://localhost:9"},
        {"Origin": "null"},
        {"Host": "elsewhere.invalid", "Authorization": "Bearer sesame"},
    ):
        assert marker.client.post("/fact/1", headers=headers, **wrong).status_code == 403
    assert desk.facts() == before


@contextmanager
def serving(desk, *options):
    command = [sys.executable, "-m", "factloom", "store", "serve", desk.address, "--port", "0"]
    with subprocess.Popen([*command, *options], stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process, process.stdout.readline().strip()
        finally:
            process.terminate()


def test_the_command_serves_on_loopback_and_asks_for_its_secret(desk):
    desk.add(**ARTICLES)
    with serving(desk) as (process, link):
        sockets = psutil.Process(process.pid).net_connections()
        assert {s.laddr.ip for s in sockets if s.status == psutil.CONN_LISTEN} == {"127.0.0.1"}
        desk.add(e="[Cy Dahl/PER] leads [Tellby/ORG].")
        address, _, secret = link.partition("/?token=")
        ask = partial(requests.get, address, {"q": "Dahl"}, timeout=30)
        assert (ask().status_code, "Dahl" in ask().text) == (401, False)
        assert ">leads<" in ask(headers={"Authorization": f"Bearer {secret}"}).text
        busy = desk.run("serve", "--port", address.rpartition(":")[2])
        assert (busy.status, "Give another --port" in busy.err) == (2, True)


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """A store, and the link that its server printed."""
    desk = fakes.Desk(tmp_path_factory.mktemp("served"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(loading, "load_extractor", fakes.Extractor)
        desk.add("--relations", "status", **ARTICLES, **NAMES, long=f"[{'W' * 90}/ORG] shut!")
    with serving(desk, "--allow-marks") as (_, link):
        yield desk, link


@pytest.fixture
def page(browser, served):
    """A browser on the first page. It must ask nothing of another host, and meet no error."""
    asked, errors = [], []
    with browser.new_page() as page:
        page.on("request", lambda request: asked.append(request.url))
        page.on("console", lambda message: errors.append(message.text))
        page.on("pageerror", errors.append)
        sign_in(page, served[1])
        yield page
    assert {url.split("/")[2].rpartition("@")[2] for url in asked} == {served[1].split("/")[2]}
    assert errors == []


def sign_in(page, link):
    page.goto(link)
    page.wait_for_url(link.partition("?")[0])


@pytest.mark.servers
def test_a_server_on_another_port_gets_no_credential_and_cannot_embed_the_page(browser, served):
    address, received = served[1].partition("?")[0], []

    @Request.application
    def neighbour(request):
        received.extend(request.headers.keys())
        page = f'<iframe src="{address}facts"></iframe><a href="{address}facts">Facts</a>'
        return Response(page, mimetype="text/html")

    other = make_server("127.0.0.1", 0, neighbour, threaded=True)
    threading.Thread(target=other.serve_forever, args=(0.01,), daemon=True).start()
    with browser.new_page() as page:
        assert page.goto(address).status == 401
        sign_in(page, served[1])
        with page.expect_response(f"{address}facts") as framed:
            page.goto(f"http://127.0.0.1:{other.server_port}/")
        page.click("a")
        expect(page.locator("#count")).to_contain_text("6 results")
    other.shutdown()
    assert framed.value.status == 403
    assert {"Host", "Cookie", "Authorization"} & set(received) == {"Host"}


def look_up(page, typed):
    page.fill("#search", typed)
    with page.expect_navigation():
        page.press("#search", "Enter")


@pytest.mark.servers
def test_searching_in_a_browser(page):
    assert "token" not in page.url
    look_up(page, "Ukraine")
    look_up(page, "LSE")
    expect(page.locator("h1")).to_have_text("London Stock Exchange")
    look_up(page, "Norvick Bank")
    page.click("#near a >> nth=0")
    page.click("svg a:has-text('Tellby') circle")
    expect(page.locator("h1")).to_have_text("Tellby")
    page.click("#timeline a.article")
    expect(page.locator("#passage")).to_be_in_viewport()
    look_up(page, "neil")
    expect(page.locator("h1")).to_have_text(ODD)


@pytest.mark.servers
def test_after_back_the_form_shows_what_the_list_obeys(page):
    page.click("nav >> text=Facts")
    page.select_option("[name=relation]", CEO)
    page.click("button:text('Filter')")
    expect(page.locator("#count")).to_contain_text("2 results")
    page.go_back()
    expect(page.locator("#count")).to_contain_text("6 results")
    expect(page.locator("[name=relation]")).to_have_value("")
    page.go_forward()
    expect(page.locator("[name=relation]")).to_have_value(CEO)
    look_up(page, "norvik")
    look_up(page, "tellby")
    page.go_back()
    expect(page.locator("h1")).to_have_text("Norvik Bank")
    expect(page.locator("#search")).to_have_value("norvik")


@pytest.mark.servers
def test_every_kind_of_page_fits_a_phone(page):
    page.set_viewport_size({"width": 360, "height": 740})
    lists = "changes", "events", "facts", "timeline?entity=Norvik Bank"
    for path in ("", "?q=norvik", "?q=www", *lists, "fact/1", "event/1", "article?id=bid"):
        page.goto(urljoin(page.url, f"/{path}"))
        assert page.evaluate("document.documentElement.scrollWidth") == 360, path
        assert page.locator(".sentence").first.bounding_box()["width"] > 280, path


@pytest.mark.servers
def test_marking_a_fact_in_a_browser(page, served):
    desk, key = served[0], "Tellby parent organization Norvik Bank"
    page.click("nav >> text=Facts")
    row = page.locator("li", has_text="Tellby")
    row.get_by_role("button", name="Wrong").click()
    expect(row.get_by_role("button", pressed=True)).to_have_text("Wrong")
    assert (page.url.endswith("/facts"), key in desk.facts()) == (True, False)
    page.click("nav >> text=Marks")
    row.get_by_role("button", name="Right").click()
    expect(row.get_by_role("button", pressed=True)).to_have_text("Right")
    page.go_back()
    expect(row.get_by_role("button", pressed=True)).to_have_text("Right")
    row.get_by_role("button", name="Right").click()
    expect(row.get_by_role("button", pressed=True)).to_have_count(0)
    assert desk.facts(key="confirmed")[key] is False
