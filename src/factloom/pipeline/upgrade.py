"""`factloom upgrade`: bringing a project of any earlier format to today's.

The scripts that `init` copied call the library's modules, so older ones cannot run and all are
replaced. One that the user edited is kept beside the new one, as NAME.old.
"""

import hashlib
import io
import re
import shutil
from collections.abc import Iterator
from dataclasses import dataclass, field
from os.path import normpath
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from factloom.errors import InputError
from factloom.files import read_json, replacing_file
from factloom.pipeline import dvc
from factloom.project import PROJECT_FORMAT, Project
from factloom.scaffold import copied_files
from factloom.settings.events import NETWORK_KEYS
from factloom.settings.params import TRAINED_HERE, overridden, read_values

# A line for each form that a copied file has had in a release: its digest and its name.
_RELEASED = Path(__file__).with_name("released.txt")
_GRAPH, _FORMAT = "dvc.yaml", "stages/settings.py"
_RETIRED_STAGE = re.compile(
    r"library|(relations|events)-(label|translate|annotate|seeds|cv|robustness|analysis|mcnemar)"
)
_RETIRED_NAME = re.compile(rb"from factloom\.pipeline import|factloom\.ops|\.factloom/code")
_RETIRED_DATASETS = ("starter_base", "starter")
_RETIRED_STATE = ("library", "linked", "linked-torch", "linked-transformers", "helper.lock")


@dataclass
class Upgrade:
    """What an upgrade did. Files are named from the project's folder."""

    replaced: list[str] = field(default_factory=list)
    added: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    edited: list[str] = field(default_factory=list)  # the copies kept of the user's edited files
    stages: list[str] = field(default_factory=list)  # the user's own, carried into dvc.yaml
    settings: list[str] = field(default_factory=list)  # written into params.yaml, as KEY=VALUE
    outdated: list[str] = field(default_factory=list)  # the user's own, which name what is gone


def upgrade(project: Project) -> Upgrade:
    """The format's number is written last, so an upgrade that was cut short can run again."""
    done = Upgrade()
    with dvc.exclusive_run(project):
        if project.format() >= PROJECT_FORMAT:
            project.check_format()
            return done
        for name in ("params.yaml", _GRAPH):
            read_values(project.root / name)  # refuse broken YAML before anything changes
        _undo_overrides(project)
        _write_out_defaults(project, done)
        _keep_retired_datasets(project, done)
        _move_teachers(project, done)
        _upgrade_lock(project)
        _ignore_store(project)
        _remove_unused(project)
        _replace_files(project, done)
    return done


def _replace_files(project: Project, done: Upgrade) -> None:
    today = {name: source.read_bytes() for name, source in copied_files().items()}
    released = set(_RELEASED.read_text(encoding="ascii").splitlines())
    ours = today.keys() | {line.split()[1] for line in released}
    for name in sorted(ours, key=lambda name: (name == _FORMAT, name)):
        path, content = project.root / name, today.get(name)
        present = path.read_bytes() if path.exists() else None
        if present == content:
            continue
        if present is not None and _released_line(name, present) not in released:
            done.edited.append(_keep(project, path, present))
            if name == _GRAPH:
                content = _with_own_stages(today[name], path, done)
        if content is None:
            path.unlink()
            done.removed.append(name)
        else:
            _write(path, content)
            (done.added if present is None else done.replaced).append(name)
    scripts = (path for each in ("stages", "flows") for path in project.root.glob(f"{each}/*.py"))
    for path in (project.root / _GRAPH, *sorted(scripts)):
        name, text = path.relative_to(project.root).as_posix(), path.read_bytes()
        if text != today.get(name) and _RETIRED_NAME.search(text):
            done.outdated.append(name)


def _released_line(name: str, content: bytes) -> str:
    digest = hashlib.sha256(content.replace(b"\r\n", b"\n"))  # as git may check it out
    return f"{digest.hexdigest()[:16]} {name}"


def _with_own_stages(today: bytes, edited: Path, done: Upgrade) -> bytes:
    """Today's graph, with the stages, variables and other sections that the user added."""
    graph, own = YAML().load(today), YAML().load(edited) or {}
    for name, stage in own.pop("stages", {}).items():
        if name not in graph["stages"] and not _RETIRED_STAGE.fullmatch(name):
            graph["stages"][name] = stage
            done.stages.append(name)
    ours = ({"relations"}, {"events"})
    graph["vars"] += [v for v in own.pop("vars", []) if isinstance(v, str) or set(v) not in ours]
    graph.update(own)
    return _dumped(graph)


def _upgrade_lock(project: Project) -> None:
    """Drop the retired stages. A clone must still find the translations that were paid for."""
    if not (path := project.root / "dvc.lock").exists():
        return
    stages = (lock := read_values(path) or {}).get("stages", {})
    for name in [name for name in stages if _RETIRED_STAGE.fullmatch(name.partition("@")[0])]:
        entry, dataset = stages.pop(name), name.partition("@")[2]
        if name.startswith("events-translate@"):
            stages[f"events-pairs@{dataset}"] = {"cmd": entry["cmd"], "outs": entry["outs"]}
    _write(path, _dumped(lock))


def _remove_unused(project: Project) -> None:
    """Delete what earlier stages derived and none reads now."""
    for name in _RETIRED_STATE:
        (project.state / name).unlink(missing_ok=True)
    models = _section(read_values(project.params), "events", "models")
    tokens = (path for path in project.root.glob("outputs/tokens/*") if path.name in models)
    for folder in (project.state / "code", *tokens):
        shutil.rmtree(folder, ignore_errors=True)


