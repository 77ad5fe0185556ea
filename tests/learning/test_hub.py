"""Loading from the Hugging Face hub, against a stand-in for it on this machine."""

import hashlib
import shutil
import subprocess
import sys
from pathlib import Path

import huggingface_hub
import pytest
import torch
from huggingface_hub import constants
from safetensors.torch import load_file

import factloom
from factloom import starters
from factloom.errors import InputError, TransientError
from factloom.events.translators import Local
from factloom.extraction.taggers import TransformersTagger
from factloom.files import read_json, write_json, write_json_lines
from factloom.learning.encoder import Encoder
from factloom.learning.vocabulary import Vocabulary
from factloom.settings.datasets import TranslationSettings
from tests.encoders import sample_rows
from tests.loopback import QuietHandler, listening
from tests.projects import cli, relation_rows, settings

STORED = Path(__file__).parents[1] / "formats"
RECORDED = read_json(STORED / "4/compact.json")
COMMIT = "a" * 40


class Hub(QuietHandler):
    def do_HEAD(self):
        self.server.requests.append(self.path)
        file = self.server.folder / self.path.rpartition("/")[2]
        content = file.read_bytes() if file.exists() else b""
        self.send_response(self.server.status or (200 if content else 404))
        if content or self.server.explains:
            self.send_header("X-Repo-Commit", COMMIT)
        self.send_header("ETag", hashlib.sha256(content).hexdigest())
        self.send_header("Content-Length", str(len(content)))
        if not content and not self.server.status and self.server.explains:
            self.send_header("X-Error-Code", "EntryNotFound")
        self.end_headers()
        return content

    def do_GET(self):
        content = self.do_HEAD()
        is_cut = self.server.cuts and self.path.endswith("safetensors")
        self.wfile.write(b"" if is_cut else content)


@pytest.fixture
def hub(tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr("time.sleep", lambda _: None)  # between the client's retries
    for name in ("all_proxy", "http_proxy", "https_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)
    huggingface_hub.close_session()
    with listening(Hub) as server:
        server.requests, server.status, server.cuts, server.explains = [], None, False, True
        server.folder = STORED / "stock-4"
        template = server.url + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "ENDPOINT", server.url)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        yield server
    huggingface_hub.close_session()


@pytest.fixture
def model(tmp_path):
    folder = shutil.copytree(STORED / "4/compact", tmp_path / "model")
    card = read_json(folder / "model.json")
    card["stock"] |= {"encoder": "org/stock", "revision": COMMIT}
    write_json(folder / "model.json", card)
    return folder


def assert_predicts_as_recorded(folder):
    predictions = factloom.load(folder).predict(RECORDED["rows"])
    for found, recorded in zip(predictions, RECORDED["predictions"], strict=True):
        assert found["scores"] == pytest.approx(recorded["scores"], abs=1e-5)


def test_a_mirror_may_answer_a_bare_404_for_an_optional_file(hub, model):
    hub.explains = False
    assert_predicts_as_recorded(model)


def test_a_cached_encoder_costs_no_request(hub, model):
    assert_predicts_as_recorded(model)
    Encoder.load("org/stock", torch.device("cpu"))  # by its name alone, as training asks for it
    assert hub.requests
    hub.requests.clear()
    assert_predicts_as_recorded(model)
    Encoder.load("org/stock", torch.device("cpu"))
    Vocabulary.of_encoder("org/stock")
    assert hub.requests == []


@pytest.mark.parametrize(
    ("stored", "load"),
    [
        ("translator", lambda name: Local(TranslationSettings(model=name))),
        ("tagger", lambda name: TransformersTagger(name, "cpu")),
    ],
)
def test_translators_and_ner_models_are_fetched_like_encoders(stored, load, hub, request):
    hub.folder, hub.cuts = Path(request.getfixturevalue(stored)), True
    with pytest.raises(TransientError, match="cannot download"):
        load("org/model")
    hub.cuts = False
    load("org/model")
    hub.requests.clear()
    load("org/model")
    assert hub.requests == []


def test_a_compact_model_predicts_without_importing_transformers():
    script = f"""import sys, factloom
factloom.load("4/compact").predict({RECORDED["rows"]!r})
print(*sys.modules)"""
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True, cwd=STORED).split()
    assert {"transformers", "torch._dynamo", "mlflow"} & set(loaded) == set()


