"""Which stages a change to the library, a package or an outside file makes out of date."""

import ast
import contextlib
import runpy
import shutil
import sys
from functools import cache
from importlib.metadata import packages_distributions, version
from pathlib import Path

import pytest

import factloom
from factloom.pipeline import inputs
from factloom.starters import starter_folders
from stages.settings import CODE
from tests import projects

PACKAGE = Path(factloom.__file__).parent
MODELLING = {"fetch", "passages", "pairs", "train", "evaluate", "study"}
MODELLING |= {"register", "contest", "report"}

# These decide where a stage's files lie, how it starts and what it says, but not its result.
NO_EFFECT = {"__init__", "access", "console", "environment", "errors", "job", "locks", "project"}
NO_EFFECT |= {"pipeline", "tasks"}
# These draw pages and fill the store for commands, which no stage that declares them calls.
NO_EFFECT |= {"pages", "store"}
PACKAGES_WITH_NO_EFFECT = {
    *("filelock", "pydantic", "safetensors", "tqdm", "typing-extensions"),
    *("google-cloud-translate", "huggingface-hub", "requests", "tenacity"),  # these only transfer
}


@cache
def imports(path):
    """The dotted names that a source file imports anywhere, in its functions too."""
    names = set()
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            names |= {f"{node.module}.{alias.name}" for alias in node.names}
    return names


@pytest.mark.parametrize("script", CODE)
def test_a_stage_declares_every_module_that_its_code_imports(script):
    tasks = {"relations", "events"} if "TASK" in CODE[script].modules else set()
    declared = set(CODE[script].modules) - {"TASK"} | tasks
    files = [file for module in declared for file in inputs.module_files(module)]
    assert [file for file in files if not file.is_file()] == []
    files.append(Path(__file__).parents[2] / f"stages/{script}.py")
    missing = {
        f"{file.name}: {name}"
        for file in files
        if file.suffix == ".py"
        for name in imports(file)
        if name.startswith("factloom.")
        and name.split(".")[1] not in declared | NO_EFFECT | {"__version__"}
    }
    assert missing == set(), "add these to CODE in stages/settings.py"


@pytest.mark.parametrize(
    ("script", "modules"),
    [("train", ("learning", "relations", "events", "text")), ("fetch", ("io", "datasets"))],
)
def test_the_packages_that_models_and_readers_import_are_declared(script, modules):
    files = (file for module in modules for file in inputs.module_files(module))
    names = {n.partition(".")[0] for file in files if file.suffix == ".py" for n in imports(file)}
    known = {*CODE[script].packages, *PACKAGES_WITH_NO_EFFECT}
    known |= {*CODE["validate"].packages} if script == "fetch" else set()
    owners = packages_distributions()
    missing = {
        name
        for name in names - sys.stdlib_module_names - {"factloom"}
        if not known & {each.lower().replace("_", "-") for each in owners.get(name, [name])}
    }
    assert missing == set(), "add these to CODE in stages/settings.py"


@pytest.fixture(scope="module")
def library_copy(tmp_path_factory):
    ignored = shutil.ignore_patterns("__pycache__", "*.safetensors")
    return shutil.copytree(PACKAGE, tmp_path_factory.mktemp("site") / "factloom", ignore=ignored)


@pytest.fixture(scope="module")
def shared_root(tmp_path_factory):
    return projects.make(tmp_path_factory.mktemp("inputs") / "p", "encoder")


@pytest.fixture
def root(shared_root, library_copy, monkeypatch):
    """One project and one copy of the library, so that no test reads all of its source again."""
    monkeypatch.setattr(inputs, "_PACKAGE", library_copy)
    monkeypatch.chdir(shared_root)
    settings = (shared_root / "params.yaml").read_bytes()
    yield shared_root
    (shared_root / "params.yaml").write_bytes(settings)


@contextlib.contextmanager
def changed_stages():
    """Yields a set, which after the block holds the stages whose inputs it changed."""

    def written():
        runpy.run_path("stages/settings.py", run_name="__main__")
        return {(path.stem, path.read_text()) for path in Path(".factloom/inputs").iterdir()}

    before, changed = written(), set()
    yield changed
    changed |= {name for name, _ in before ^ written()}


def scripts_of(stages, task):
    return {name.split("@")[0].split("-")[1] for name in stages if name.startswith(task)}


@pytest.mark.parametrize(
    ("file", "text", "relations", "events"),
    [
        ("relations/models/pare.py", "CHANGED = 1", MODELLING, set()),
        ("learning/__init__.py", "CHANGED = 1", MODELLING, MODELLING),
        ("learning/__init__.py", '# A comment.\n"""And a docstring."""', set(), set()),
        ("registry/__init__.py", "CHANGED = 1", *[{"register", "report"}] * 2),
        ("sample/sample_en/val.jsonl", "{}", {"fetch"}, {"fetch"}),
        ("cli/__init__.py", "CHANGED = 1", set(), set()),
    ],
)
def test_a_change_to_the_library(file, text, relations, events, root, library_copy):
    with changed_stages() as changed, (library_copy / file).open("a") as source:
        source.write(f"{text}\n")
    assert scripts_of(changed, "relations") == relations - {"pairs", "contest"}
    assert scripts_of(changed, "events") == events - {"passages", "contest"}


