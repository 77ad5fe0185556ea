"""Making a new project folder, with the examples of the `articles` preset."""

import csv
import json
import shutil
import subprocess
from pathlib import Path
from typing import Any

from factloom import __version__
from factloom.console import warn
from factloom.errors import InputError, RunError, nearest

_PACKAGE = Path(__file__).resolve().parent
_PRESETS = _PACKAGE / "presets"
_SAMPLE = _PACKAGE / "sample" / "sample_en"
_SENTENCES = 8  # in an example article

# Not /data/*/, which DVC takes to ignore data/ itself and so the .dvc files in it.
_GITIGNORE = "__pycache__/\n/.venv/\n/.factloom/\n/outputs/\n/dvc_plots/\n/data/?*/\n/store.db*\n"
_DVCIGNORE = "__pycache__\n/.venv\n"


def copied_files() -> dict[str, Path]:
    """The graph and the scripts that a project gets its own copy of, by their names there."""
    # A wheel carries the template; an editable install has it in the checkout.
    template = _PACKAGE / "template" if (_PACKAGE / "template").is_dir() else _PACKAGE.parents[1]
    paths = (p for each in ("stages/*.py", "flows/*.py", "dvc.yaml") for p in template.glob(each))
    return {path.relative_to(template).as_posix(): path for path in sorted(paths)}


def create_project(folder: Path, preset: str) -> None:
    presets = [path.stem for path in _PRESETS.glob("*.yaml")]
    if preset not in presets:
        raise InputError(f"there is no preset {preset!r}. {nearest(preset, presets)}")
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} exists and is not an empty folder. Choose a new name.")
    folder.mkdir(parents=True, exist_ok=True)
    for name, source in copied_files().items():
        (folder / name).parent.mkdir(exist_ok=True)
        shutil.copyfile(source, folder / name)
    shutil.copyfile(_PRESETS / f"{preset}.yaml", folder / "params.yaml")
    (folder / ".gitignore").write_text(_GITIGNORE, encoding="utf-8")
    (folder / ".dvcignore").write_text(_DVCIGNORE, encoding="utf-8")
    if preset == "articles":
        write_examples(folder)
    _start_version_control(folder)


def _start_version_control(folder: Path) -> None:
    has_git = shutil.which("git") is not None
    if has_git:
        _call(folder, "git", "init", "--quiet")
    else:
        warn("git is not installed, so the project has no history and `dvc exp` will not work.")
    # All that `dvc init` writes, without its check for an update and its report of its own use.
    (folder / ".dvc").mkdir()
    settings = ["[core]", "analytics = false", "check_update = false", f"no_scm = {not has_git}"]
    (folder / ".dvc" / "config").write_text("\n    ".join(settings).lower() + "\n", "utf-8")
    (folder / ".dvc" / ".gitignore").write_text("/config.local\n/tmp\n/cache\n", "utf-8")
    if has_git:
        # `dvc exp` needs a first commit, and git may not know the user yet.
        author = ["-c", "user.name=factloom", "-c", "user.email=factloom@localhost"]
        message = f"Start a factloom {__version__} project"
        _call(folder, "git", "add", "--all")
        _call(folder, "git", *author, "-c", "commit.gpgsign=false", "commit", "-qm", message)


def _call(folder: Path, *command: str) -> None:
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode:
        raise RunError(f"`{' '.join(command)}` failed in {folder}: {done.stderr.strip()}")


def write_examples(project: Path) -> None:
    """Known articles with their facts in data/mine, and unseen ones in new_articles."""
    known, mine = _rows("train") + _rows("val"), project / "data" / "mine"
    _write_articles(mine / "articles", "known", known)
    _write_articles(project / "new_articles", "new", _rows("test"))
    stated = (row for row in known if row["relation"] != "NA")
    facts = [(row["h"]["name"], row["relation"], row["t"]["name"]) for row in stated]
    names = [(row[role]["name"], row[role]["type"]) for row in known for role in "ht"]
    _write_sheet(mine / "facts.csv", [("head", "relation", "tail"), *facts])
    _write_sheet(mine / "entities.csv", [("name", "type"), *names])


def _rows(split: str) -> list[dict[str, Any]]:
    return list(map(json.loads, (_SAMPLE / f"{split}.jsonl").read_bytes().splitlines()))


def _write_articles(folder: Path, stem: str, rows: list[dict[str, Any]]) -> None:
    texts = list(dict.fromkeys(row["text"] for row in rows))
    folder.mkdir(parents=True)
    for number, start in enumerate(range(0, len(texts), _SENTENCES), start=1):
        article = " ".join(texts[start : start + _SENTENCES])
        (folder / f"{stem}-{number:02}.txt").write_text(article + "\n", encoding="utf-8")


def _write_sheet(path: Path, rows: list[tuple[str, ...]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as stream:
        csv.writer(stream, lineterminator="\n").writerows(dict.fromkeys(rows))
