"""Adding articles to a project's store, in shards that other processes may read."""

import json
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
from factloom.settings.params import Params, load_params
from factloom.settings.section import parse
from factloom.starters import STARTER

if TYPE_CHECKING:
    from factloom.extraction.steps import Extractor
    from factloom.store.adding import Batch
    from factloom.store.database import Store
    from factloom.store.findings import Findings

_LISTED = 200  # lines of each list in the artifact
_SAMPLE = "sample_"  # how the names of the sample's datasets begin, in the catalog
_TURN = threading.Lock()  # a Dask worker may have many threads, and a model serves one at a time


@dataclass(frozen=True)
class Shard:
    batch: "Batch"
    models: tuple[str, ...]  # those for relations, and last the one for events
    versions: tuple[str, ...]

    def read(self) -> "tuple[Findings, bool]":
        """What `Ingestion.write` takes. It needs the models, and not the store."""
        from factloom.store.findings import read

        with _TURN:
            findings = read(self.batch.documents, _extractor(self.models, self.versions))
        return findings, self.batch.is_rereading


@lru_cache(maxsize=1)
def _extractor(models: tuple[str, ...], versions: tuple[str, ...]) -> "Extractor":
    """The versions are in the cache's key, since a worker outlives a champion."""
    return loading.load_extractor(models[:-1], models[-1])


class Ingestion:
    def __init__(self, store: "Store", params: Params, given: IngestSettings, log: Log) -> None:
        from factloom.store.adding import Addition

        self._store, self._params, self._given, self._log = store, params, given, log
        self._addition = Addition(store)
        self._models: list[str] = []  # in words, once they are chosen

    def shards(self) -> Iterator[Shard]:
        """Of the new and revised articles, and then of those to read again."""
        path = Path(self._given.articles)
        is_empty = path.is_dir() and not any(files_under(path))
        unread = () if is_empty else self._addition.unread(path)
        if not (unread or self._given.reread):
            return
        relations, events = self._model("relations"), self._model("events")
        # A champion may know a single relation, so the starter goes on finding the others.
        readers = [relations] if self._given.relations else [*dict.fromkeys((STARTER, relations))]
        models, tasks = (*readers, events), ("relations",) * len(readers) + ("events",)
        versions = tuple(map(_version, models, tasks))
        self._log(f"Reading with {' and '.join(readers)} for relations and {events} for events.")
        chosen = zip(tasks, models, versions, strict=True)
        self._models = [f"{task}: {model} (version {version})" for task, model, version in chosen]
        reread = _extractor(models, versions).versions if self._given.reread else None
        for batch in self._addition.batches(unread, reread):
            yield Shard(batch, models, versions)

    def write(self, read: "tuple[Findings, bool]") -> None:
        self._addition.write(*read)

    def finish(self) -> tuple[str, markdown.Report]:
        """Apply the answers of the project's review sheets, and tell what has changed."""
        from factloom.store.corrections import correct

        try:
            datasets = self._params.relations.datasets
            sheets = [s for name, each in datasets.items() for s in review_sheets(name, each)]
            correct(self._store, [], sheets)
        except InputError as error:
            self._addition.failures.append(f"the reviews' answers: {error}")
        for failure in self._addition.failures:
            self._log(f"warning: left out: {failure}")
        counts = self._addition.report(_LISTED)
        summary = (
            "{new_articles:,} new articles, {changed:,} changed, {reread:,} reread, {failed:,} "
            "left out. {new_facts:,} new facts, {new_events:,} new events. {changed_facts:,} facts "
            "changed status. {removed_facts:,} facts and {removed_events:,} events were removed."
        ).format_map(counts)
        lists = {
            "Models": self._models,
            "Left out": self._addition.failures[:_LISTED],
            "Changes of status, and then new facts": counts["top_facts"],
            "New events, the most reported first": counts["top_events"],
            "Removed facts": counts["top_removed"],
        }
        return summary, markdown.news(summary, lists)

    def _model(self, task: Task) -> str:
        """The one given, or the first champion not trained on the sample, or else the starter."""
        section = self._params.of(task)
        names = [name for name, _ in section.registry_names()]
        if (given := getattr(self._given, task)) or not names:
            return given or STARTER
        catalogs = {name: dataset.catalog or "" for name, dataset in section.datasets.items()}
        with connected(Project.find()) as client:
            present = set(model_names(client))
            for name in (name for name in names if name in present):
                # A dataset that params.yaml no longer has is known by its name alone.
                datasets = _champions_datasets(RegisteredModel(client, name))
                if datasets and not any(catalogs.get(d, d).startswith(_SAMPLE) for d in datasets):
                    return f"models:/{name}@{CHAMPION}"
        return STARTER


def _champions_datasets(model: RegisteredModel) -> set[str]:
    """The names of those that its champion was trained on. None, if it has no champion."""
    if (number := model.aliases().get(CHAMPION)) is None:
        return set()
    folders = json.loads(model.versions()[number].tags.get("factloom.data", "{}"))
    return {Path(folder).name for folder in folders} or {""}


def _version(model: str, task: str) -> str:
    with loading.model_folder(model, task) as folder:
        return saved.version(folder)


@contextmanager
def open_ingestion(parameters: dict[str, Any], log: Log) -> Iterator[Ingestion]:
    """Paths are the project's, wherever the run began. No lock: the store takes turns itself."""
    from factloom.store.database import Store

    project, given = Project.find(), parse(IngestSettings, parameters, "the flow's parameters")
    project.check_format()
    with chdir(project.root):
        params = load_params(project.params)
        if not Path(given.articles).exists():  # before a store is made
            raise InputError(f"{project.root} has no {given.articles}. Name the articles' folder.")
        with Store(given.store, create=True) as store:
            yield Ingestion(store, params, given, log)
