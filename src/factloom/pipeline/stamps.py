"""Letting DVC see the installed library, so that a change reruns the stages it affects.

A project has no src/ to depend on. It gets a link to the installed package instead, and from that
one stamp for each stage and task: a digest of the code that the stage can reach.
"""

import hashlib
from functools import cache
from importlib.metadata import distribution, version
from pathlib import Path
from typing import Any

from factloom.files import read_json, replacing_folder, sha256, write_json
from factloom.job import jobs
from factloom.pipeline.code_reach import Library, Reach
from factloom.pipeline.stage_settings import (
    dataset_paths,
    digests,
    files_of,
    outside_paths,
    stage_settings,
)
from factloom.project import Project
from factloom.settings.params import TASKS, Params

_PACKAGE = Path(__file__).resolve().parents[1]
_OUTSIDE = "outside.json"
_DATA_OF = {
    "factloom.datasets.catalog.entries": "sample/*/*.jsonl",
    "factloom.report.page": "templates/*",
}
# The packages whose next release may give other numbers, by the name that imports them.
_MODELLING = ("accelerate", "sentencex", "stanza", "tokenizers", "torch", "transformers")
_NUMERIC = {name: name for name in ("numpy", "scipy", *_MODELLING)} | {"sklearn": "scikit-learn"}


def link_library(project: Project) -> None:
    project.state.mkdir(exist_ok=True)
    # DVC watches all but the first. They dangle, and so are made again, when the library has
    # moved or a package has another release.
    targets = {"library": _PACKAGE, "linked": _PACKAGE / "__main__.py"}
    for name in ("torch", "transformers"):
        release = Path(str(distribution(name).locate_file(f"{name}-{version(name)}.dist-info")))
        is_wheel = (release / "METADATA").exists()
        targets[f"linked-{name}"] = (
            release.resolve() / "METADATA" if is_wheel else targets["linked"]
        )
    for name, target in targets.items():
        link = project.state / name
        if link.resolve() != target.resolve():
            link.unlink(missing_ok=True)
            link.symlink_to(target)


def write_stamps(project: Project, params: Params) -> None:
    library = Library({"factloom": _PACKAGE, "stages": project.root / "stages"})
    outside = _outside(project, params)
    with replacing_folder(project.state / "code") as stamps:
        for task, stage, plan in stage_settings(project, params, cache(lambda p: digests([p]))):
            write_json(stamps / task / "plans" / stage, plan)
        for task in TASKS:
            for script in (project.root / "stages").glob("[!_]*.py"):
                reach = Reach(library, task).follow(f"stages.{script.stem}")
                (stamps / task / script.stem).write_text(
                    _stamp(reach, outside["versions"]), encoding="ascii"
                )
        write_json(stamps / _OUTSIDE, outside)


def _stamp(reach: Reach, versions: dict[str, str]) -> str:
    data = [p for m in reach.files.keys() & _DATA_OF.keys() for p in _PACKAGE.glob(_DATA_OF[m])]
    beside = (file.with_suffix(kind) for file in reach.files.values() for kind in (".txt", ".tsv"))
    data += filter(Path.exists, beside)
    used = (f"{name} {versions[name]}" for name in reach.outside & versions.keys())
    lines = sorted([*reach.code, *map(sha256, data), *used])
    return hashlib.sha256("\n".join(lines).encode()).hexdigest()


def _outside(project: Project, params: Params) -> dict[str, Any]:
    """What goes into the stamps that DVC does not watch."""
    paths = {path for job in jobs(project, params, "models") for path in outside_paths(job)}
    paths |= {path for job in jobs(project, params, "datasets") for path in dataset_paths(job)}
    files = files_of(sorted(paths))
    return {
        # Without a build's label, such as +cpu, so that a clone need not train what it has pulled.
        "versions": {key: version(name).partition("+")[0] for key, name in _NUMERIC.items()},
        "files": [[file.name, file.stat().st_size, file.stat().st_mtime_ns] for file in files],
    }


def expire_stamps(project: Project, params: Params) -> None:
    """Have DVC write the stamps again, if a package or an outside file has changed."""
    record = project.state / "code" / _OUTSIDE
    if record.exists() and read_json(record) != _outside(project, params):
        record.unlink()