def test_a_change_to_a_module_that_a_script_imports(root):
    (root / "stages/mine.py").write_text("SCALE = 1\n")
    with (root / "stages/evaluate.py").open("a") as script:
        script.write("from stages.mine import SCALE\n")
    with changed_stages() as changed:
        (root / "stages/mine.py").write_text("SCALE = 2\n")
    assert changed == {"relations-evaluate@pare", "events-evaluate@esci"}


@pytest.mark.parametrize(
    ("package", "scripts"),
    [("scikit-learn", MODELLING), ("great-expectations", {"validate"}), ("prefect", set())],
)
def test_a_new_release_of_a_package(package, scripts, root, monkeypatch):
    with changed_stages() as changed:
        monkeypatch.setattr(inputs, "version", lambda n: "99" if n == package else version(n))
    assert scripts_of(changed, "events") == scripts - {"passages", "contest"}


RESIDE = {"dataset": "facts", "encoder": "e", "architecture": "reside"}
DOCUMENT = {"dataset": "facts", "encoder": "e", "architecture": "document"}
ARTICLES = {"folder": "data/own", "articles": "a", "facts": "f"}
TRAINING = ("train", "evaluate", "study")


@pytest.mark.parametrize(
    ("kind", "entry", "scripts"),
    [
        ("models", {"dataset": "facts", "encoder": "outside"}, ("passages", *TRAINING)),
        ("models", RESIDE | {"taggers": "outside"}, ("passages", *TRAINING)),
        ("models", RESIDE | {"aliases": "outside/file"}, TRAINING),
        ("models", DOCUMENT | {"start_from": "outside"}, ("passages", *TRAINING)),
        ("datasets", ARTICLES | {"teacher": "outside"}, ("fetch",)),
        ("datasets", ARTICLES | {"ner": "stanza:outside"}, ("fetch",)),
    ],
)
def test_a_change_to_a_file_that_a_setting_names(kind, entry, scripts, root):
    projects.set_params(root, {f"relations.{kind}.own": entry})
    (root / "outside").mkdir(exist_ok=True)
    (root / "outside/file").write_text("one")
    with changed_stages() as changed:
        (root / "outside/file").write_text("other")
    assert changed == {f"relations-{script}@own" for script in scripts}


def test_a_change_to_a_translator_in_a_folder(root):
    projects.set_params(root, {"events.models.esci.translate": {"model": "t5"}})
    (root / "t5").mkdir()
    with changed_stages() as changed:
        (root / "t5/model.safetensors").write_text("other")
    assert changed == {"events-pairs@news"}


@pytest.mark.parametrize(
    ("kind", "entry", "fix"),
    [
        ("datasets", ARTICLES | {"teacher": "./outputs/models/pare/"}, "`teachers: {own: pare}`"),
        ("datasets", ARTICLES | {"ner": "outputs/models/pare"}, "models export"),
        ("models", DOCUMENT | {"encoder": "../p/outputs/models/esci/encoder"}, "models export"),
    ],
)
def test_a_model_that_the_project_trains_is_no_outside_file(kind, entry, fix, root, capsys):
    projects.set_params(root, {f"relations.{kind}.own": entry})
    with pytest.raises(SystemExit, match="2"):
        runpy.run_path("stages/settings.py", run_name="__main__")
    assert fix in capsys.readouterr().err


def test_a_change_to_the_starter_of_another_language(root, library_copy, monkeypatch):
    monkeypatch.setattr("factloom.starters.__file__", str(library_copy / "starters/__init__.py"))
    projects.set_params(root, {"relations.datasets.own": ARTICLES | {"teacher": "starter"}})
    with changed_stages() as changed:
        (starter_folders("relations")[-1] / "head.safetensors").write_text("other")
    assert changed == {"relations-fetch@own"}


def test_a_change_to_a_mirrored_file_that_has_no_published_digest(root, tmp_path, monkeypatch):
    monkeypatch.setenv("FACTLOOM_DATA_MIRROR", str(tmp_path))
    projects.set_params(
        root, {"relations.datasets.own": {"folder": "data/own", "catalog": "nyt10d"}}
    )
    (mirrored := tmp_path / "nyt10d/nyt10_train.txt").parent.mkdir()
    mirrored.write_text("one")
    with changed_stages() as changed:
        mirrored.write_text("other")
    assert changed == {"relations-fetch@own"}


def test_a_new_file_behind_a_link_in_a_datasets_folder_is_fetched(project, tmp_path):
    (outside := tmp_path / "archive").mkdir()
    (project / "data/facts/train.jsonl").rename(outside / "1.jsonl")
    (project / "data/facts/linked").symlink_to(outside)
    projects.set_params(project, {"relations.datasets.facts.train": "linked/*.jsonl"})
    projects.repro(project, "relations-fetch@facts")
    (outside / "2.jsonl").write_text("{}")
    projects.repro(project, "relations-fetch@facts")
    assert (project / "outputs/raw/relations/facts/linked/2.jsonl").read_text() == "{}"
