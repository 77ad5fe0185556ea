"""Prefect's and MLflow's own pages under `factloom up`, in a real browser."""

import re
import sqlite3
from contextlib import closing
from functools import partial

import pytest
from playwright.sync_api import expect

from factloom.files import read_json
from factloom.pages import write_page
from factloom.project import Project
from factloom.registry.connection import connected
from factloom.report import parts
from tests.flows.harness import toy_project
from tests.projects import cli, set_params
from tests.servers.running import scheduled_run, up

pytestmark = pytest.mark.servers

EPOCHS = "relations.models.pare.train.epochs"
PATIENCE = 120_000


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    train = {"foreach": ["pare"], "do": {"cmd": "cp .factloom/run-overrides.json seen"}}
    stages = {"relations-train": train, "other": {"cmd": "touch other"}}
    root = toy_project(tmp_path_factory.mktemp("consoles") / "p", stages)
    set_params(root, {"flows.schedules.yearly": {"cron": "0 3 1 1 *"}})
    return root


@pytest.fixture(scope="module")
def running(root):
    with up(root) as running:
        yield running


@pytest.fixture
def stranger(browser):
    """A page in a browser that has not signed in."""
    with browser.new_page() as page:
        page.set_default_timeout(PATIENCE)
        yield page


@pytest.fixture
def page(stranger, running):
    for link in running.sign_in.values():
        stranger.goto(link, wait_until="commit")
        stranger.wait_for_url(lambda url: "token" not in url, wait_until="commit")
    return stranger


def deployment_page(prefect):
    address = prefect.url.removesuffix("/api")
    return f"{address}/v2/deployments/deployment/{prefect.deployment()['id']}"


@pytest.mark.parametrize(("server", "link"), [("prefect", "Deployments"), ("mlflow", "Models")])
def test_the_printed_link_signs_a_browser_in_to_its_server_alone(running, stranger, server, link):
    addresses = running.mlflow, running.prefect.url.removesuffix("/api")
    assert [stranger.goto(address).status for address in addresses] == [401, 401]
    assert "Open the link that `factloom up` printed." in stranger.content()
    stranger.goto(running.sign_in[server])
    stranger.get_by_role("link", name=link, exact=True).wait_for()  # MLflow's GenAI mode has none
    assert running.prefect.secret not in stranger.url
    statuses = [stranger.goto(address, wait_until="commit").status for address in addresses]
    assert statuses == {"mlflow": [200, 401], "prefect": [401, 200]}[server]


def test_a_signed_in_browser_may_open_prefects_websockets(running, page):
    address = running.prefect.url.replace("http", "ws", 1)
    page.goto(f"{running.prefect.url}/health")
    opening = """url => new Promise(done => {
        const socket = new WebSocket(url);
        socket.onopen = socket.onerror = event => done(event.type);
    })"""
    assert page.evaluate(opening, f"{address}/events/in") == "open"


def test_a_mistyped_override_is_explained_and_a_good_one_is_typed_in(running, root, page):
    prefect = running.prefect
    mistyped = prefect.start(settings=[f"{EPOCHS.replace('pare', 'pear')}=7"])
    assert "Did you mean 'pare'?" in prefect.end_of(mistyped)["message"]
    page.goto(f"{deployment_page(prefect)}/run")
    page.get_by_role("button", name="Add item").click()
    page.locator("div:has(> div > button:text('Add item')) textarea").fill(f"{EPOCHS}=7")
    with page.expect_response("**/create_flow_run") as created:
        page.get_by_role("button", name="Submit").click()
    assert prefect.end_of(created.value.json()["id"])["type"] == "COMPLETED"
    assert read_json(root / "seen") == {EPOCHS: 7}
    # Runs take turns, so the first one's process has by now written all that it had to say.
    log = (root / ".factloom/logs/flows.log").read_text()
    assert "Did you mean 'pare'?" in log
    assert "Traceback" not in log


