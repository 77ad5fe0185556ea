"""The places on this machine where a dataset's files may already lie."""

import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from factloom import console, files
from factloom.datasets.manifest import Manifest
from factloom.errors import InputError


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
