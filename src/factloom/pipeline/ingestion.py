"""Adding articles to a project's store, in shards that other processes may read."""

import threading
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from factloom.datasets.catalog.own import review_sheets
from factloom.errors import InputError
from factloom.files import files_under
from factloom.learning import saved
from factloom.pipeline.dvc import Log
from factloom.project import Project
from factloom.registry import loading
from factloom.registry.connection import connected
from factloom.registry.versions import CHAMPION, RegisteredModel, model_names
from factloom.report import markdown
from factloom.settings.datasets import Task
from factloom.settings.operations import IngestSettings
from factloom.settings.params import TASKS, Params, load_params
from factloom.settings.section import parse
from factloom.starters import STARTER

if TYPE_CHECKING:
    from factloom.io.articles import Document
    from factloom.store.database import Store

_LISTED = 200  # facts, and events, in the artifact
_TURN = threading.Lock()  # a Dask worker may have many threads, and a model serves one at a time


@dataclass(frozen=True)
class Shard:
    documents: "list[Document]"
    models: tuple[str, ...]  # for relations, and for events
    versions: tuple[str, ...]
    rereading: bool

    def read(self) -> Any:
        """What `Ingestion.write` takes. It needs the models, and not the store."""
        from factloom.store.findings import read

        with _TURN:
            return *read(self.documents, _extractor(self.models, self.versions)), self.rereading


@lru_cache(maxsize=1)
def _extractor(models: tuple[str, ...], versions: tuple[str, ...]) -> Any:
    """The versions are in the cache's key, since a worker outlives a champion."""
    from factloom.extraction.steps import Extractor

    relations, events = (
        loading.load_model(model, task=task) for task, model in zip(TASKS, models, strict=True)
    )
    return Extractor([relations], events)


class Ingestion:
    def __init__(self, store: "Store", params: Params, given: IngestSettings, log: Log) -> None:
        from factloom.store.adding import Addition

        self._store, self._params, self._given, self._log = store, params, given, log
        self._addition = Addition(store)

    def shards(self) -> Iterator[Shard]:
        """Of the new and changed articles, and then of those to read again."""
        from factloom.store.adding import BATCH
        from factloom.store.database import chunks

        path = Path(self._given.articles)
        is_empty = path.is_dir() and not any(files_under(path))
        unread = [] if is_empty else self._addition.unread(path)
        if not (unread or self._given.reread):
            return
        models = tuple(map(self._model, TASKS))
        versions = tuple(map(_version, models, TASKS))
        self._log(f"Reading with {models[0]} for relations and {models[1]} for events.")
        for documents in chunks(unread, BATCH):
            yield Shard(list(documents), models, versions, rereading=False)
        if self._given.reread:
            for documents in self._addition.outdated(versions):
                yield Shard(documents, models, versions, rereading=True)

    def write(self, read: Any) -> None:
        self._addition.write(*read)

    def finish(self) -> tuple[str, markdown.Report]:
        """Apply the answers of the project's review sheets, and tell what is new."""
        from factloom.store.corrections import correct

        try:
            datasets = self._params.relations.datasets
            sheets = [s for name, each in datasets.items() for s in review_sheets(name, each)]
            correct(self._store, None, sheets)
        except InputError as error:
            self._addition.failures.append(f"the reviews' answers: {error}")
        for failure in self._addition.failures:
            self._log(f"Left out: {failure}")
        counts = self._addition.report(_LISTED)
        summary = (
            "{new_articles:,} new articles, {changed:,} changed, {reread:,} reread, {failed:,} "
            "left out. {new_facts:,} new facts, {new_events:,} new events."
        ).format_map(counts)
        lists = {
            "Left out": self._addition.failures[:_LISTED],
            "New facts, the best attested first": counts["top_facts"],
            "New events, the most reported first": counts["top_events"],
        }
        return summary, markdown.news(summary, lists)

    def _model(self, task: Task) -> str:
        """The one given, or the first champion that params.yaml names, or else the starter."""
        names = [name for name, _ in self._params.of(task).registry_names()]
        if (given := getattr(self._given, task)) or not names:
            return given or STARTER
        with connected(Project.find()) as client:
            present = set(model_names(client))
            for name in names:
                if name in present and CHAMPION in RegisteredModel(client, name).aliases():
                    return f"models:/{name}@{CHAMPION}"
        return STARTER


def _version(model: str, task: str) -> str:
    with loading.model_folder(model, task) as folder:
        return saved.version(folder)


@contextmanager
def open_ingestion(parameters: dict[str, Any], log: Log) -> Iterator[Ingestion]:
    """Paths are the project's, wherever the run began. No lock: the store takes turns itself."""
    from factloom.store.database import Store

    project, given = Project.find(), parse(IngestSettings, parameters, "the flow's parameters")
    with chdir(project.root):
        params = load_params(project.params)
        if not Path(given.articles).exists():  # before a store is made
            raise InputError(f"{project.root} has no {given.articles}. Name the articles' folder.")
        with Store(given.store, create=True) as store:
            yield Ingestion(store, params, given, log)
