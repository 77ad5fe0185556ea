"""Turn text into facts and events. The interface is `load`, `open_store` and `InputError`."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

from factloom.errors import InputError, reported

if TYPE_CHECKING:
    from os import PathLike

    from factloom.extraction.steps import LoadedModel
    from factloom.store.reader import StoreReader

__all__ = ["InputError", "load", "open_store"]
__version__ = "0.1.0"

# The scripts of an older project would fail on their next import, with no word of the cause.
if any(word.startswith(("stages.", "flows.")) for word in sys.orig_argv[2:3]):
    from factloom.project import Project

    with reported():
        if _project := Project.around_here():
            _project.check_format()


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
