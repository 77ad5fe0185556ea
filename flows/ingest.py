"""Adding a folder's new articles to the store, a task for each shard. `python -m flows.ingest`."""

import argparse
from collections import deque
from typing import Any

from prefect import flow
from prefect.artifacts import create_markdown_artifact
from prefect.states import Completed, State
from prefect.task_runners import TaskRunner, ThreadPoolTaskRunner

from factloom.access import without_passwords
from factloom.errors import InputError, RunError
from factloom.pipeline.ingestion import Ingestion, open_ingestion
from factloom.pipeline.orchestration import flow_settings
from flows.running import as_command, as_task, failed, log, notify_of_failure, or_saved

AHEAD = 64  # shards that are handed out and not yet in the store

_typed_stores: list[str] = []  # the command line's URL, whose password Prefect must not see


@flow(on_failure=[notify_of_failure], on_crashed=[notify_of_failure], persist_result=False)
def ingest(
    articles: str = "new_articles",
    store: str = "store.db",
    relations: str | None = None,
    events: str | None = None,
    reread: bool = False,
) -> State:
    """Read the new and changed articles with the champions, and tell what is new.

    Args:
        articles: A folder of .txt files, or a file of articles.
        store: A SQLite file, or a postgresql:// URL with no password in it.
        relations: A model in place of the champion.
        events: The same for events.
        reread: Also read again what other models have read.
    """
    try:
        given = {"articles": articles, "store": _with_password(store), "reread": reread}
        given |= or_saved(relations=relations, events=events)
        with open_ingestion(given, log) as ingestion:
            _read_and_write(ingestion)
            summary, report = ingestion.finish()
    except (InputError, RunError, OSError) as error:
        return failed(error)
    create_markdown_artifact(report.markdown, report.key, report.title)
    return Completed(message=summary)


def _with_password(store: str) -> str:
    """The store's URL as the command line or a schedule in params.yaml gives it."""
    scheduled = [each.ingest.store for each in flow_settings().schedules.values() if each.ingest]
    urls = (url for url in _typed_stores + scheduled if without_passwords(url) == store)
    return next(urls, store)


def _read_and_write(ingestion: Ingestion) -> None:
    """Workers only read. The shards are written here and in order, as `store add` does."""
    waiting: deque[Any] = deque()
    with _runner() as runner:
        for number, shard in enumerate(ingestion.shards(), start=1):
            waiting.append(runner.submit(as_task(f"shard {number}", shard.read), {}))
            if len(waiting) >= AHEAD:
                ingestion.write(waiting.popleft().result())
        while waiting:
            ingestion.write(waiting.popleft().result())


def _runner() -> TaskRunner[Any]:
    if not (address := flow_settings().dask):
        return ThreadPoolTaskRunner(max_workers=1)
    try:
        from prefect_dask import DaskTaskRunner
    except ImportError:
        raise InputError("flows.dask needs Dask. Install `factloom[dask]`.") from None
    return DaskTaskRunner(address=address)


def main() -> None:
    parser = argparse.ArgumentParser(
        "python -m flows.ingest",
        description="Run the flow once. Paths start at the project's folder.",
        argument_default=argparse.SUPPRESS,
    )
    parser.add_argument("--articles", help="default: new_articles")
    parser.add_argument("--store", help="default: store.db")
    parser.add_argument("--relations", metavar="MODEL", help="in place of the champion")
    parser.add_argument("--events", metavar="MODEL", help="in place of the champion")
    parser.add_argument("--reread", action="store_true", help="also what other models have read")
    given = parser.parse_args()
    if "store" in given:
        _typed_stores.append(given.store)
        given.store = without_passwords(given.store)
    with as_command():
        ingest(**vars(given))


if __name__ == "__main__":
    main()
