import os
import platform
import shutil
from pathlib import Path

import pytest

from factloom.environment import switch_off_telemetry
from tests import encoders

TAGS = {"Mira": "B-PER", "Tom": "B-PER", "Osk": "I-PER", "Tellby": "B-ORG", "Varnholt": "B-LOC"}

switch_off_telemetry()
os.environ["HF_HUB_OFFLINE"] = "1"
os.environ["OMP_NUM_THREADS"] = "1"  # miniature models gain nothing from more
if platform.machine() == "x86_64":
    os.environ["ATEN_CPU_CAPABILITY"] = "avx2"  # so that training is in fp32 on any CPU
for name in ("MLFLOW_TRACKING_URI", "FACTLOOM_DATA_MIRROR", "PREFECT_API_URL"):
    os.environ.pop(name, None)


def pytest_configure(config):
    """Exact results, and processes that outnumber the GPUs, are tested on the CPU."""
    if not all("gpu" in Path(argument).parts[-2:] for argument in config.args):
        os.environ["CUDA_VISIBLE_DEVICES"] = ""


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def encoder(tmp_path_factory):
    """A miniature BERT with random weights and a WordPiece vocabulary of the sample's words."""
    return encoders.make(tmp_path_factory.mktemp("bert"), "bert")


@pytest.fixture(scope="session")
def tagger(tmp_path_factory):
    """A miniature BERT that reads 30 tokens at once, with weights set to tag the words of TAGS."""
    import torch
    from transformers import BertConfig, BertForTokenClassification, BertTokenizer

    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *TAGS]
    labels = ["O", *sorted(set(TAGS.values()))]
    sizes = {"hidden_size": 8, "num_hidden_layers": 0, "num_attention_heads": 1}
    config = BertConfig(
        vocab_size=len(words), max_position_embeddings=32, id2label=dict(enumerate(labels)), **sizes
    )
    torch.manual_seed(0)
    model, folder = BertForTokenClassification(config), tmp_path_factory.mktemp("ner")
    tags = [labels.index(TAGS.get(word, "O")) for word in words]
    model.bert.embeddings.word_embeddings.weight.data = torch.eye(8)[tags]
    model.classifier.weight.data = torch.eye(8)[: len(labels)]
    model.save_pretrained(folder)
    vocabulary = {word: n for n, word in enumerate(words)}
    BertTokenizer(vocab=vocabulary, do_lower_case=False).save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="session")
def taggers(tmp_path_factory):
    """Miniature Stanza models for en, es and pt."""
    from tests.taggers import make

    return make(tmp_path_factory.mktemp("taggers"))


@pytest.fixture(scope="session")
def word_vectors(tmp_path_factory):
    path = tmp_path_factory.mktemp("vectors") / "vectors.txt"
    path.write_text("police 1 0 0\nworkers 0 1 0\nstrike 0 1 1\nfire 1 1 0\n")
    return str(path)


@pytest.fixture(scope="session")
def translator(tmp_path_factory):
    return encoders.make_translator(tmp_path_factory.mktemp("t5"))


@pytest.fixture(scope="session")
def built_project(tmp_path_factory, encoder):
    """A project on miniature data with `pare` and `esci` registered. Never change it."""
    from tests import projects  # not on a bare GPU host

    root = projects.make(tmp_path_factory.mktemp("built") / "p", encoder)
    projects.repro(root)
    projects.promote_by_hand(root, "pare", "esci")  # the pipeline refuses models this weak
    projects.repro(
        root, "relations-register@pare", "events-register@esci", force=True, single_item=True
    )
    projects.repro(root)
    return root


@pytest.fixture
def project(built_project, tmp_path, monkeypatch):
    """A copy of that project, as the working directory."""
    root = shutil.copytree(built_project, tmp_path / "my project", symlinks=True)
    monkeypatch.chdir(root)
    return root


@pytest.fixture(scope="session")
def built_starters(tmp_path_factory, encoder):
    """Miniature starters. Those for relations know the names and wordings of test_statements."""
    from factloom.files import read_json, write_json, write_json_lines
    from tests.relations.test_statements import document, train

    folder = tmp_path_factory.mktemp("starters")
    write_json_lines(folder / "train.jsonl", map(document, range(80)))
    rates = {"train.learning_rate": 3e-3, "train.head_learning_rate": 3e-3, "train.epochs": 12}
    train(folder / "train.jsonl", folder / "model", encoder=encoder, max_length=128, **rates)
    for name in ("en", "es-pt"):
        card = shutil.copytree(folder / "model", folder / "relations" / name) / "model.json"
        write_json(card, read_json(card) | {"languages": name.split("-")})
    shutil.copytree(Path(__file__).parent / "formats/1/events", folder / "events")
    return folder


@pytest.fixture
def _miniature_starters(built_starters, monkeypatch):
    from factloom import starters
    from factloom.extraction.taggers import named_tagger

    monkeypatch.setattr(starters, "__file__", str(built_starters / "__init__.py"))
    yield
    named_tagger.cache_clear()
