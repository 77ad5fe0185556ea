import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

import pytest

import factloom
from factloom.extraction import taggers as tagging
from factloom.project import Project
from factloom.registry.connection import connected
from tests.encoders import sample_rows
from tests.projects import GOOD_TRAINING, relation_rows, repro, set_params
from tests.serving import serving

ROWS = relation_rows(3, 7000)
TOKEN_ROW = {
    "token": ["x", "founded", "y"],
    "h": {"id": 1, "pos": [0, 1]},
    "t": {"id": 2, "pos": [2, 3]},
}
ARTICLES = sample_rows("sample_events", "test")[:3]
TEXTS = [
    "Workers went on strike in Varnholt on Monday. The police said that Tellby had been closed.",
    "Mira Osk founded Tellby in the spring. Tom has been working for Tellby ever since that day.",
]


@pytest.fixture
def default_tagger(project, tagger):
    """A folder with the default NER model's name, which the server finds too.

    The tests' versions are registered without the starter's weights, so they get its cards alone.
    """
    weights = shutil.ignore_patterns("*.safetensors")
    for code in project.glob(".factloom/mlflow/artifacts/*/models/*/artifacts/code/factloom"):
        starter = Path(factloom.__file__).parent / "starters/relations"
        shutil.copytree(starter, code / "starters/relations", ignore=weights)
    shutil.copytree(tagger, project / tagging.DEFAULT_MODEL)
    yield
    tagging.named_tagger.cache_clear()


def answers(post, rows, key="inputs", **params):
    response = post({key: rows, "params": params})
    assert response.status_code == 200, response.text
    return response.json()["predictions"]


def refusal(post, rows, **params):
    response = post({"inputs": rows, "params": params})
    assert response.status_code == 400
    assert len(response.text) < 1000
    return response.json()["message"]


def check_plain_text(post, model):
    first = {"id": 7, "text": TEXTS[0], "language": "en", "date": "14 de marzo de 2024"}
    rows = [first, {"text": f"<p>{TEXTS[1]}</p>"}]
    bare = [{"text": text} for text in TEXTS]
    for key, sent, texts in (
        ("inputs", rows, rows),
        ("dataframe_records", rows, rows),
        ("inputs", rows[1:], rows[1:]),
        ("inputs", rows[0], rows[:1]),
        ("inputs", {"text": TEXTS}, TEXTS),
        ("instances", bare, TEXTS),
    ):
        assert answers(post, sent, key, threshold=0.01) == model.extract(texts, threshold=0.01)
    assert answers(post, bare) == model.extract(TEXTS)
    assert model.extract(TEXTS, threshold=0.99) != model.extract(TEXTS, threshold=0.01)
    assert "threshold: found 5" in refusal(post, bare, threshold=5)
    assert "1,000,000" in refusal(post, [{"text": "word " * 400_000}])
    assert "1,000,000" in refusal(post, [{"text": "word " * 10_000}] * 40)
    assert "no row with a known key" in refusal(post, [{"txet": "a"}])


def test_relations_are_served_and_a_restart_takes_up_a_new_champion(project, default_tagger):
    uri = "models:/pare@champion"
    first = factloom.load(uri)
    with serving(project, uri) as post:
        for rows in (ROWS, [TOKEN_ROW], [*ROWS, TOKEN_ROW]):
            for key in ("inputs", "dataframe_records"):
                assert answers(post, rows, key) == first.predict(rows)
        assert answers(post, TOKEN_ROW) == first.predict([TOKEN_ROW])
        columns = {key: [row[key] for row in ROWS] for key in ("text", "h", "t")}
        assert answers(post, columns) == first.predict(ROWS)
        assert "[41, 58)" in refusal(post, [ROWS[0] | {"h": {"id": "x", "pos": [41, 58]}}])
        assert "100,000" in refusal(post, [ROWS[0] | {"text": "word " * 40_000}])
        assert "plain `text`" in refusal(post, ROWS, threshold=0.5)
        check_plain_text(post, first)
        facts = answers(post, {"text": TEXTS[1]}, threshold=0.01)
        found = {(f["head_name"], f["head_type"], f["model"]) for f in facts}
        assert ("Tellby", "ORG", first.version) in found
        set_params(project, GOOD_TRAINING)
        repro(project)
        assert answers(post, ROWS) == first.predict(ROWS)
    with serving(project, uri) as post:
        assert answers(post, ROWS) == factloom.load(uri).predict(ROWS) != first.predict(ROWS)


def test_events_are_served(project):
    uri = "models:/esci@champion"
    model = factloom.load(uri)
    with serving(project, uri) as post:
        for rows in (ARTICLES, [{"id": "a", "sentences": ["One."]}, ARTICLES[0]]):
            assert answers(post, rows) == model.predict(rows)
        assert answers(post, ARTICLES[0]) == model.predict(ARTICLES[:1])
        uneven = {"id": 1, "sentences": ["a", "b"], "sentence_no": [1]}
        assert "sentence_no" in refusal(post, [uneven])
        assert "100,000" in refusal(post, [{"id": 1, "sentences": ["word " * 40_000, "b"]}])
        long = [{"id": n, "sentences": ["a"] * 400} for n in range(2)]
        assert "159,600 pairs" in refusal(post, long)
        check_plain_text(post, model)


@pytest.mark.parametrize(("name", "rows"), [("pare", ROWS), ("esci", ARTICLES)])
def test_eight_first_requests_at_once_load_the_model_once(project, name, rows):
    import mlflow

    uri = f"models:/{name}@champion"
    expected = factloom.load(uri).predict(rows)
    with connected(Project(project)):
        model = mlflow.pyfunc.load_model(uri)
    with mock.patch("factloom.load", wraps=factloom.load) as load, ThreadPoolExecutor(8) as pool:
        assert list(pool.map(model.predict, [rows] * 8)) == [expected] * 8
    assert load.call_count == 1
