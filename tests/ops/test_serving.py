import pytest

import factloom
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


def answers(post, rows, key="inputs"):
    response = post({key: rows})
    assert response.status_code == 200, response.text
    return response.json()["predictions"]


def test_relations_are_served_and_a_restart_takes_up_a_new_champion(project):
    uri = "models:/pare@champion"
    first = factloom.load(uri)
    with serving(project, uri) as post:
        for rows in (ROWS, [TOKEN_ROW], [*ROWS, TOKEN_ROW]):
            for key in ("inputs", "dataframe_records"):
                assert answers(post, rows, key) == first.predict(rows)
        for row, cause in (
            (ROWS[0] | {"h": {"id": "x", "pos": [41, 58]}}, "[41, 58)"),
            ({"text": "no entities"}, "missing inputs ['h', 't']"),
        ):
            refusal = post({"inputs": [row]})
            assert (refusal.status_code, cause in refusal.text) == (400, True), refusal.text
        set_params(project, GOOD_TRAINING)
        repro(project)
        assert answers(post, ROWS) == first.predict(ROWS)
    with serving(project, uri) as post:
        assert answers(post, ROWS) == factloom.load(uri).predict(ROWS) != first.predict(ROWS)


def test_events_are_served(project):
    uri = "models:/esci@champion"
    with serving(project, uri) as post:
        for rows in (ARTICLES, [{"id": "a", "sentences": ["One."]}, ARTICLES[0]]):
            assert answers(post, rows) == factloom.load(uri).predict(rows)
        refusal = post({"inputs": [{"id": 1, "sentences": ["a", "b"], "sentence_no": [1]}]})
        assert (refusal.status_code, "sentence_no" in refusal.text) == (400, True)


@pytest.mark.parametrize(("name", "rows"), [("pare", ROWS), ("esci", ARTICLES)])
def test_the_pyfunc_model_has_a_signature_and_predicts(project, name, rows):
    import mlflow

    with connected(Project(project)):
        model = mlflow.pyfunc.load_model(f"models:/{name}@champion")
    assert len(model.metadata.signature.inputs.required_input_names()) == 2
    assert model.predict(rows) == factloom.load(f"models:/{name}@champion").predict(rows)
