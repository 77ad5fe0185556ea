import pytest

from factloom.registry import loading
from tests.servers.conftest import postgres  # noqa: F401
from tests.store import fakes


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.servers)])
def desk(request, tmp_path, monkeypatch):
    """An empty store with rule-following models, in each kind of database."""
    monkeypatch.setattr(loading, "load_predictor", fakes.load_predictor)
    on_server = request.param == "postgres"
    return fakes.Desk(tmp_path, request.getfixturevalue("postgres") if on_server else None)
