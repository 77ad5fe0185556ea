import base64
import re
import stat

import pytest

from factloom import access
from factloom.project import Project

GUARD = access.Guard("s3cret", "Open the link.")
HERE = {"host": "127.0.0.1:4200"}
BEARER = {"authorization": "Bearer s3cret"}


def basic(text):
    return {"authorization": f"Basic {base64.b64encode(text.encode()).decode()}"}


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        (BEARER, None),
        (basic("s3cret"), None),
        (basic("anyone:s3cret"), None),
        (BEARER | {"host": "localhost:9000", "origin": "http://localhost:9000"}, None),
        ({}, 401),
        (basic("s3cret:wrong"), 401),
        ({"authorization": "Basic é"}, 401),
        (BEARER | {"host": "site.example:4200"}, 403),
        (BEARER | {"host": "localhost.site.example"}, 403),
        (BEARER | {"origin": "http://site.example"}, 403),
        (BEARER | {"origin": "http://127.0.0.1:8000"}, 403),
        (BEARER | {"origin": "null"}, 403),
        (BEARER | {"sec-fetch-site": "same-site", "sec-fetch-dest": "script"}, 403),
        (BEARER | {"sec-fetch-site": "cross-site", "sec-fetch-dest": "iframe"}, 403),
        (BEARER | {"sec-fetch-site": "cross-site", "sec-fetch-dest": "document"}, None),
    ],
)
def test_who_is_let_in(headers, status):
    answer = GUARD.check("/api/flows", "", HERE | headers)
    assert (answer and answer.status) == status


def test_the_link_gives_a_browser_a_password_that_ends_with_the_server():
    page = GUARD.check("/v2/runs", "q=a+b&token=s3cret", HERE)
    (password,) = re.findall(r'"factloom", "(\w+)"', page.text)
    signed_in = HERE | basic(f"factloom:{password}")
    assert GUARD.check("/", "", signed_in) is None
    assert access.Guard("s3cret", "").check("/", "", signed_in).status == 401
    assert GUARD.check("/", "token=wrong", HERE).status == 401
    assert "WWW-Authenticate" in GUARD.check("/sign-in", "", HERE).headers
    assert "WWW-Authenticate" not in GUARD.check("/", "", HERE).headers


def test_the_secret_lasts_and_only_its_owner_reads_it(tmp_path):
    secret, path = access.project_secret(Project(tmp_path)), tmp_path / ".factloom/secret"
    path.chmod(0o644)
    assert access.project_secret(Project(tmp_path)) == secret != access.new_secret()
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


@pytest.mark.parametrize(("before", "after"), [(0o755, 0o700), (0o775, 0o770)])
def test_a_folder_is_closed_but_to_a_group_that_shares_it(tmp_path, before, after):
    tmp_path.chmod(before)
    assert stat.S_IMODE(access.private_folder(tmp_path).stat().st_mode) == after


@pytest.mark.parametrize(
    ("url", "bare", "password"),
    [
        ("postgresql://me:p%40ss@db/news", "postgresql://me@db/news", "p@ss"),
        ("postgresql://me:p@s/s@db:5432/news", "postgresql://me@db:5432/news", "p@s/s"),
        ("postgresql://db/news?password=x&user=me", "postgresql://db/news?user=me", "x"),
        ("postgresql://db/news?password=x", "postgresql://db/news", "x"),
        ("postgresql://db:5432/news?user=me@db", "postgresql://db:5432/news?user=me@db", None),
        ("postgresql://me@db:5432/news", "postgresql://me@db:5432/news", None),
        ("postgresql://me:two words@db/news", "postgresql://me@db/news", "two words"),
        ("http://db:5000 lacks pare@champion", "http://db:5000 lacks pare@champion", None),
        ("store.db", "store.db", None),
    ],
)
def test_a_password_is_taken_out_of_a_url(url, bare, password):
    assert (access.without_passwords(url), access.password_in(url)) == (bare, password)
