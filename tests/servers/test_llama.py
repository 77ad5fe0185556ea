"""`describe --llm` against llama.cpp's own server, with a miniature model of random weights.

Such a model knows nothing, so whatever follows the schema in its answers is the server's doing.
"""

import json
from pathlib import Path

import numpy as np
import pytest
import requests

from factloom.files import write_json_lines
from factloom.relations.chat import KEY_VARIABLE
from tests.flows.harness import free_ports
from tests.projects import cli
from tests.servers.conftest import program
from tests.servers.running import listening_hosts, server

pytestmark = [pytest.mark.servers, pytest.mark.usefixtures("_miniature_starters")]

KEY = "made-up-key-0123"
WIDTH, CONTEXT = 32, 2048
TEMPLATE = "{% for m in messages %}{{ m.role }}: {{ m.content }}\n{% endfor %}assistant: "
# The model's liking for some tokens. It lists one fact, and closes each string as soon as it may.
LIKINGS = {"</s>": 14, '"': 12, "{": 10, "]": 8, "}": 6, ":": 6, "[": 6, ",": 6}


def write_model(path):
    import gguf

    words = ["<unk>", "<s>", "</s>", *(f"<0x{n:02X}>" for n in range(256)), *list(LIKINGS)[1:]]
    kinds = [gguf.TokenType.UNKNOWN, *[gguf.TokenType.CONTROL] * 2, *[gguf.TokenType.BYTE] * 256]
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_context_length(CONTEXT)
    writer.add_embedding_length(WIDTH)
    writer.add_feed_forward_length(WIDTH)
    writer.add_block_count(1)
    writer.add_head_count(1)
    writer.add_layer_norm_rms_eps(1e-5)
    writer.add_tokenizer_model("llama")
    writer.add_token_list(words)
    writer.add_token_scores([0.0] * len(words))
    writer.add_token_types(kinds + [gguf.TokenType.NORMAL] * (len(words) - len(kinds)))
    writer.add_chat_template(TEMPLATE)
    rng = np.random.default_rng(0)
    likings = np.array([LIKINGS.get(word, 0) for word in words]) + rng.random(len(words))
    tensors = {
        "token_embd": np.ones((len(words), WIDTH)),
        "output": np.outer(likings, np.ones(WIDTH)),
    }
    tensors |= dict.fromkeys(["output_norm", "blk.0.attn_norm", "blk.0.ffn_norm"], np.ones(WIDTH))
    for name in ("attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down"):
        tensors[f"blk.0.{name}"] = rng.normal(0, 0.01, (WIDTH, WIDTH))
    for name, weight in tensors.items():
        writer.add_tensor(f"{name}.weight", weight.astype(np.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def is_loaded(address):
    try:
        return requests.get(f"{address}/health", timeout=5).ok
    except requests.ConnectionError:
        return False


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    folder, (port,) = tmp_path_factory.mktemp("llama"), free_ports(1)
    write_model(folder / "tiny.gguf")
    command = [program("llama-server"), "--model", folder / "tiny.gguf", "--api-key", KEY]
    command += ["--host", "127.0.0.1", "--port", port, "--threads", 1, "--parallel", 1]
    address = f"http://127.0.0.1:{port}"
    with server(command, folder / "server.log", lambda: is_loaded(address)) as process:
        assert listening_hosts(process) == {"127.0.0.1"}
        yield address


@pytest.fixture
def extract(address, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv(KEY_VARIABLE, KEY)
    Path("sheet.csv").write_text("relation,wording\nstaff,{head} works for {tail}.\n")
    llm = "--llm", "tiny", "--llm-url", f"{address}/v1"
    assert cli("relations", "describe", "sheet.csv", "-o", "m", *llm).status == 0

    def run(text):
        write_json_lines(Path("a.jsonl"), [{"text": text, "language": "en"}])
        return cli("relations", "extract", "m", "a.jsonl", "-o", "found.jsonl", "--json")

    return run


def answers():
    lines = Path("factloom/llm_answers.jsonl").read_text().splitlines()
    return [json.loads(line)["facts"] for line in lines[1:]]


def test_the_server_holds_the_model_to_the_schema_and_a_made_up_fact_is_dropped(extract):
    done = extract("C works for K .")
    assert done.json["facts"] == 0, done.err
    ((fact,),) = answers()
    assert (fact["relation"], fact["quotation"]) == ("staff", "")
    assert "quotation is not in the article, or lacks one of their ends: 1" in done.err


def test_a_passage_past_the_servers_context_is_sent_in_halves(extract):
    assert extract("\n\n".join(f"{name} works {'and ' * 40}." for name in "BCDF")).status == 0
    assert [each is None for each in answers()] == [True, False, False]


def test_a_wrong_key_is_explained(extract, monkeypatch):
    monkeypatch.setenv(KEY_VARIABLE, "another")
    done = extract("C works for K .")
    assert (done.status, f"401: it refuses the key in {KEY_VARIABLE}" in done.err) == (1, True)