def _ignore_store(project: Project) -> None:
    """The flow that fills a store came with format 3. Its articles must not end up in git."""
    path = project.root / ".gitignore"
    if project.format() < 3 and path.exists() and b"store.db" not in (lines := path.read_bytes()):
        _write(path, lines.rstrip(b"\r\n") + b"\n/store.db*\n")


def _undo_overrides(project: Project) -> None:
    """Up to format 4 a run wrote its overrides into params.yaml, and a killed one left them."""
    if not (path := project.state / "overrides.json").exists():
        return
    journal, present = read_json(path), project.params.read_bytes()
    original = journal["original"].encode()
    if present == journal["changed"].encode():
        _write(project.params, original)
    elif present != original:
        copy = _keep(project, project.params, original)
        path.unlink()
        raise InputError(
            f"params.yaml may still hold the overrides of a run that was killed, and was edited "
            f"since. Compare it with {copy}, which is from before that run, and upgrade again."
        )
    path.unlink()


def _write_out_defaults(project: Project, done: Upgrade) -> None:
    """Keep each model what it was, in params.yaml and under each schedule's overrides."""
    before = read_values(project.params) or {}
    document = YAML().load(project.params.read_text(encoding="utf-8-sig"))
    after = before
    for key, value, default in _former_defaults(before):
        *path, last = key.split(".")
        if _section(after, *path).get(last, default) != value:
            _section(document, *path)[last] = value
            done.settings.append(f"{key}={value}")
            # Read it anew, since a later model may inherit this value through `<<`.
            after = YAML(typ="safe").load(_dumped(document))
    for name, schedule in _section(before, "flows", "schedules").items():
        overrides = _section(schedule, "overrides")
        for key, value, default in _former_defaults(overridden(before, overrides)):
            *path, last = key.split(".")
            if _section(overridden(after, overrides), *path).get(last, default) != value:
                document["flows"]["schedules"][name]["overrides"][key] = value
                done.settings.append(f"flows.schedules.{name}.overrides.{key}={value}")
    if done.settings:
        _write(project.params, _dumped(document))


def _keep_retired_datasets(project: Project, done: Upgrade) -> None:
    """Turn a dataset that has left the catalog into the project's own, from its last fetch."""
    document = YAML().load(project.params.read_text(encoding="utf-8-sig"))
    datasets = _section(document, "relations", "datasets")
    for name in datasets:
        if (dataset := _section(datasets, name)).get("catalog") not in _RETIRED_DATASETS:
            continue
        files = {"train": "train.jsonl", "val": "val.jsonl"}
        for file in files.values():
            fetched = project.raw("relations", name) / file
            if fetched.exists() and not (own := project.root / dataset["folder"] / file).exists():
                _write(own, fetched.read_bytes())
        del dataset["catalog"]
        dataset.update(files | {"format": "docred"})
        done.settings += [f"relations.datasets.{name}.{key}={file}" for key, file in files.items()]
        _write(project.params, _dumped(document))


def _move_teachers(project: Project, done: Upgrade) -> None:
    """List under `teachers` each `teacher` that the project trains on another dataset."""
    document = YAML().load(project.params.read_text(encoding="utf-8-sig"))
    datasets, models = (_section(document, "relations", key) for key in ("datasets", "models"))
    for name in datasets:
        folder = normpath(str(_section(datasets, name).get("teacher")))
        model = folder.removeprefix(TRAINED_HERE)
        if model != folder and _section(models, model).get("dataset", name) != name:
            del datasets[name]["teacher"]
            document["relations"].setdefault("teachers", {})[name] = model
            done.settings.append(f"relations.teachers.{name}={model}")
            _write(project.params, _dumped(document))


def _former_defaults(values: Any) -> Iterator[tuple[str, str, str]]:
    """Each absent key whose default depended on other keys, with that default and today's."""
    for name, model in _section(values, "events", "models").items():
        if isinstance(model, dict) and "architecture" not in model:
            is_network = NETWORK_KEYS & _section(model, "train").keys()
            yield f"events.models.{name}.architecture", "esci" if is_network else "linear", "linear"
    for name, model in _section(values, "relations", "models").items():
        is_pare = isinstance(model, dict) and model.get("architecture", "pare") == "pare"
        if is_pare and "summary" not in model:
            is_papers = model.get("prime_classifier") is False or model.get("markers") is False
            yield f"relations.models.{name}.summary", "attention" if is_papers else "full", "full"


def _section(values: Any, *keys: str) -> dict[str, Any]:
    for key in keys:
        values = values.get(key) if isinstance(values, dict) else None
    return values if isinstance(values, dict) else {}


def _dumped(document: Any) -> bytes:
    yaml, stream = YAML(), io.BytesIO()
    yaml.width = 4096
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.dump(document, stream)
    return stream.getvalue()


def _write(path: Path, content: bytes) -> None:
    with replacing_file(path) as scratch:
        scratch.write_bytes(content)


def _keep(project: Project, path: Path, content: bytes) -> str:
    """Save content as NAME.old, or under a longer name where that holds something else."""
    while (path := path.with_name(f"{path.name}.old")).exists() and path.read_bytes() != content:
        pass
    _write(path, content)
    return path.relative_to(project.root).as_posix()
