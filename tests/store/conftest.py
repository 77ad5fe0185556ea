from functools import cache

import pytest
import sqlalchemy
import typer.main

from factloom.registry import loading
from tests.servers.conftest import browser, running_postgres  # noqa: F401
from tests.store import fakes

built_once = cache(typer.main.get_command)  # or half of these tests' time would go to it


@pytest.fixture(scope="session")
def server_url(tmp_path_factory):
    with running_postgres(tmp_path_factory.mktemp("postgres")) as url:
        yield url


def emptied(url):
    with sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool).begin() as db:
        db.exec_driver_sql("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    return url.replace("+psycopg2", "")  # as a user writes it


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.servers)])
def desk(request, tmp_path, monkeypatch):
    """An empty store with rule-following models, in each kind of database."""
    monkeypatch.setattr(loading, "load_extractor", fakes.Extractor)
    monkeypatch.setattr(typer.main, "get_command", built_once)
    url = emptied(request.getfixturevalue("server_url")) if request.param == "postgres" else None
    return fakes.Desk(tmp_path, url)
