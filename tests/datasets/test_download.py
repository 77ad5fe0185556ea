"""Downloads, from a server on loopback that misbehaves on request."""

import hashlib
import threading

import pytest

from factloom.datasets.catalog import download as downloading
from factloom.datasets.catalog.download import download
from factloom.datasets.catalog.entries import CATALOG, Entry, File
from factloom.datasets.catalog.fetch import fetch
from factloom.errors import InputError, RunError, TransientError
from factloom.settings.datasets import DatasetSettings
from tests.loopback import QuietHandler, listening

BODY = b"some rows\n" * 1000
DIGEST = hashlib.sha256(BODY).hexdigest()


class Handler(QuietHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        act = self.server.script.pop(0) if self.server.script else 200
        if act == "stall":
            self.server.finished.wait(5)
        elif act != "hang up":
            self.send_response(200 if act == "cut" else act)
            self.send_header("Content-Length", str(len(BODY)))
            self.end_headers()
            self.wfile.write(BODY[:50] if act == "cut" else BODY)


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(downloading, "FIRST_WAIT_SECONDS", 0)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("FACTLOOM_DATA_MIRROR", raising=False)
    with listening(Handler) as server:
        server.requests, server.script, server.finished = [], [], threading.Event()
        yield server
        server.finished.set()


@pytest.fixture
def fetch_toy(server, tmp_path, monkeypatch):
    layout = (
        File("a.txt", "train", f"{server.url}/a.txt", DIGEST),
        File("b.txt", "test", f"{server.url}/b.txt"),
    )
    monkeypatch.setitem(CATALOG["relations"], "toy", Entry("MIT", "nobody", (layout,)))
    dataset = DatasetSettings(folder="data", catalog="toy")
    return lambda: fetch("relations", "mine", dataset, tmp_path, tmp_path / "raw")


@pytest.mark.parametrize("trouble", [503, 429, "cut", "hang up"])
def test_passing_trouble_is_retried(server, tmp_path, trouble):
    server.script = [trouble, trouble]
    download(server.url, tmp_path / "file", DIGEST)
    assert (tmp_path / "file").read_bytes() == BODY
    assert len(server.requests) == 3


def test_a_silent_host_times_out(server, tmp_path, monkeypatch):
    monkeypatch.setattr(downloading, "TIMEOUT_SECONDS", (5, 0.05))
    server.script = ["stall"] * downloading.ATTEMPTS
    with pytest.raises(TransientError, match="did not answer in time"):
        download(server.url, tmp_path / "file")


def test_a_cut_download_leaves_nothing_even_with_no_digest(server, tmp_path):
    server.script = ["cut"] * downloading.ATTEMPTS
    with pytest.raises(TransientError, match="broke off"):
        download(server.url, tmp_path / "file")
    assert list(tmp_path.iterdir()) == []


def test_a_missing_file_is_not_retried(server, tmp_path):
    server.script = [404]
    with pytest.raises(RunError, match="status 404") as caught:
        download(server.url, tmp_path / "file")
    assert not isinstance(caught.value, TransientError)
    assert len(server.requests) == 1


def test_a_wrong_digest_keeps_the_earlier_file(server, tmp_path):
    (tmp_path / "file").write_text("earlier")
    with pytest.raises(RunError, match=f"sha256 {DIGEST}; the catalog expects 0000"):
        download(server.url, tmp_path / "file", "0" * 64)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_only_a_damaged_file_is_downloaded_again(server, fetch_toy, tmp_path):
    fetch_toy()
    manifest = (tmp_path / "raw/dataset.json").read_bytes()
    fetch_toy()
    assert server.requests == ["/a.txt", "/b.txt"]
    (tmp_path / "raw/b.txt").write_text("damaged")
    fetch_toy()
    assert server.requests[2:] == ["/b.txt"]
    assert (tmp_path / "raw/dataset.json").read_bytes() == manifest


def test_a_host_that_stays_down_gives_directions(server, fetch_toy, tmp_path):
    server.script = [503] * downloading.ATTEMPTS
    with pytest.raises(TransientError) as caught:
        fetch_toy()
    assert f"Put these files in {tmp_path / 'data'}" in str(caught.value)
    assert f"b.txt  from {server.url}/b.txt" in str(caught.value)
    assert list(tmp_path.iterdir()) == []


def test_a_mirror_replaces_the_network(server, fetch_toy, tmp_path, monkeypatch):
    mirror = tmp_path / "mirror/toy"
    mirror.mkdir(parents=True)
    monkeypatch.setenv("FACTLOOM_DATA_MIRROR", str(mirror.parent))
    with pytest.raises(InputError, match="lacks 2 of its files"):
        fetch_toy()
    (mirror / "a.txt").write_text("not the published file")
    with pytest.raises(InputError, match=f"the catalog expects {DIGEST}"):
        fetch_toy()
    (mirror / "a.txt").write_bytes(BODY)
    (mirror / "b.txt").write_text("mirrored")
    fetch_toy()
    assert (tmp_path / "raw/b.txt").read_text() == "mirrored"
    assert server.requests == []


def test_the_users_copy_wins_and_survives_a_fresh_clone(server, fetch_toy, tmp_path, capsys):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/a.txt").write_text("my correction")
    fetch_toy()
    assert "differs from the published file" in capsys.readouterr().err
    (tmp_path / "data/a.txt").unlink()
    fetch_toy()
    assert (tmp_path / "raw/a.txt").read_text() == "my correction"
    assert server.requests == ["/b.txt"]