def test_pausing_a_schedule_waits_for_a_busy_database(running, root, page):
    page.goto(deployment_page(running.prefect))
    switch = page.get_by_role("switch", name=re.compile("toggle .*January"))
    switch.wait_for()
    with (
        page.expect_response(lambda response: response.request.method == "PATCH") as answer,
        closing(sqlite3.connect(root / ".factloom/prefect/prefect.db", timeout=60)) as writer,
    ):
        writer.execute("BEGIN IMMEDIATE")
        with page.expect_request(lambda request: request.method == "PATCH"):
            switch.click()
        page.wait_for_timeout(2000)
    assert answer.value.status == 204
    assert [each["active"] for each in running.prefect.deployment()["schedules"]] == [False]


def test_a_schedule_added_in_prefect_keeps_the_saved_parameters(running, root, page):
    prefect = running.prefect
    saved = {"parameters": {"model": "pare", "settings": [f"{EPOCHS}=5"]}}
    prefect.call("PATCH", f"deployments/{prefect.deployment()['id']}", saved)
    (root / "other").unlink(missing_ok=True)
    page.goto(deployment_page(prefect))
    page.get_by_role("button", name="Schedule").first.click()
    page.get_by_role("textbox", name="Value").fill("20")
    page.get_by_role("combobox", name="Interval").click()
    page.get_by_role("option", name="Seconds").click()
    with page.expect_response("**/schedules") as created:
        page.get_by_role("button", name="Save").click()
    assert created.value.json()[0]["parameters"]["model"] is None
    page.close()
    assert prefect.end_of(scheduled_run(prefect))["type"] == "COMPLETED"
    assert (read_json(root / "seen"), (root / "other").exists()) == ({EPOCHS: 5}, False)


def test_a_reports_links_work_inside_mlflow(running, root, page):
    rows = parts.table("Long", "", ["n"], ([n] for n in range(100)))
    section = {"standing": [], "seeds": [], "lead": rows, "plots": [], "tables": [], "examples": {}}
    sections = dict.fromkeys(["first", "second"], section | {"best": None, "caution": ""})
    about = {"task": "relations", "written": "", "version": "", "overrides": None}
    write_page(root / "relations.html", "report.html", sections=sections, **about)
    with connected(Project(root)) as client:
        run = client.create_run("1").info.run_id
        client.log_artifact(run, str(root / "relations.html"))
    page.goto(f"{running.mlflow}/#/experiments/1/runs/{run}/artifacts/relations.html")
    frame = page.frame_locator("iframe#html")
    frame.get_by_role("link", name="second").click()
    expect(frame.locator("h2#second")).to_be_in_viewport()


def test_moving_the_champion_twice_in_mlflow_is_two_promotions(running, root, page, monkeypatch):
    monkeypatch.chdir(root)
    call = partial(running.ask_mlflow, "POST", name="pare")
    call("registered-models/create")
    for weights in "abcd":
        tags = [{"key": "factloom.fingerprint", "value": weights}]
        call("model-versions/create", source="s3://bucket/model", tags=tags)
    call("registered-models/alias", alias="champion", version="1")
    call("registered-models/alias", alias="challenger", version="3")
    for version in (2, 3):
        page.goto(f"{running.mlflow}/#/models/pare/versions/{version}")
        page.get_by_role("heading", name=f"Version {version}", exact=True).wait_for()
        page.get_by_title(re.compile("(Add|Edit) aliases")).click()
        page.get_by_role("dialog").get_by_role("combobox").fill("champion")
        page.get_by_text("champion").last.wait_for()  # among the choices
        page.keyboard.press("Enter")
        page.get_by_role("heading", name="Add/Edit alias").click()
        with page.expect_response("**/registered-models/alias"):
            page.get_by_role("button", name="Save aliases").click()

    # Before any command has looked at the registry.
    assert read_json(root / "results/passed_over.json")["models"] == {"pare": ["a", "b", "d"]}
    third = running.ask_mlflow("GET", "model-versions/get", name="pare", version="3")
    tags = {tag["key"]: tag["value"] for tag in third["model_version"]["tags"]}
    assert tags["factloom.reason"] == "Made champion by hand, in place of version 2."
    assert third["model_version"]["aliases"] == ["champion"]
    pruned = cli("models", "prune", "pare", "--keep", 0, "--dry-run", "--json").json
    assert pruned["would_delete"] == [1, 4]
    assert cli("models", "rollback", "pare", "--json").json["champion"] == 2
