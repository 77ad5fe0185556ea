"""`describe --llm` against a stand-in. tests/servers/test_llama.py has a real server."""

import json
import re
from pathlib import Path

import pytest
import requests

import factloom
from factloom.datasets import services
from factloom.files import write_json_lines
from factloom.relations.chat import KEY_VARIABLE
from tests.chat_service import HANG_UP, completion, error, stand_in
from tests.projects import cli, repro, set_params

pytestmark = pytest.mark.usefixtures("_miniature_starters")

KEY = "made-up-key-0123"
SHEET = (
    "relation,wording,head_type,tail_type\n"
    "staff,{head} works for {tail}.,PER,ORG\n"
    "native,{head} was born in {tail}.,PER,LOC\n"
)
ARTICLE = "C works for K .\n\nshe was born in P ."


def fact(quotation="C works for K", head="C", relation="staff", tail="K", status="current"):
    return {"quotation": quotation, "head": head, "relation": relation, "tail": tail} | {
        "status": status
    }


def staff_in(text):
    return [fact(m[0], m[1], "staff", m[2]) for m in re.finditer(r"(\w) works for (\w)", text)]


@pytest.fixture
def service(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv(KEY_VARIABLE, KEY)
    monkeypatch.setattr(services, "FIRST_WAIT_SECONDS", 0)
    with stand_in() as service:
        service.read = staff_in
        assert describe("--llm", "small", "--llm-url", service.address).status == 0
        yield service


def describe(*options):
    Path("sheet.csv").write_text(SHEET)
    return cli("relations", "describe", "sheet.csv", "-o", "m", *options)


def extract(*texts, language="en"):
    rows = ({"id": n, "text": text, "language": language} for n, text in enumerate(texts))
    write_json_lines(Path("a.jsonl"), rows)
    return cli("relations", "extract", "m", "a.jsonl", "-o", "found.jsonl", "--json")


def found():
    facts = map(json.loads, Path("found.jsonl").read_text().splitlines())
    return {(each["head"], each["relation"], each["tail"]): each for each in facts}


def test_an_article_is_sent_once_and_its_facts_have_their_evidence_and_status(service):
    born = fact("she was born in P", "she", "native", "P")
    service.read = lambda _: [fact(" C  works\nfor K .", status="planned"), born]
    assert not service.requests
    for _ in range(2):
        assert extract(ARTICLE).status == 0
        assert {triple: each["status"] for triple, each in found().items()} == {
            ("C", "staff", "K"): "planned",
            ("C", "native", "P"): "current",
        }
    (evidence,) = found()["C", "native", "P"]["evidence"]
    assert ARTICLE[evidence["start"] : evidence["end"]] == "she was born in P ."
    (request,) = service.requests
    assert (request.path, request.key) == ("/v1/chat/completions", f"Bearer {KEY}")
    assert (request.body["model"], request.text) == ("small", "C works for K . she was born in P .")
    assert "{head} was born in {tail}." in request.body["messages"][0]["content"]
    assert not [p for p in Path().rglob("*") if p.is_file() and KEY.encode() in p.read_bytes()]


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        (fact("C is employed by K"), "quotation is not in the article"),
        (fact("C works for"), "lacks one of their ends"),
        (fact(""), "quotation is not in the article"),
        (fact(tail="P", relation="native"), "lacks one of their ends"),
        (fact(tail="C"), "lacks one of their ends"),
        (fact(tail=""), "lacks one of their ends"),
        (fact(tail="or"), "lacks one of their ends"),
        (fact(tail="works"), "no entity of the described type"),
        (fact(head="K", tail="C"), "no entity of the described type"),
    ],
)
def test_a_fact_counts_only_if_its_quotation_holds_both_entities(service, answer, reason):
    service.read = lambda _: [answer]
    done = extract(ARTICLE)
    assert (done.json["facts"], reason in done.err) == (0, True)


def test_a_quotation_may_run_over_sentences(service):
    service.read = lambda text: [fact(text, "C", "native", "P")]
    extract(ARTICLE)
    (evidence,) = found()["C", "native", "P"]["evidence"]
    assert (evidence["start"], evidence["end"]) == (0, len(ARTICLE))


def test_it_reads_the_starters_languages_and_sends_no_article_in_another(service):
    assert extract(ARTICLE, language="pt").json["facts"] == 1
    refused = extract("D works for L .", language="de")
    assert ("0 (de)" in refused.err, len(service.requests)) == (True, 1)


def test_a_long_article_is_sent_in_passages_that_overlap(service):
    sentences = [f"she was born in {n} " + "and " * 300 + "." for n in range(7)]
    assert extract("\n\n".join([*sentences, "C works for K ."])).status == 0
    numbers = ["".join(re.findall(r"\d", each.text)) for each in service.requests]
    assert numbers == ["012", "234", "456"]


@pytest.mark.parametrize(
    "fault",
    [
        completion('{"facts": [{"quot', "length"),
        completion(None, refusal="No."),
        error(400, "Too long.", "context_length_exceeded"),
    ],
)
def test_a_passage_with_no_answer_is_halved_and_at_last_reported(service, fault):
    service.faults = [fault, None, fault]
    for _ in range(2):
        done = extract(ARTICLE)
        assert list(found()) == [("C", "staff", "K")]
        assert "within its limits: 1 ('she was born in P .')" in done.err
    assert len(service.requests) == 3


