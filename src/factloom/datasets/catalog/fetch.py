"""Gathering a dataset's raw files, with their manifest, into one folder."""

from pathlib import Path

from factloom import console, files
from factloom.datasets.catalog import own, published
from factloom.datasets.manifest import Manifest
from factloom.errors import InputError
from factloom.settings.datasets import DatasetSettings, Task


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
            manifest = published.gather(task, name, dataset.catalog, folder, out, target)
        else:
            manifest = own.gather(task, name, dataset, folder, out, target)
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
