"""Making a new project folder, with the examples of the `articles` preset."""

import shutil
import subprocess
from pathlib import Path

from factloom import __version__
from factloom.console import warn
from factloom.errors import InputError, RunError, nearest

_PACKAGE = Path(__file__).resolve().parent
_PRESETS = _PACKAGE / "presets"
_SAMPLE = _PACKAGE / "sample" / "supplies"
_NEW_ARTICLES = 10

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
    """Articles to learn from, with their sheets, in data/mine, and unseen ones in new_articles."""
    texts = (_SAMPLE / "articles.txt").read_text(encoding="utf-8").splitlines()
    mine = project / "data" / "mine"
    _write_articles(mine / "articles", "known", texts[:-_NEW_ARTICLES])
    _write_articles(project / "new_articles", "new", texts[-_NEW_ARTICLES:])
    shutil.copyfile(_SAMPLE / "facts.csv", mine / "facts.csv")
    shutil.copyfile(_SAMPLE / "relations.csv", project / "relations.csv")


def _write_articles(folder: Path, stem: str, texts: list[str]) -> None:
    folder.mkdir(parents=True)
    for number, text in enumerate(texts, start=1):
        (folder / f"{stem}-{number:03}.txt").write_text(text + "\n", encoding="utf-8")