@pytest.mark.parametrize(
    "fault",
    [
        error(429, "Slow down."),
        (502, "<html>Bad gateway</html>"),
        HANG_UP,
        (200, "<html>"),
        (200, {"choices": []}),
        completion("Here are the facts."),
        completion(json.dumps({"facts": [fact(relation="other")]})),
        completion(json.dumps({"facts": [fact(status="rumoured")]})),
    ],
)
def test_a_passing_failure_is_retried_and_a_lasting_one_keeps_the_answers(service, fault):
    service.faults = [fault, None] + [fault] * services.ATTEMPTS
    failed = extract(ARTICLE, "D works for L .")
    assert (failed.status, "answers so far are kept" in failed.err) == (1, True)
    assert (service.faults, Path("found.jsonl").exists()) == ([], False)
    service.requests.clear()
    assert extract(ARTICLE, "D works for L .").json["facts"] == 2
    assert [each.text for each in service.requests] == ["D works for L ."]


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (error(401, f"Bad key {KEY[:9]}***"), f"refuses the key in {KEY_VARIABLE}"),
        (error(400, f"Odd header {KEY}\x1b[2J"), "400: Odd header [key][2J."),
        (error(404, "No such model"), "Check the model's name"),
        (error(429, "Pay up", "insufficient_quota"), "429: Pay up"),
        ((307, ""), "a redirect is not followed"),
    ],
)
def test_a_refusal_is_not_retried_and_shows_no_key(service, fault, message):
    service.faults = [fault]
    done = extract(ARTICLE)
    assert (done.status, len(service.requests)) == (1, 1)
    assert (message in done.err, KEY[:9] in done.err) == (True, False)


def test_a_model_that_takes_no_temperature_is_asked_without(service):
    service.faults = [error(400, "Unsupported value: 'temperature'")]
    assert extract(ARTICLE, "D works for L .").json["facts"] == 2
    assert ["temperature" in each.body for each in service.requests] == [True, False, False]


def test_the_budget_stops_a_run_and_the_next_goes_on(service):
    extract("B works for H .")
    size = sum(len(each["content"]) for each in service.requests.pop().body["messages"])
    describe("--llm", "small", "--llm-url", service.address, "--llm-budget", 2 * size)
    texts = [f"{person} works for K ." for person in "CDF"]
    stopped = extract(*texts)
    assert (stopped.status, "budget" in stopped.err, len(service.requests)) == (1, True, 2)
    assert (extract(*texts).json["facts"], len(service.requests)) == (3, 3)


def test_the_memory_survives_a_cut_line_and_refuses_a_newer_format(service):
    extract(ARTICLE)
    memory = Path("cache/factloom/llm_answers.jsonl")
    memory.write_text(memory.read_text() + '{"request": "ab')
    for _ in range(2):
        assert extract(ARTICLE, "D works for L .").json["facts"] == 2
    assert len(service.requests) == 2
    memory.write_text(memory.read_text().replace('"format_version": 1', '"format_version": 2'))
    assert "from a newer factloom" in extract(ARTICLE).err


def test_no_other_key_is_sent_and_no_proxy_sees_local_text(service, monkeypatch):
    monkeypatch.delenv(KEY_VARIABLE)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with stand_in() as proxy:
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("http_proxy", proxy.address.removesuffix("/v1"))
        assert extract(ARTICLE).json["facts"] == 1
    assert (service.requests[0].key, proxy.requests) == (None, [])


def test_a_key_is_not_sent_unencrypted_to_another_machine(service, monkeypatch):
    monkeypatch.setattr(requests.Session, "send", lambda *_, **__: pytest.fail("it was sent"))
    describe("--llm", "small", "--llm-url", "http://llm.invalid/v1")
    assert "the key would travel unencrypted" in extract(ARTICLE).err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--llm", "small"), "no default address"),
        (("--llm-url", "http://127.0.0.1/v1"), "needs both --llm"),
        (("--llm", "a", "--llm-url", f"https://me:{KEY}@llm.invalid/v1"), "no user, password"),
        (("--llm", "a", "--llm-url", f"https://llm.invalid/v1?key={KEY}"), "or query"),
        (("--llm", "a", "--llm-url", "localhost:8080"), "give an address such as"),
        (("--llm", "a", "--llm-url", "http://localhost", "--encoder", "b"), "entailment model"),
    ],
)
def test_bad_options_are_refused_without_showing_a_key(options, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    done = describe(*options)
    assert (done.status, message in done.err, KEY in done.err) == (2, True, False)
    assert not Path("m").exists()


def test_rows_are_scored_by_their_sentences(service):
    ends = {"id": "c", "pos": [0, 1]}, {"id": "k", "pos": [12, 13]}
    rows = [{"text": "C works for K .", "h": h, "t": t} for h, t in (ends, ends[::-1])]
    scores = [each["scores"]["staff"] for each in factloom.load("m").predict(rows)]
    assert (scores, len(service.requests)) == ([1, 0], 1)


def test_as_a_teacher_it_labels_each_article_once_and_dvc_keeps_the_answers(service, project):
    describe("--llm", "small", "--llm-url", service.address)
    (articles := project / "data/own/articles").mkdir(parents=True)
    dataset = {"folder": "data/own", "articles": "articles", "teacher": "m", "language": "en"}
    set_params(project, {"relations.datasets.own": dataset})
    for name, text in enumerate(["C works for K .", "D works for L ."]):
        (articles / f"{name}.txt").write_text(text)
        repro(project, "relations-fetch@own")
    assert [each.text for each in service.requests] == ["C works for K .", "D works for L ."]
    lines = (project / "outputs/labelled/own/labelled.jsonl").read_text().splitlines()
    rows = [(row["h"]["id"], row["relation"], row["t"]["id"]) for row in map(json.loads, lines)]
    assert rows == [("C", "staff", "K"), ("K", "NA", "C"), ("D", "staff", "L"), ("L", "NA", "D")]
    assert "outputs/memory/own.llm" in (project / "dvc.lock").read_text()
    assert (project / "outputs/memory/own.llm/answers.jsonl").read_text().count("\n") == 3
