"""`factloom upgrade`: bringing the files that `init` copied to today's format."""

import hashlib
from pathlib import Path

from factloom.files import replacing_file
from factloom.pipeline import dvc
from factloom.pipeline.preflight import check_format
from factloom.project import Project
from factloom.scaffold import copied_files

# A line for each form that a copied file has had in an earlier format: its digest and its name.
_RELEASED = Path(__file__).with_name("released.txt")
_GRAPH, _FORMAT = "dvc.yaml", "stages/settings.py"


def _line(name: str, content: bytes) -> str:
    digest = hashlib.sha256(content.replace(b"\r\n", b"\n"))  # as git may check it out
    return f"{digest.hexdigest()[:16]} {name}"


def upgrade(project: Project) -> dict[str, list[str]]:
    """Replace what was never edited. Beside each edited file, write today's as NAME.new."""
    released = set(_RELEASED.read_text(encoding="ascii").splitlines())
    done: dict[str, list[str]] = {"replaced": [], "added": [], "edited": []}
    with dvc.exclusive_run(project):
        check_format(project)
        # The format's number comes last, so that it is never ahead of the other files.
        for name, source in sorted(copied_files().items(), key=lambda each: each[0] == _FORMAT):
            path, content = project.root / name, source.read_bytes()
            present = _line(name, path.read_bytes()) if path.exists() else None
            if present == _line(name, content):
                continue
            outcome = "replaced" if present in released else "edited" if present else "added"
            if name == _FORMAT and _GRAPH in done["edited"] and outcome == "replaced":
                continue
            done[outcome].append(name)
            if outcome == "edited":
                path = _beside(path, content)
            with replacing_file(path) as scratch:
                scratch.write_bytes(content)
    return done


def _beside(path: Path, content: bytes) -> Path:
    """A name that holds nothing else, since the user may be merging into an earlier one."""
    while True:
        path = path.with_name(f"{path.name}.new")
        if not path.exists() or path.read_bytes() == content:
            return path
