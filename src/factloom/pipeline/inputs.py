"""Digests of what a stage depends on and DVC cannot watch: code, packages and outside files.

A project has no copy of the library to name in dvc.yaml, and DVC knows neither a setting's default
nor that its value is a path. stages/settings.py declares these for each stage, and this module
writes them as one small file that the stage depends on.
"""

import ast
import hashlib
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from factloom.datasets.catalog.entries import entry, mirror_folder
from factloom.errors import InputError
from factloom.files import files_under, read_json, replacing_folder, sha256, write_json
from factloom.job import Job, jobs
from factloom.learning.digests import digest
from factloom.project import Project
from factloom.starters import files_of
from factloom.tasks import task_of

_PACKAGE = Path(__file__).resolve().parents[1]


@dataclass(frozen=True)
class Code:
    """The code that a stage runs, besides its own script."""

    modules: tuple[str, ...] = ()  # modules and folders of factloom, with their data files
    packages: tuple[str, ...] = ()  # other distributions, which count by their version

    def __add__(self, other: "Code") -> "Code":
        return Code(self.modules + other.modules, self.packages + other.packages)


@dataclass
class Inputs:
    """Writes each stage's file of inputs into `folder`."""

    project: Project
    code: Mapping[str, Code]  # by script
    folder: Path
    earlier: dict[str, list[Any]]  # by path, a file's size, times and digest at the last run
    present: dict[str, list[Any]] = field(default_factory=dict)

    def write(
        self, script: str, job: Job[Any], settings: Any = None, files: Iterable[str | None] = ()
    ) -> None:
        """`files` are settings' values. Those that name a file or folder count by its content."""
        code = self.code[script]
        modules = sorted({module.replace("TASK", job.task) for module in code.modules})
        sources = _with_helpers(self.project.root / "stages" / f"{script}.py")
        sources += [file for module in modules for file in module_files(module)]
        named = {name: self._paths(job, name) for name in sorted(filter(None, files))}
        record = {
            "code": self._digest(sources, _source_digest),
            "packages": _versions(code.packages),
            "files": {
                n: self._digest(_files(paths), sha256) for n, paths in named.items() if paths
            },
            "settings": to_jsonable_python(settings),
        }
        write_json(self.folder / job.inputs(script).name, record)

    def _paths(self, job: Job[Any], name: str) -> list[Path]:
        """What a setting's value names on this machine. For a model on the hub, that is nothing."""
        paths = [self.project.root / path for path in files_of(name)]
        for model in jobs(self.project, job.params, "models"):
            if paths[0].resolve().is_relative_to(self.project.model(model.name).resolve()):
                raise InputError(_trained_here(job, name, model.name))
        return [path for path in paths if path.exists()]

    def _digest(self, files: Iterable[Path], read: Callable[[Path], str]) -> str:
        """Like DVC, this reads a file again only when its size or one of its times has changed."""
        digests = []
        for file in files:
            if (key := str(file)) not in self.present:
                status = file.stat()
                state = [status.st_size, status.st_mtime_ns, status.st_ctime_ns]
                known = self.earlier.get(key, [])
                self.present[key] = known if known[:-1] == state else [*state, read(file)]
            digests.append(self.present[key][-1])
        return digest(digests)


def _trained_here(job: Job[Any], value: str, model: str) -> str:
    """DVC would not train that model first, and its digest here would be of its last weights."""
    fix = "Make a copy with `factloom models export`, and name the copy."
    if (dataset := job.section.datasets.get(job.name)) and dataset.teacher == value:
        fix = f"In place of `teacher`, write `teachers: {{{job.name}: {model}}}` beside `datasets`."
    return f"params.yaml: {job.name} reads {value}, which this project trains. {fix}"


@contextmanager
def writing_inputs(project: Project, code: Mapping[str, Code]) -> Iterator[Inputs]:
    """Replace the project's folder of inputs with what the block writes."""
    cache, earlier = project.state / "digests.json", {}
    with suppress(OSError, ValueError):
        earlier = read_json(cache)
    with replacing_folder(project.inputs) as folder:
        yield (inputs := Inputs(project, code, folder, earlier))
    write_json(cache, inputs.present)


def unwatched_data(job: Job[Any]) -> list[str]:
    """What a dataset's fetch reads and DVC does not see in its folder.

    DVC does not follow a link to a folder. A file in the mirror counts where the catalog has no
    digest to hold it to, as with data that each user must ask its authors for.
    """
    root, dataset = job.project.root, job.dataset
    links = (p for p in (root / dataset.folder).rglob("*") if p.is_symlink() and p.is_dir())
    names = [os.path.relpath(link, root) for link in links]
    if dataset.catalog and (mirror := mirror_folder(dataset.catalog)):
        layouts = entry(job.task, dataset.catalog).layouts
        names += [str(mirror / file.name) for each in layouts for file in each if not file.sha256]
    return names


def module_files(module: str) -> list[Path]:
    """The source and data files of one of factloom's modules or folders."""
    path = _PACKAGE / module
    if not path.is_dir():
        return [path.with_suffix(".py")]
    if module == "starters":  # their weights count only for the stages whose settings name them
        return sorted(path.glob("*.py"))
    return [file for file in files_under(path) if file.suffix not in (".pyc", ".md")]


def _with_helpers(script: Path) -> list[Path]:
    """A script, and the other modules of stages/ that it imports."""
    found = [script]
    for file in found:
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                words = ast.unparse(node).replace(".", " ").replace(",", " ").split()
                if "stages" in words or getattr(node, "level", False):
                    helpers = (script.with_name(f"{word}.py") for word in words)
                    found += [each for each in helpers if each.is_file() and each not in found]
    return found


def _source_digest(path: Path) -> str:
    """In Python source, comments, docstrings and layout do not count."""
    if path.suffix != ".py":
        return sha256(path)
    tree = ast.parse(path.read_bytes())
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
            node.body = [each for each in node.body if not _is_docstring(each)]
    return hashlib.sha256(ast.unparse(tree).encode()).hexdigest()


def _is_docstring(node: ast.stmt) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _versions(packages: Iterable[str]) -> dict[str, str]:
    """Without a build's label, such as +cpu, so that a clone need not train what it has pulled."""
    versions = {}
    for package in sorted(packages):
        with suppress(PackageNotFoundError):  # an optional one
            versions[package] = version(package).partition("+")[0]
    return versions


def _files(paths: Iterable[Path]) -> Iterator[Path]:
    for path in paths:
        yield from filter(Path.is_file, files_under(path) if path.is_dir() else [path])


def file_digests(paths: Iterable[Path]) -> list[str]:
    """The digest of each of these files, and of each file in these folders."""
    return [sha256(file) for file in _files(paths)]


def training_digest(
    job: Job[Any], script: str, data: list[Path], without: Iterable[str] = ()
) -> str:
    """A digest of the code, files and settings that a script trains the job's model from."""
    inputs = read_json(job.inputs(script)) | {"settings": None}
    left_out: Any = dict.fromkeys(without, True) | {"train": {"checkpoint_seconds", "rendezvous"}}
    files = [*data, *task_of(job.task).prepared_files(job)]
    return digest(inputs, job.model.model_dump(exclude=left_out), file_digests(files))


def results_digest(job: Job[Any]) -> str:
    """A digest of a model's settings, its dataset's tables and its predictions."""
    files = [job.corpus, job.project.predictions(job.name)]
    return digest(job.model.model_dump(), file_digests(files))
