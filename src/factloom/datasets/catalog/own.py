"""A dataset's files on this machine: the user's own, and what an earlier fetch left."""

import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from factloom import console, files
from factloom.datasets.catalog.entries import DEFAULT_VAL_SHARE
from factloom.datasets.manifest import MANIFEST, Manifest
from factloom.errors import InputError, nearest
from factloom.files import printable
from factloom.settings.datasets import DatasetSettings, Split, Task

_SINGLE = ("labels", "articles", "facts", "entities")  # each names one file, or one folder


@dataclass(frozen=True)
class Earlier:
    """What an earlier fetch of the same dataset, or `dvc pull`, left in the output folder."""

    folder: Path
    sha256: dict[str, str]
    altered: list[str]

    @classmethod
    def read(cls, folder: Path, catalog: str | None) -> Self:
        with suppress(InputError):
            if (manifest := Manifest.load(folder)).catalog == catalog:
                return cls(folder, manifest.sha256, manifest.altered)
        return cls(folder, {}, [])

    def intact(self, name: str, published: str | None = None) -> Path | None:
        """The file, if it has the published digest or else the one that was recorded for it."""
        path, digest = self.folder / name, published or self.sha256.get(name)
        return path if digest and path.is_file() and files.sha256(path) == digest else None

    def announce_kept(self, name: str, empty_folder: Path) -> None:
        console.note(f"{name}: {empty_folder} holds no data, so the files in {self.folder} stay.")


def data_files(folder: Path) -> list[str]:
    """The names of the files under `folder`, without hidden ones."""
    found = files.files_under(folder) if folder.is_dir() else ()
    return sorted(path.relative_to(folder).as_posix() for path in found if path.is_file())


def is_hidden(name: Path) -> bool:
    return any(part.startswith(".") for part in name.parts)


def holds_no_data(folder: Path) -> bool:
    """True of a folder as git restores it: absent, or with only notes and DVC's pointers."""
    return all(name.startswith("README") or name.endswith(".dvc") for name in data_files(folder))


def copy_all(found: dict[str, Path], target: Path) -> None:
    # Not links: a user's later edit must not reach into DVC's output.
    for name, path in found.items():
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, target / name)


def gather_own(
    task: Task, name: str, dataset: DatasetSettings, folder: Path, out: Path, target: Path
) -> Manifest:
    """Copy the files that `dataset` names into `target`."""
    earlier = Earlier.read(out, None)
    restored = holds_no_data(folder) and earlier.sha256
    if restored and all(map(earlier.intact, earlier.sha256)):
        source = out
        earlier.announce_kept(name, folder)
    else:
        source = folder
    patterns = {"train": dataset.train, "val": dataset.val, "test": dataset.test}
    for key in _SINGLE:
        patterns[key] = [value] if (value := getattr(dataset, key)) else []
    patterns["reviews"] = dataset.reviews
    names = _resolve(name, patterns, source, folder, kept=source == out)
    copy_all({file: source / file for group in names.values() for file in group}, target)
    splits: tuple[Split, ...] = ("train", "val", "test")
    return Manifest(
        task=task,
        format=dataset.format,
        files={split: names[split] for split in splits if names[split]},
        labels=names["labels"][0] if names["labels"] else None,
        reviews=names["reviews"],
        val_share=DEFAULT_VAL_SHARE,
    )


def review_sheets(name: str, dataset: DatasetSettings) -> list[Path]:
    folder, where = Path(dataset.folder), f"dataset {name}, `reviews`"
    return [folder / file for each in dataset.reviews for file in _match(each, folder, where)]


def _resolve(
    name: str, patterns: dict[str, list[str]], source: Path, folder: Path, kept: bool
) -> dict[str, list[str]]:
    names: dict[str, list[str]] = {key: [] for key in patterns}
    wanted = [(key, pattern) for key in patterns for pattern in patterns[key]]
    faults = []
    for key, pattern in wanted:
        where = f"dataset {name}, `{key}: {pattern}`"
        matches = [file for file in _match(pattern, source, where) if not kept or file != MANIFEST]
        if key == "articles" and (source / pattern).is_dir():
            matches = [Path(pattern, file).as_posix() for file in data_files(source / pattern)]
        elif key in _SINGLE[1:] and matches and matches != [Path(pattern).as_posix()]:
            faults.append(f"{where}: give a name, not a pattern.")
        if not matches and key != "reviews":
            faults.append(f"{where}: no file in {folder} matches. {_advice(pattern, folder)}")
        elif key == "labels" and len(matches) > 1:
            faults.append(f"{where}: {len(matches)} files match. Name one.")
        for file in matches:
            taken = [other for other in names if other != key and file in names[other]]
            if taken:
                faults.append(f"{where}: {file} is also under `{taken[0]}`. Give a file one use.")
            elif file != printable(file):
                faults.append(f"{where}: the name of {folder / file} is not UTF-8. Rename it.")
            elif file == MANIFEST:
                faults.append(f"{where}: factloom needs the name {MANIFEST}. Rename your file.")
            elif file not in names[key]:
                names[key].append(file)
    if faults:
        raise InputError("\n".join(faults))
    return names


def _match(pattern: str, folder: Path, where: str) -> list[str]:
    path = Path(pattern)
    if path.is_absolute() or ".." in path.parts or not path.parts:
        raise InputError(f"{where}: name files inside the dataset's `folder`, or change `folder`.")
    if (folder / path).is_file():  # a plain name may contain brackets
        return [path.as_posix()]
    try:
        found = [file.relative_to(folder) for file in folder.glob(pattern) if file.is_file()]
    except ValueError as error:
        raise InputError(f"{where}: {error}.") from None
    return sorted(file.as_posix() for file in found if not is_hidden(file))


def _advice(pattern: str, folder: Path) -> str:
    if holds_no_data(folder):
        return "Put your files there, or run `dvc pull` in a fresh clone."
    return nearest(pattern, data_files(folder)[:50])
