"""Letting DVC see the installed library, so that a change reruns the stages it affects.

A project has no src/ to depend on. It gets a link to the installed package instead, and from that
one stamp for each stage and task: a digest of the modules that the stage imports.
"""

import ast
import hashlib
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from factloom.files import replacing_folder, write_json
from factloom.old_names import MOVED
from factloom.pipeline.stage_settings import stage_settings
from factloom.project import Project
from factloom.settings.params import Params

_PACKAGE = Path(__file__).resolve().parents[1]
_OTHER_TASK = {"relations": "events", "events": "relations"}
# These decide how a stage is started and how it talks, never what it writes.
_INERT = {
    "factloom",
    "factloom.console",
    "factloom.errors",
    "factloom.job",
    "factloom.pipeline.stage",
}
_DATA_OF = {
    "factloom.corpus.catalog.entries": "sample/*/*.jsonl",
    "factloom.report.page": "templates/*",
}


def link_library(project: Project) -> None:
    project.state.mkdir(exist_ok=True)
    # `linked` is what DVC watches. It dangles, and so is made again, when the library has moved.
    for name, target in (("library", _PACKAGE), ("linked", _PACKAGE / "__main__.py")):
        link = project.state / name
        if link.resolve() != target:
            link.unlink(missing_ok=True)
            link.symlink_to(target)


def write_stamps(project: Project, params: Params) -> None:
    with replacing_folder(project.state / "code") as stamps:
        for name, plan in stage_settings(params):
            write_json(stamps / name, plan)
        for task in _OTHER_TASK:
            for stage in (project.root / "stages").glob("[!_]*.py"):
                total = hashlib.sha256()
                for path in [stage, *files_behind(stage, task)]:
                    total.update(path.read_bytes())
                (stamps / task / stage.stem).write_text(total.hexdigest(), encoding="ascii")


def files_behind(stage: Path, task: str) -> list[Path]:
    """The library's files that a stage uses for a task."""
    found: set[Path] = set()
    waiting = list(_imports(stage))
    while waiting:
        module = waiting.pop()
        path = _PACKAGE.joinpath(*module.split(".")[1:]).with_suffix(".py")
        is_relevant = module not in _INERT and _OTHER_TASK[task] not in module.split(".")
        if is_relevant and path not in found and path.is_file():
            found.add(path)
            found.update(_PACKAGE.glob(_DATA_OF[module]) if module in _DATA_OF else ())
            waiting += _imports(path)
    return sorted(found)


@cache
def _imports(path: Path) -> tuple[str, ...]:
    def names() -> Iterator[str]:
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.module:
                yield node.module
                yield from (f"{node.module}.{alias.name}" for alias in node.names)
                if node.module == "pkgutil":  # how a task finds its architectures, by their names
                    for model in (path.parent / "models").rglob("*.py"):
                        yield ".".join(model.relative_to(_PACKAGE.parent).with_suffix("").parts)

    own = (name for name in names() if name.startswith("factloom."))
    return tuple(present for name in own for present in MOVED.get(name, name).split())
