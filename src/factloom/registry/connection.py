"""Opening MLflow: the server at MLFLOW_TRACKING_URI, or else the project's own SQLite file."""

import atexit
import logging
import os
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from factloom import access
from factloom.environment import switch_off_telemetry
from factloom.errors import InputError, RunError, TransientError
from factloom.files import replacing_file
from factloom.locks import holding
from factloom.project import Project

if TYPE_CHECKING:
    from mlflow import MlflowClient

EXPERIMENT = "factloom"

# MLflow records where artifacts lie as absolute paths, in these columns.
_PATH_COLUMNS = {
    "experiments": "artifact_location",
    "runs": "artifact_uri",
    "logged_models": "artifact_location",
    "model_versions": "storage_location",
}


def in_experiment() -> bool:
    return "DVC_EXP_BASELINE_REV" in os.environ


def home_of(project: Project) -> Project:
    """A queued experiment runs in a copy of the project, and logs to the original."""
    return Project(Path(os.environ.get("DVC_ROOT", project.root))) if in_experiment() else project


def database(project: Project) -> Path:
    return project.state / "mlflow" / "mlflow.db"


def artifact_root(project: Project) -> str:
    return (project.state / "mlflow" / "artifacts").as_uri()


def embedded_uri(project: Project) -> str:
    """The URI of the project's own store, which is made or repaired first if need be."""
    path = database(project)
    if not _is_writable(path):
        return _sqlite_uri(_read_only_copy(project, path.exists() and path.stat().st_mtime_ns))
    access.private_folder(path.parent)
    with holding(path.with_suffix(".lock"), "Waiting for the registry to be made."):
        if not path.exists():
            _create(project, path)
        _follow_move(project, path)
    return _sqlite_uri(path)


def _is_writable(path: Path) -> bool:
    if path.parent.exists() and not os.access(path.parent, os.R_OK | os.X_OK):
        raise InputError(
            f"the registry in {path.parent} is closed to you. Its owner can export a model, or "
            "share the folder with a group that may write to it."
        )
    folder = next(filter(Path.exists, path.parents))
    return all(os.access(each, os.W_OK) for each in (folder, path) if each.exists())


@cache
def _read_only_copy(project: Project, changed: int) -> Path:
    """A copy, since a store that was moved needs its paths repaired before it can be read."""
    path = Path(tempfile.mkdtemp(prefix="factloom-"), "mlflow.db")
    atexit.register(shutil.rmtree, path.parent, ignore_errors=True)
    if database(project).exists():
        with (
            closing(sqlite3.connect(database(project), timeout=60)) as source,
            closing(sqlite3.connect(path)) as copy,
        ):
            source.backup(copy)
        _follow_move(project, path)
    else:
        _create(project, path)
    with path.open("r+b") as file:
        file.seek(18)  # SQLite's "write version". Above 2 it is read-only, even for root.
        file.write(b"\3")
    return path


def _sqlite_uri(path: Path) -> str:
    return "sqlite:///" + str(path).replace("%", "%25").replace("?", "%3F")


def _create(project: Project, path: Path) -> None:
    switch_off_telemetry()
    from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

    _quieten()
    # Aside, so that a killed run cannot leave a database with half of its tables.
    with replacing_file(path) as scratch:
        store = SqlAlchemyStore(_sqlite_uri(scratch), artifact_root(project))
        store.create_experiment(EXPERIMENT)
        store.engine.dispose()


def _follow_move(project: Project, path: Path) -> None:
    """Point the recorded paths at this folder, if the project was moved or copied.

    In SQL, because MLflow has no call or command that changes them. Only a server that is always
    running can record them relative to its own folder.
    """
    with closing(sqlite3.connect(path, timeout=60)) as connection, connection:
        query = "SELECT artifact_location FROM experiments WHERE experiment_id = 0"
        former = connection.execute(query).fetchone()[0].removesuffix("0")
        if former == (present := f"{artifact_root(project)}/"):
            return
        for table, column in _PATH_COLUMNS.items():
            connection.execute(
                f"UPDATE {table} SET {column} = :present || substr({column}, length(:former) + 1) "
                f"WHERE substr({column}, 1, length(:former)) = :former",
                {"former": former, "present": present},
            )


def tracking_uri(project: Project | None) -> str:
    if uri := os.environ.get("MLFLOW_TRACKING_URI"):
        if project and database(project).exists():  # it may be the very store that is named
            embedded = embedded_uri(project)
            if access.is_own(project, "mlflow", uri):  # the same store, and no secret to send
                return embedded
        return uri
    if project is None:
        raise InputError(
            "there is no registry here. Go to a factloom project, or set MLFLOW_TRACKING_URI."
        )
    return embedded_uri(project)


def _quieten() -> None:
    """These log, with a traceback, the errors that they also raise and that we report."""
    for name in ("mlflow", "alembic", "sqlalchemy"):
        logging.getLogger(name).setLevel(logging.CRITICAL)


@contextmanager
def connected(project: Project | None) -> Iterator["MlflowClient"]:
    switch_off_telemetry()
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "3")  # its own 7 wait for minutes
    os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")  # even local copies
    import mlflow
    from mlflow.exceptions import MlflowException

    _quieten()
    uri, chosen = tracking_uri(project), os.environ.get("MLFLOW_TRACKING_URI")
    former = mlflow.get_tracking_uri() if mlflow.is_tracking_uri_set() else None
    # MLflow's registry reads this global, whatever its client was given.
    mlflow.set_tracking_uri(uri)
    try:
        yield mlflow.MlflowClient()
    except MlflowException as error:
        if "Max retries exceeded" in error.message:
            raise TransientError(
                "the MLflow server at MLFLOW_TRACKING_URI does not answer."
            ) from error
        if "readonly database" in error.message:
            raise InputError("cannot change the registry: it is read-only for you.") from error
        raise RunError(f"MLflow: {access.without_passwords(error.message)}") from error
    finally:
        mlflow.set_tracking_uri(former)  # type: ignore[arg-type]  # None resets it
        os.environ.pop("MLFLOW_TRACKING_URI", None)  # which the call above also sets
        if chosen:
            os.environ["MLFLOW_TRACKING_URI"] = chosen
