import os
import shutil
from pathlib import Path

import pytest

from factloom.environment import switch_off_telemetry
from tests import encoders

switch_off_telemetry()
os.environ["HF_HUB_OFFLINE"] = "1"
os.environ["OMP_NUM_THREADS"] = "1"  # miniature models gain nothing from more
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
    return root


@pytest.fixture
def project(built_project, tmp_path, monkeypatch):
    """A copy of that project, as the working directory."""
    root = shutil.copytree(built_project, tmp_path / "my project", symlinks=True)
    monkeypatch.chdir(root)
    return root
