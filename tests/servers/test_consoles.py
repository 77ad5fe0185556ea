"""Prefect's and MLflow's own pages under `factloom up`, in a real browser."""

import re
import sqlite3
from contextlib import closing

import pytest
import requests
from playwright.sync_api import expect

from factloom.pages import write_page
from factloom.project import Project
from factloom.registry.connection import connected
from factloom.report import parts
from tests.flows.harness import eventually, toy_project
from tests.projects import set_params
from tests.servers.running import up

pytestmark = pytest.mark.servers

EPOCHS = "relations.models.pare.train.epochs"
PATIENCE = 120_000


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    stages = {"copy": {"cmd": "cp params.yaml seen"}}
    root = toy_project(tmp_path_factory.mktemp("consoles") / "p", stages)
    set_params(root, {"flows.schedules.yearly": {"cron": "0 3 1 1 *"}})
    return root


@pytest.fixture(scope="module")
def running(root):
    with up(root) as running:
        yield running


@pytest.fixture
def page(browser):
    with browser.new_page() as page:
        page.set_default_timeout(PATIENCE)
        page.route(re.compile(r"^https?://(?!127\.0\.0\.1:)"), lambda route: route.abort())
        yield page


def deployment_page(prefect):
    address = prefect.url.removesuffix("/api")
    return f"{address}/v2/deployments/deployment/{prefect.deployment()['id']}"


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
    assert "epochs: 7" in (root / "seen").read_text()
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


def test_a_reports_links_work_inside_mlflow(running, root, page):
    rows = parts.table("Long", "", ["n"], ([n] for n in range(100)))
    section = {"standing": [], "lead": rows, "plots": [], "tables": [], "examples": {}}
    sections = dict.fromkeys(["first", "second"], section | {"best": None})
    about = {"task": "relations", "written": "", "version": "", "overrides": None}
    write_page(root / "relations.html", "report.html", sections=sections, **about)
    with connected(Project(root)) as client:
        run = client.create_run("1").info.run_id
        client.log_artifact(run, str(root / "relations.html"))
    page.goto(f"{running.mlflow}/#/experiments/1/runs/{run}/artifacts/relations.html")
    frame = page.frame_locator("iframe#html")
    frame.get_by_role("link", name="second").click()
    expect(frame.locator("h2#second")).to_be_in_viewport()


def test_a_challenger_made_champion_in_mlflow_loses_its_alias(running):
    def call(method, path, **body):
        body |= {"name": "pare"}
        sent = {"params" if method == "GET" else "json": body}
        response = requests.request(method, f"{running.mlflow}/api/2.0/mlflow/{path}", **sent)
        assert response.ok, response.text
        return response.json()

    def aliases():
        return call("GET", "registered-models/get")["registered_model"]["aliases"]

    call("POST", "registered-models/create")
    for version, alias in (("1", "champion"), ("2", "challenger")):
        call("POST", "model-versions/create", source="s3://bucket/model")
        call("POST", "registered-models/alias", alias=alias, version=version)
    assert len(aliases()) == 2
    call("POST", "registered-models/alias", alias="champion", version="2")
    eventually(lambda: aliases() == [{"alias": "champion", "version": "2"}], patience=120)
