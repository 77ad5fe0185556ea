import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

import factloom
from factloom.files import read_json, write_json_lines
from factloom.learning import saved
from factloom.learning.compact import write_compact
from factloom.registry import loading
from tests import encoders
from tests.encoders import sample_rows
from tests.projects import cli, relation_rows, settings

STORED = Path(__file__).parents[1] / "formats"
ROWS = {"relations": relation_rows(16), "events": sample_rows("sample_events", "train")[:6]}


def trained(task, encoder, folder, **chosen):
    write_json_lines(rows := folder / "rows.jsonl", ROWS[task])
    options = settings(encoder=encoder, **chosen)
    assert cli(task, "train", rows, "--val", rows, "-o", folder / "full", *options).status == 0
    write_compact(folder / "full", folder / "compact", encoder, None)
    return factloom.load(folder / "full"), factloom.load(folder / "compact")


@pytest.mark.parametrize("kind", ["bert", "xlm-roberta"])  # whose markers are new rows
def test_a_compact_folder_keeps_what_training_changed(kind, tmp_path):
    encoder = encoders.make(tmp_path / kind, kind)
    full, compact = trained("relations", encoder, tmp_path, train__learning_rate=1e-2)
    restored = compact.network.state_dict()
    for name, weight in full.network.state_dict().items():
        torch.testing.assert_close(restored[name], weight, atol=4e-4, rtol=1e-3)
    scores = (
        [list(record["scores"].values()) for record in model.predict(ROWS["relations"])]
        for model in (full, compact)
    )
    np.testing.assert_allclose(*scores, atol=2e-3)
    assert not {"encoder", "tokenizer.json"} & {path.name for path in tmp_path.glob("compact/*")}
    (tmp_path / "compact" / saved.CHANGES).unlink()
    with pytest.raises(factloom.InputError, match=f"lacks {saved.CHANGES}"):
        factloom.load(tmp_path / "compact")


@pytest.mark.parametrize("architecture", ["linear", "ensemble"])
def test_a_frozen_encoder_is_the_stock_one(architecture, encoder, tmp_path):
    full, compact = trained("events", encoder, tmp_path, architecture=architecture)
    texts = ROWS["events"][0]["sentences"]
    np.testing.assert_array_equal(full.embedder.embed(texts), compact.embedder.embed(texts))
    assert (tmp_path / "compact" / saved.CHANGES).exists() == (architecture == "ensemble")
    assert compact.predict(ROWS["events"]) == full.predict(ROWS["events"])


def test_starter_is_the_tasks_own_unless_a_folder_has_the_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for task in ROWS:
        with loading.model_folder("starter", task) as folder:
            assert folder.is_relative_to(Path(factloom.__file__).parent / "starters" / task)
    with pytest.raises(factloom.InputError, match="each task has a starter"):
        factloom.load("starter")
    shutil.copytree(STORED / "3/names", "starter")
    assert factloom.load("starter", task="relations").version == saved.version(STORED / "3/names")


@pytest.mark.parametrize("command", ["train", "export"])
def test_another_programs_model_json_is_not_replaced(command, tmp_path):
    (card := tmp_path / "model.json").write_text(json.dumps({"layers": 2}))
    begins = ("relations", "train") if command == "train" else ("models", "export")
    refused = cli(*begins, STORED / "3/names", "-o", tmp_path)
    assert (refused.status, "holds model.json" in refused.err) == (2, True)
    assert read_json(card) == {"layers": 2}


@pytest.mark.parametrize("model", sorted(STORED.glob("[0-9]/*/")), ids=lambda path: path.name)
def test_a_model_of_any_format_is_replaced_unless_it_holds_more(model, tmp_path):
    saved.check_replaceable(folder := shutil.copytree(model, tmp_path / "m"))
    (folder / "frozen_encoder").mkdir(exist_ok=True)
    (folder / "frozen_encoder/notes.txt").touch()
    with pytest.raises(factloom.InputError, match=r"holds frozen_encoder/notes\.txt"):
        saved.check_replaceable(folder)


def test_a_saved_bert_predicts_without_importing_transformers():
    script = f"""import sys, factloom
factloom.load({str(STORED / "3/names")!r}).predict({ROWS["relations"][:1]!r})
print(*sys.modules)"""
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert {"transformers", "torch._dynamo", "mlflow"} & set(loaded) == set()
