"""Changing params.yaml for the length of one run.

DVC reads settings from that file only. Its former and its changed text are noted first, so that
whoever next holds the project's lock can undo what a killed run left.
"""

import io
import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from itertools import product
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError

from factloom.errors import InputError, nearest
from factloom.files import read_json, replacing_file, write_json
from factloom.pipeline.preflight import check_catalog_names
from factloom.project import Project
from factloom.settings.params import TASKS, Params, overridden, read_values
from factloom.settings.section import parse

_BANNER = "# A flow run has overridden settings here. Its end, or the next run, puts them back.\n"
_ABSENT = object()


def checked(project: Project, overrides: Mapping[str, Any]) -> Params:
    """The settings as they would be with these overrides."""
    values = read_values(project.params)
    params = parse(Params, values, project.params.name)
    for key in overrides:
        if key.split(".")[0] in ("flows", "servers"):
            raise InputError(f"overrides: {key} cannot change for one run. Edit params.yaml.")
    if overrides:
        try:
            params = parse(Params, overridden(values, overrides), "overrides")
        except InputError as error:
            raise InputError("\n".join([*_unknown_names(params, overrides), str(error)])) from None
    check_catalog_names(params)
    return params


def _unknown_names(params: Params, overrides: Mapping[str, Any]) -> Iterator[str]:
    """An override may add a model or a dataset, so a mistyped name passes for an unfinished one."""
    for task, kind in product(TASKS, ("models", "datasets")):
        known = getattr(params.of(task), kind)
        named = {key.split(".")[2] for key in overrides if key.startswith(f"{task}.{kind}.")}
        for name in sorted(named - known.keys()):
            yield f"overrides: {task}.{kind} has no {name!r}. {nearest(name, known)}"


@contextmanager
def applied(
    project: Project, overrides: Mapping[str, Any], say: Callable[[str], None]
) -> Iterator[None]:
    """The caller holds the project's lock."""
    try:
        if overrides:
            original = project.params.read_bytes().decode()
            changed = _BANNER + _edited(original, overridden(_values(original), overrides))
            lines = [
                f"{key}={json.dumps(value, ensure_ascii=False, default=str)}"
                for key, value in overrides.items()
            ]
            journal = {"original": original, "changed": changed, "overrides": lines}
            write_json(project.overrides, journal)
            _write(project.params, changed)
        yield
    finally:
        restore(project, say)


def restore(project: Project, say: Callable[[str], None]) -> None:
    """Take out any overrides, and keep what the user has edited since they went in."""
    if not project.overrides.exists():
        return
    journal = read_json(project.overrides)
    original, changed = journal["original"], journal["changed"]
    present = project.params.read_bytes() if project.params.exists() else b""
    if present == changed.encode():
        _write(project.params, original)
    elif present != original.encode():
        copy = project.state / "params.before-overrides.yaml"
        copy.write_bytes(original.encode())
        try:
            text = present.decode().replace(_BANNER, "")
            wanted = _undone(_values(text), _values(changed), _values(original))
        except (YAMLError, UnicodeDecodeError):
            say(f"params.yaml cannot be read, so it still has a run's overrides. See {copy}.")
            return  # the journal stays, for when the file has been mended
        _write(project.params, _edited(text, wanted))
        say(
            "params.yaml was edited during a run with overrides. The edit is kept and the "
            f"overrides are taken out. The file from before that run is {copy}."
        )
    project.overrides.unlink()


def _values(text: str) -> Any:
    return YAML(typ="safe", pure=True).load(text)


def _write(path: Path, text: str) -> None:
    with replacing_file(path) as scratch:
        scratch.write_bytes(text.encode())


def _undone(present: Any, changed: Any, original: Any) -> Any:
    """`present`, with the original wherever it still has what the overrides put."""
    if present == changed:
        return original
    if not all(isinstance(section, dict) for section in (present, changed)):
        return present
    before = original if isinstance(original, dict) else {}
    merged = {
        key: _undone(*(section.get(key, _ABSENT) for section in (present, changed, before)))
        for key in present | before
    }
    return {key: value for key, value in merged.items() if value is not _ABSENT}


def _edited(text: str, wanted: Any) -> str:
    """YAML for `wanted` that keeps the comments and layout of `text` where it can."""
    if _values(text) == wanted:
        return text
    edited = _dumped(_updated(YAML().load(text), wanted))
    # A section that is shared through an alias cannot be edited in one place only.
    return edited if _values(edited) == wanted else _dumped(wanted)


def _updated(document: Any, wanted: Any) -> Any:
    if not (isinstance(document, dict) and isinstance(wanted, dict)):
        return document if document == wanted else wanted
    for key in [key for key in document if key not in wanted]:
        del document[key]
    for key, value in wanted.items():
        if document.get(key, _ABSENT) != value:
            document[key] = _updated(document.get(key, _ABSENT), value)
    return document


def _dumped(document: Any) -> str:
    yaml, stream = YAML(), io.StringIO()
    yaml.width = 4096
    yaml.dump(document, stream)
    return stream.getvalue()
