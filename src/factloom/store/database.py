"""Opening a store, bringing its tables up to date, and taking turns to write."""

import re
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import sqlalchemy as sql
from sqlalchemy import Connection, Table
from tenacity import retry, retry_if_exception_message, stop_after_delay, wait_random

from factloom.errors import InputError, RunError, TransientError

FORMAT = "1"  # the latest revision in migrations/versions/

_VERSIONS = "store_version"
_WAIT_SECONDS = 600
_LOCK = 0x6C6F6F6D  # any number, so long as every writer asks PostgreSQL for the same

T = TypeVar("T")


class Store:
    """A SQLite file or a PostgreSQL URL. One that is missing is made only with `create`."""

    def __init__(self, address: str, *, create: bool = False) -> None:
        url = _url(address)
        self.path = Path(url.database or "") if url.get_backend_name() == "sqlite" else None
        self.name = str(self.path or url.set(query={}))  # without the password
        if self.path and (self.path.is_dir() or not (create or self.path.exists())):
            raise InputError(f"{self.name} is not a store. Name a file that `store add` writes.")
        if self.path:
            self.path.parent.mkdir(parents=True, exist_ok=True)
        try:
            options = {"timeout": _WAIT_SECONDS, "isolation_level": None} if self.path else {}
            self._engine = sql.create_engine(url, connect_args=options, pool_pre_ping=not self.path)
        except ImportError as error:
            raise InputError(f"{self.name}: {error}. Install `factloom[servers]`.") from None
        try:
            self._prepare(create)
        except BaseException:
            self._engine.dispose()
            raise

    def __enter__(self) -> "Store":
        return self

    def __exit__(self, *_: object) -> None:
        self._engine.dispose()

    def reading(self) -> Any:
        """A transaction that sees one state of the store, and can change nothing."""
        if self.path:
            return self._transaction("PRAGMA query_only = 1", "BEGIN")
        return self._transaction("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")

    def writing(self) -> Any:
        """A transaction that waits for any other writer's."""
        if self.path:
            pragmas = "PRAGMA query_only = 0", "PRAGMA foreign_keys = 1"
            return self._transaction(*pragmas, "BEGIN IMMEDIATE")
        return self._transaction(f"SELECT pg_advisory_xact_lock({_LOCK})")

    @contextmanager
    def _transaction(self, *opening: str) -> Iterator[Connection]:
        try:
            with self._engine.begin() as db:
                for statement in opening:
                    db.exec_driver_sql(statement)
                yield db
        except sql.exc.DatabaseError as error:
            problem = f"{self.name}: {str(error.orig).strip().splitlines()[0]}."
            if type(error.orig) is sqlite3.DatabaseError:  # another kind of file, or a damaged one
                raise InputError(f"{problem} Name a store, or a new file.") from None
            if isinstance(error, sql.exc.OperationalError):
                raise (RunError if self.path else TransientError)(problem) from error
            raise

    def _prepare(self, create: bool) -> None:
        with self.reading() as db:
            if self._format(db, create) == FORMAT:
                return
        from alembic import command, config

        if self.path:
            self._log_ahead()
        with self.writing() as db:
            settings = config.Config(attributes={"connection": db, "version_table": _VERSIONS})
            settings.set_main_option("script_location", "factloom.store:migrations")
            command.upgrade(settings, FORMAT)

    def _format(self, db: Connection, create: bool) -> str | None:
        tables = sql.inspect(db).get_table_names()
        if _VERSIONS not in tables:
            if tables or not create:
                raise InputError(f"{self.name} is not a store. `store add` makes one where empty.")
            return None
        found = db.exec_driver_sql(f"SELECT version_num FROM {_VERSIONS}").scalar_one()
        if int(found) > int(FORMAT):
            raise InputError(
                f"{self.name} is a store of the later format {found}. Update factloom."
            )
        return found

    @retry(  # SQLite does not wait for the lock that this needs
        retry=retry_if_exception_message(match=".*database is locked"),
        wait=wait_random(0, 0.2),
        stop=stop_after_delay(_WAIT_SECONDS),
        reraise=True,
    )
    def _log_ahead(self) -> None:
        """With a write-ahead log, readers and the writer do not hold each other up."""
        with self._transaction("PRAGMA journal_mode = WAL"):
            pass


def _url(address: str) -> sql.URL:
    if not re.match(r"[\w+]+://", address):
        return sql.URL.create(
            "sqlite", database=str(Path(address)).replace(":memory:", "./:memory:")
        )
    try:
        url = sql.make_url(re.sub(r"^postgres(ql)?:", "postgresql+psycopg2:", address))
        url.get_dialect()
        if url.get_backend_name() in ("sqlite", "postgresql"):
            return url
    except (sql.exc.ArgumentError, ValueError):
        pass
    raise InputError("give the store as a file, or as postgresql://USER@HOST:PORT/DATABASE.")


def insert(db: Connection, table: Table, rows: Sequence[dict[str, Any]]) -> None:
    if rows:
        db.execute(table.insert(), rows)


def insert_one(db: Connection, table: Table, **values: Any) -> Any:
    """The id of the new row."""
    return db.execute(table.insert().returning(table.c.id), values).scalar_one()


def upsert(db: Connection, table: Table) -> Any:
    """An insert that has `on_conflict_do_nothing` and `on_conflict_do_update`."""
    return getattr(sql.dialects, db.dialect.name).insert(table)


def chunks(items: Sequence[T], size: int = 5_000) -> Iterator[Sequence[T]]:
    """By default, as many as one statement can take."""
    return (items[start : start + size] for start in range(0, len(items), size))
