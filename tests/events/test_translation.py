import shutil
import string
from unittest import mock

import pytest
from google.auth.exceptions import RefreshError

from factloom.datasets import services
from factloom.datasets.records import Article
from factloom.errors import InputError, RunError, TransientError
from factloom.events import translators
from factloom.events.translation import Memory, in_english
from factloom.files import write_json_lines
from factloom.settings.datasets import TranslationSettings
from tests.projects import cli, read_lines, settings
from tests.translation_service import DAILY, KEY, RATE, stand_in

TEXTS = tuple(f"L'huelga <{n}>" for n in range(300))
SPANISH = Article(1, tuple(range(300)), TEXTS, language="es")
ENGLISH = Article(2, (1,), ("Already English.",), language="en")


@pytest.fixture
def service(monkeypatch):
    monkeypatch.setenv("GOOGLE_API_KEY", KEY)
    monkeypatch.setattr(services, "FIRST_WAIT_SECONDS", 0)
    with stand_in() as state:
        yield state


@pytest.fixture
def translate(service, tmp_path):
    def run(articles=(SPANISH, ENGLISH), may_send=True, **chosen):
        own = TranslationSettings(backend="google", endpoint=service.address, **chosen)
        return in_english(articles, own, tmp_path / "memory.jsonl", may_send=may_send)

    return run


def test_only_foreign_text_is_sent_and_only_once(translate, service, tmp_path, capsys):
    spanish, english, _ = translate([SPANISH, ENGLISH, SPANISH._replace(id=3)])
    assert spanish == SPANISH._replace(sentences=tuple(f"es: {text}" for text in TEXTS))
    assert (english, service.sent) == (ENGLISH, list(TEXTS))
    assert f"{sum(map(len, TEXTS)):,} characters" in capsys.readouterr().err
    assert translate(budget=0, may_send=False)[0] == spanish
    assert service.sent == list(TEXTS)
    assert KEY not in (tmp_path / "memory.jsonl").read_text()


def test_long_sentences_stay_within_a_requests_size(translate, service):
    long = tuple("🔥" * 7_000 + str(n) for n in range(3))
    translate([Article(1, (1, 2, 3), long, language="pt")])
    assert service.requests == 3
    with pytest.raises(InputError, match="too long"):
        translate([Article(1, (1,), ("a" * 9_000,), language="pt")])


def test_a_quota_error_or_a_crash_loses_no_finished_sentence(translate, service, tmp_path):
    service.faults += [None, DAILY]
    with pytest.raises(RunError, match=r"Daily Limit.*kept") as stopped:
        translate()
    assert not isinstance(stopped.value, TransientError)
    assert (service.requests, len(service.sent)) == (2, 128)
    with (tmp_path / "memory.jsonl").open("a") as memory:
        memory.write('{"engine": "goo')
    translate()
    translate()
    assert service.sent == list(TEXTS)
    assert len(read_lines(tmp_path / "memory.jsonl")) == 1 + len(TEXTS)


def test_transient_faults_are_retried_but_not_for_ever(translate, service):
    service.faults += [(503, "Unavailable")] * services.ATTEMPTS
    with pytest.raises(TransientError, match="503"):
        translate()
    service.faults += [RATE, (429, "Slow down"), (500, "Backend Error")]
    translate()
    assert service.sent == list(TEXTS)


def test_a_refused_key_is_not_retried_or_shown(translate, service, monkeypatch):
    monkeypatch.setenv("GOOGLE_API_KEY", "wrong-secret")
    with pytest.raises(RunError, match="400") as refused:
        translate()
    assert service.requests == 1
    assert "wrong-secret" not in str(refused.value)


@pytest.mark.parametrize("retryable", [False, True])
def test_expired_credentials_are_no_outage(translate, retryable):
    refusal = RefreshError("invalid_grant", retryable=retryable)
    with (
        mock.patch("google.cloud.translate_v2.Client.translate", side_effect=refusal) as request,
        pytest.raises(RunError, match="cannot reach" if retryable else "Log in again"),
    ):
        translate()
    assert request.call_count == (services.ATTEMPTS if retryable else 1)


