"""`factloom upgrade`: bringing the files that `init` copied to today's format."""

import hashlib
from pathlib import Path

from factloom.files import replacing_file
from factloom.pipeline import dvc
from factloom.pipeline.preflight import check_format
from factloom.project import Project
from factloom.scaffold import copied_files

# A line for each form that a copied file has had in a release: its digest and its name.
_RELEASED = Path(__file__).with_name("released.txt")
_GRAPH, _FORMAT = "dvc.yaml", "stages/settings.py"


def _line(name: str, content: bytes) -> str:
    digest = hashlib.sha256(content.replace(b"\r\n", b"\n"))  # as git may check it out
    return f"{digest.hexdigest()[:16]} {name}"


def upgrade(project: Project) -> dict[str, list[str]]:
    """Replace what was never edited. Beside each file that stays, write today's as NAME.new."""
    done: dict[str, list[str]] = {"replaced": [], "added": [], "edited": []}
    with dvc.exclusive_run(project):
        check_format(project)
        today = {name: source.read_bytes() for name, source in copied_files().items()}
        outcomes = _outcomes(project, today)
        # The format's number comes last, so that it is never ahead of the other files.
        for name in sorted(outcomes, key=lambda name: name == _FORMAT):
            done.setdefault(outcomes[name], []).append(name)
            path, stays = project.root / name, outcomes[name] in ("edited", "held")
            with replacing_file(_beside(path, today[name]) if stays else path) as scratch:
                scratch.write_bytes(today[name])
    return done


def _outcomes(project: Project, today: dict[str, bytes]) -> dict[str, str]:
    """What becomes of each file that is not as today's."""
    released, outcomes = set(_RELEASED.read_text(encoding="ascii").splitlines()), {}
    for name, content in today.items():
        if not (path := project.root / name).exists():
            outcomes[name] = "added"
        elif (present := _line(name, path.read_bytes())) != _line(name, content):
            outcomes[name] = "replaced" if present in released else "edited"
    edited = {name for name, outcome in outcomes.items() if outcome == "edited"}
    # The flows import each other, and the format's number speaks for the graph.
    held = {_FORMAT} if _GRAPH in edited else set()
    if any(name.startswith("flows/") for name in edited):
        held |= {name for name in today if name.startswith("flows/")}
    return outcomes | dict.fromkeys((held & outcomes.keys()) - edited, "held")


def _beside(path: Path, content: bytes) -> Path:
    """A name that holds nothing else, since the user may be merging into an earlier one."""
    while True:
        path = path.with_name(f"{path.name}.new")
        if not path.exists() or path.read_bytes() == content:
            return path
