"""Turn text into facts and events. The interface is `load`, `open_store` and `InputError`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from factloom import old_names
from factloom.errors import InputError

if TYPE_CHECKING:
    from os import PathLike

    from factloom.extraction.steps import LoadedModel
    from factloom.store.reader import StoreReader

__all__ = ["InputError", "load", "open_store"]
__version__ = "0.1.0"

old_names.install()


def open_store(store: str | PathLike[str]) -> StoreReader:
    """Open a SQLite file or a postgresql:// URL, to read its facts, events and timelines."""
    from factloom.store.reader import StoreReader

    return StoreReader(str(store))


def load(
    model: str | PathLike[str], *, device: str = "auto", task: str | None = None
) -> LoadedModel:
    """Load a saved model folder, a registry URI such as `models:/pare@champion`, or `starter`.

    `task`, "relations" or "events", says which starter; a model of another task is refused.
    """
    from factloom.registry.loading import load_model

    return load_model(str(model), device, task=task)