def test_names_keep_letters_that_the_tokenizer_lacks(translator, capsys):
    from transformers import AutoTokenizer, T5Tokenizer

    pieces = ["<pad>", "</s>", "<unk>", *"▁é:", *string.ascii_letters]
    tokenizer = T5Tokenizer(vocab=[(piece, -1.0) for piece in pieces], extra_ids=0)
    with mock.patch.object(AutoTokenizer, "from_pretrained", return_value=tokenizer):
        backend = translators.Local(TranslationSettings(model=translator))
    [batch] = backend.batches(["José Muñoz vio aquí a Søren 马"])
    with mock.patch.object(backend._model, "generate", side_effect=lambda ids, **_: ids):
        [echo] = backend.translate("es", batch)
    assert echo.strip().endswith(": José Muñoz vio aqui a Søren")
    assert "cannot read, and leaves out: 1 ('马')" in capsys.readouterr().err


def test_nothing_is_sent_over_the_budget_or_for_a_prediction(translate, service):
    with pytest.raises(InputError, match="budget is 100"):
        translate(budget=100)
    with pytest.raises(InputError, match="factloom events translate"):
        translate(may_send=False)
    assert service.requests == 0


def test_another_file_is_never_taken_for_the_memory(translate, tmp_path):
    (tmp_path / "memory.jsonl").write_text("my notes")
    with pytest.raises(InputError, match="not a translation memory"):
        translate()
    assert (tmp_path / "memory.jsonl").read_text() == "my notes"


def test_the_command_translates_locally_unless_told(translator, service, tmp_path):
    rows = [{"id": 7, "sentences": ["Los trabajadores del puerto están en huelga."]}]
    write_json_lines(source := tmp_path / "in.jsonl", rows)
    assert (
        cli("events", "translate", source, "-o", tmp_path / "a", *settings(model=translator)).status
        == 0
    )
    assert read_lines(tmp_path / "a")[0]["sentences"] != rows[0]["sentences"]
    assert service.requests == 0
    chosen = settings(backend="google", endpoint=service.address)
    assert cli("events", "translate", source, "-o", tmp_path / "b", *chosen).status == 0
    (row,) = read_lines(tmp_path / "b")
    assert (row["id"], row["language"], row["sentences"][0][:7]) == (7, "en", "es: Los")


def test_a_translator_that_is_retrained_in_its_folder_translates_anew(translator, tmp_path):
    def english(folder, answer):
        article, own = Article(1, (1,), ("Ana vino.",), language="es"), {"model": str(folder)}
        with mock.patch.object(translators.Local, "translate", return_value=[answer]):
            (translated,) = in_english(
                [article], TranslationSettings(**own), tmp_path / "memory.jsonl", may_send=False
            )
        return translated.sentences[0]

    folder = shutil.copytree(translator, tmp_path / "t5")
    assert [english(folder, answer) for answer in ("old", "not asked")] == ["old", "old"]
    weights = bytearray((folder / "model.safetensors").read_bytes())
    weights[-4] ^= 1
    (folder / "model.safetensors").write_bytes(weights)
    assert english(folder, "new") == "new"
    assert english(folder.rename(tmp_path / "moved"), "not asked") == "new"


def test_a_memory_does_not_serve_what_may_have_lost_its_letters(tmp_path):
    old = {"Núñez llegó.": "Nez arrived.", "Ana vino.": "Ana came."}
    entry = {"engine": "local:t5", "language": "es"}
    entries = [entry | {"text": text, "english": english} for text, english in old.items()]
    write_json_lines(path := tmp_path / "memory.jsonl", [{"format_version": 1}, *entries])
    assert [Memory(path).get("local:t5", "es", text) for text in old] == [None, "Ana came."]
    Memory(path).add("local:t5", "es", ["Núñez llegó."], ["Núñez arrived."])
    assert Memory(path).get("local:t5", "es", "Núñez llegó.") == "Núñez arrived."
