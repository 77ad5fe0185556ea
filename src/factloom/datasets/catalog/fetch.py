"""Gathering a dataset's raw files, with their manifest, into one folder.

A catalog dataset's files come from the user's folder, the mirror or the network, in that order.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import factloom
from factloom import console, files
from factloom.datasets.catalog import derived, own
from factloom.datasets.catalog.download import download
from factloom.datasets.catalog.entries import Entry, File, entry, mirror_folder
from factloom.datasets.manifest import Manifest
from factloom.errors import InputError, RunError
from factloom.project import MIRROR_VARIABLE
from factloom.settings.datasets import DatasetSettings, Split, Task

_SAMPLES = Path(factloom.__file__).parent / "sample"
_DERIVATIONS: dict[str, Callable[[Path], dict[Split, list[Any]]]] = {
    "ecbplus": lambda folder: derived.by_split(derived.ecbplus(folder)),
    "meantime": lambda folder: derived.by_split(derived.meantime(folder)),
}


def fetch(task: Task, name: str, dataset: DatasetSettings, root: Path, out: Path) -> None:
    """Replace `out` with the files of the dataset that params.yaml calls `name`."""
    folder = root / dataset.folder
    if folder.resolve().is_relative_to(out.resolve()):
        raise InputError(
            f"dataset {name}: `folder` is {dataset.folder}, but every fetch replaces {out}. "
            "Keep your files elsewhere."
        )
    with files.replacing_folder(out) as target:
        if dataset.catalog:
            manifest = _gather_published(task, name, dataset.catalog, folder, out, target)
        else:
            manifest = own.gather_own(task, name, dataset, folder, out, target)
        changes = {"sha256": _digests(target), **_shares(name, dataset, manifest)}
        manifest.model_copy(update=changes).save(target)


def _digests(folder: Path) -> dict[str, str]:
    paths = (path for path in folder.rglob("*") if path.is_file())
    return dict(sorted((path.relative_to(folder).as_posix(), files.sha256(path)) for path in paths))


def _shares(name: str, dataset: DatasetSettings, defaults: Manifest) -> dict[str, float]:
    shares = {"train_share": dataset.train_share}
    for split, chosen, default in (
        ("val", dataset.val_share, defaults.val_share),
        ("test", dataset.test_share, defaults.test_share),
    ):
        if split in defaults.files:
            if chosen:
                console.warn(f"dataset {name} has {split} files, so {split}_share has no effect.")
            shares[f"{split}_share"] = 0.0
        else:
            shares[f"{split}_share"] = default if chosen is None else chosen
    return shares


@dataclass(frozen=True)
class _Search:
    folder: Path
    mirror: Path | None  # this dataset's folder in the mirror
    embedded: Path | None
    earlier: own.Earlier
    restored: bool  # the user's folder is empty, so what they once supplied still counts

    def find(self, file: File) -> Path | None:
        if (path := self.folder / file.name).is_file():
            return path
        if self.restored and file.name in self.earlier.altered:
            return self.earlier.intact(file.name)
        if self.embedded:
            return self.embedded / file.name
        if file.sha256 and (kept := self.earlier.intact(file.name, file.sha256)):
            return kept
        if self.mirror and (path := self.mirror / file.name).is_file():
            if file.sha256 and (found := files.sha256(path)) != file.sha256:
                raise InputError(
                    f"{path} has sha256 {found}; the catalog expects {file.sha256}. "
                    f"Replace it with {file.url}"
                )
            return path
        if not file.sha256 and (file.url or self.restored):
            return self.earlier.intact(file.name)
        return None


def _gather_published(
    task: Task, name: str, catalog: str, folder: Path, out: Path, target: Path
) -> Manifest:
    """Bring the files of the catalog's dataset into `target`."""
    known = entry(task, catalog)
    mirror = mirror_folder(catalog)
    search = _Search(
        folder=folder,
        mirror=mirror,
        embedded=_SAMPLES / catalog if known.embedded else None,
        earlier=own.Earlier.read(out, catalog),
        restored=own.holds_no_data(folder),
    )
    layout, found = _best_layout(known, search)
    missing = [file for file in layout if file.name not in found]
    if missing and (mirror or not all(file.url for file in missing)):
        lead = f"dataset {name} lacks {len(missing)} of its files."
        raise InputError(f"{lead}\n{_directions(known, missing, search)}")
    _download_all(known, missing, search, target)
    own.copy_all(found, target)
    if search.restored and any(path.is_relative_to(out) for path in found.values()):
        search.earlier.announce_kept(name, folder)
    return _describe(task, catalog, layout, _altered(layout, found, search), target)


def _best_layout(known: Entry, search: _Search) -> tuple[list[File], dict[str, Path]]:
    """The first complete layout, or else the fullest, without its absent optional files."""
    options = []
    for layout in known.layouts:
        found = {file.name: path for file in layout if (path := search.find(file))}
        wanted = [file for file in layout if file.name in found or not file.optional]
        if len(wanted) == len(found):
            return wanted, found
        options.append((wanted, found))
    return max(options, key=lambda option: len(option[1]))


def _download_all(known: Entry, missing: list[File], search: _Search, target: Path) -> None:
    if missing:
        console.note(f"Downloading data by {known.credit}. Licence: {known.licence}.")
    for file in missing:
        assert file.url is not None
        try:
            download(file.url, target / file.name, file.sha256)
        except RunError as error:
            raise type(error)(f"{error}\n{_directions(known, missing, search)}") from None


def _directions(known: Entry, missing: list[File], search: _Search) -> str:
    lines = [known.obtain] if known.obtain else []
    lines.append(f"Put these files in {search.folder} and run again:")
    lines += [f"  {file.name}" + (f"  from {file.url}" if file.url else "") for file in missing]
    for layout in known.layouts:
        if missing[0] not in layout:
            names = ", ".join(file.name for file in layout if not file.optional)
            lines.append(f"These would do instead: {names}.")
    if search.mirror:
        lines.append(
            f"{MIRROR_VARIABLE} is set, so nothing is downloaded. They are not in {search.mirror}."
        )
    return "\n".join(lines)


def _altered(layout: list[File], found: dict[str, Path], search: _Search) -> list[str]:
    """The files in which the user's copy differs from the published one."""
    altered = []
    for file in (file for file in layout if file.name in found):
        expected = files.sha256(search.embedded / file.name) if search.embedded else file.sha256
        if expected and files.sha256(found[file.name]) != expected:
            console.warn(
                f"{found[file.name]} differs from the published file. It is used as it is."
            )
            altered.append(file.name)
    return altered


def _describe(
    task: Task, catalog: str, layout: list[File], altered: list[str], target: Path
) -> Manifest:
    known = entry(task, catalog)
    by_split: dict[Split, list[str]] = {}
    if known.derivation:
        for split, records in _DERIVATIONS[known.derivation](target).items():
            files.write_json_lines(target / f"{split}.jsonl", records)
            by_split[split] = [f"{split}.jsonl"]
    for file in layout:
        if file.role != "labels" and file.role != "other":
            by_split.setdefault(file.role, []).append(file.name)
    return Manifest(
        task=task,
        catalog=catalog,
        format=known.format,
        files=by_split,
        labels=next((file.name for file in layout if file.role == "labels"), None),
        label_fixes=known.label_fixes,
        val_share=known.val_share,
        test_share=known.test_share,
        quirks=list(known.quirks),
        altered=altered,
    )