def test_a_cut_download_is_transient_and_the_next_attempt_works(hub, model):
    hub.cuts = True
    with pytest.raises(TransientError, match=r"cannot download .*org/stock.* closed connection"):
        factloom.load(model)
    hub.cuts = False
    assert_predicts_as_recorded(model)


def test_a_proxy_that_cannot_be_used_is_named(hub, model, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", f"socks5://127.0.0.1:{hub.server_port}")
    monkeypatch.setitem(sys.modules, "socksio", None)
    with pytest.raises(TransientError, match="SOCKS proxy"):
        factloom.load(model)


@pytest.mark.parametrize(
    ("status", "kind", "reason"),
    [
        (401, InputError, "no such model"),
        (403, InputError, "no such"),
        (503, TransientError, "503"),
    ],
)
def test_only_an_outage_is_worth_retrying(hub, model, status, kind, reason):
    hub.status = status
    with pytest.raises(kind, match=reason):
        factloom.load(model)


ROWS = {"relations": relation_rows(16), "events": sample_rows("sample_events", "train")[:6]}


def train(task, out, **chosen):
    write_json_lines(rows := out.with_suffix(".jsonl"), ROWS[task])
    options = settings(max_length=32, train__epochs=1, train__learning_rate=1e-2, **chosen)
    done = cli(task, "train", rows, "--val", rows, "-o", out, *options)
    assert done.status == 0, done.err
    return factloom.load(out)


def trained_weights(folder):
    return {name.partition("/")[0] for name in load_file(folder / "encoder_trained.safetensors")}


@pytest.mark.parametrize(
    ("task", "architecture"), [("relations", "pare"), ("events", "linear"), ("events", "ensemble")]
)
def test_a_model_names_its_stock_encoder_and_an_export_holds_it(hub, task, architecture, tmp_path):
    named = train(task, tmp_path / "named", encoder="org/stock", architecture=architecture)
    whole = train(
        task, tmp_path / "whole", encoder=str(STORED / "stock-4"), architecture=architecture
    )
    assert named.predict(ROWS[task]) == (expected := whole.predict(ROWS[task]))
    assert read_json(tmp_path / "named/model.json")["stock"]["revision"] == COMMIT
    assert not list(tmp_path.glob("named/*/model.safetensors"))
    assert (tmp_path / "named/encoder_trained.safetensors").exists() == (architecture != "linear")

    assert cli("models", "export", tmp_path / "named", "-o", tmp_path / "out").status == 0
    shutil.rmtree(tmp_path / "cache")
    hub.status = 503
    exported = factloom.load(tmp_path / "out")
    assert (exported.predict(ROWS[task]), exported.version) == (expected, named.version)


def test_frozen_layers_are_not_stored_again(hub, model, tmp_path, monkeypatch):
    monkeypatch.setattr(starters, "ENCODER", shutil.copytree(model, tmp_path / "starters"))
    child = train("relations", tmp_path / "child", encoder="starter", train__top_layers=1)
    stored, frozen = trained_weights(tmp_path / "child"), factloom.load(model).network.encoder
    assert stored
    assert all(name.startswith("encoder.layer.") for name in stored)
    for name, weight in child.network.encoder.transformer.state_dict().items():
        assert torch.equal(weight, frozen.transformer.state_dict()[name]) == (name not in stored)
    expected = child.predict(ROWS["relations"])
    shutil.rmtree(tmp_path / "starters")  # as a later release replaces its starter
    assert factloom.load(tmp_path / "child").predict(ROWS["relations"]) == expected


def test_a_compact_export_needs_an_encoder_of_the_hub(hub, tmp_path):
    full = train("relations", tmp_path / "full", encoder="org/stock")
    assert cli("models", "export", tmp_path / "full", "-o", tmp_path / "c", "--compact").status == 0
    assert not (tmp_path / "c/encoder_trained.safetensors").exists()
    compact = factloom.load(tmp_path / "c")
    for one, other in zip(*(m.predict(ROWS["relations"]) for m in (full, compact)), strict=True):
        assert one["scores"] == pytest.approx(other["scores"], abs=5e-3)
    for folder, reason in ((tmp_path / "c", "compact already"), (STORED / "5/full", "names none")):
        refused = cli("models", "export", folder, "-o", tmp_path / "d", "--compact")
        assert (refused.status, reason in refused.err) == (2, True)
