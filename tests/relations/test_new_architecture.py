import pytest

import factloom
from factloom.files import read_json
from factloom.settings.relations import ARCHITECTURES, CommonSettings
from factloom.settings.section import parse
from tests.projects import aliases, relation_rows, repro, set_params
from tests.relations import toy


@pytest.fixture(autouse=True)
def _listed(monkeypatch):
    monkeypatch.setitem(ARCHITECTURES, "toy", toy.ENTRY)


def test_one_module_and_one_entry_go_through_the_pipeline(project, encoder):
    model = {"dataset": "facts", "encoder": encoder, "architecture": "toy", "doubt": 2.0}
    studies = {"cross_validate": ["toy"], "robustness": ["toy"], "folds": 2}
    set_params(project, {"relations.models.toy": model, "relations.studies": studies})
    repro(project)
    assert list(aliases("toy")) == [1]
    found = {path.stem: read_json(path) for path in project.glob("outputs/**/toy/*.json")}
    assert found["cv"]["over_folds"]["micro_f1"]["mean"] == 1
    assert found["robustness"]["sentence_orders"]["count"] == 0
    assert found["analysis"]["attention"] is None
    (record,) = factloom.load("models:/toy/1").predict(relation_rows(1), evidence=True)
    assert record["scores"]["born_in"] == 12 / 14
    assert record["evidence"]["born_in"][0]["weight"] == 1


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"architecture": "toy", "pad_slots": 2}, "here: unknown key 'pad_slots'"),
        ({"architecture": "toy", "doubt": "x"}, "here: doubt: found 'x'"),
        ({"doubt": 2.0}, "here: unknown key 'doubt'"),
        (
            {"architecture": "toi", "max_length": 64},
            "architecture: found 'toi'. Did you mean 'toy'",
        ),
    ],
)
def test_an_architecture_takes_only_its_own_keys(values, message):
    with pytest.raises(factloom.InputError, match=message):
        parse(CommonSettings, values, "here")
