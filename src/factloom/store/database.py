"""Opening a store, bringing its tables up to date, and taking turns to write.

A SQLite store uses the rollback journal and not the write-ahead log, so that its one file is whole
whenever nothing is writing, and opens in a read-only folder.
"""

import hashlib
import json
import os
import re
import shutil
import sqlite3
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path
from typing import Any, Self, TypeVar
from urllib.parse import quote

import sqlalchemy as sql
from sqlalchemy import Connection, Table
from tenacity import retry, retry_if_exception_message, stop_after_delay, wait_random

from factloom.errors import InputError, RunError, TransientError

FORMAT = "2"  # the latest revision in migrations/versions/

_VERSIONS = "store_version"
_WAIT_SECONDS = 600
_LOCK = 0x6C6F6F6D  # any number, so long as every writer asks PostgreSQL for the same
_OLDEST_SQLITE = (3, 25)  # which can rename a column
_CREDENTIALS = re.compile(r"([\w+]+://[^:/]*:)(.*)(@[^@]*)", re.DOTALL)
# A failure to connect has no SQLSTATE in psycopg2, so its words tell what waiting cannot mend.
_REFUSED = re.compile("password|authentication|does not exist|pg_hba|permission denied|permitted")
_NO_RIGHT = ("42501", "25006", "3F000")  # no privilege; a read-only server; no schema to use

T = TypeVar("T")


class Store:
    """A SQLite file or a PostgreSQL URL. One that is missing is made only with `create`."""

    def __init__(self, address: str, *, create: bool = False) -> None:
        url = _url(address)
        self.path = Path(url.database or "") if url.get_backend_name() == "sqlite" else None
        self.name = str(self.path or url.set(drivername="postgresql", query={}))  # no password
        self._is_copy = False
        with ExitStack() as opened:
            if self.path:
                url = self._checked_file(self.path, url, create, opened)
            try:
                options = {"timeout": _WAIT_SECONDS, "isolation_level": None} if self.path else {}
                self._engine = sql.create_engine(
                    url, connect_args=options, pool_pre_ping=not self.path
                )
            except ImportError as error:
                raise InputError(f"{self.name}: {error}. Install `factloom[servers]`.") from None
            opened.callback(self._engine.dispose)
            self._prepare(create)
            self._opened = opened.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._opened.close()

    def reading(self) -> AbstractContextManager[Connection]:
        """A transaction that sees one state of the store, and can change nothing."""
        if self.path:
            return self._transaction("PRAGMA query_only = 1", "BEGIN")
        return self._transaction("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")

    def writing(self) -> AbstractContextManager[Connection]:
        """A transaction that waits for any other writer's."""
        if self._is_copy:
            raise self._read_only()
        if self.path:
            # A cache of 64 MB holds a whole batch, so that readers wait only for the commit.
            pragmas = "query_only = 0", "foreign_keys = 1", "cache_size = -65536"
            return self._transaction(*(f"PRAGMA {each}" for each in pragmas), "BEGIN IMMEDIATE")
        return self._transaction(f"SELECT pg_advisory_xact_lock({_LOCK})")

    @contextmanager
    def _transaction(self, *opening: str) -> Iterator[Connection]:
        try:
            with self._engine.begin() as db:
                for statement in opening:
                    db.exec_driver_sql(statement)
                yield db
        except sql.exc.DatabaseError as error:
            if explained := self._explained(error):
                raise explained from error.orig
            raise

    def _explained(self, error: sql.exc.DatabaseError) -> Exception | None:
        """The error as the user should see it, unless it is a fault of ours or of one article."""
        cause = str(error.orig).strip().splitlines()[0]
        problem, code = f"{self.name}: {cause}.", getattr(error.orig, "pgcode", None)
        is_operational = isinstance(error, sql.exc.OperationalError)
        if type(error.orig) is sqlite3.DatabaseError:  # another kind of file, or a damaged one
            return InputError(f"{problem} Name a store, or a new file.")
        if self.path:
            if "readonly database" in cause:
                return self._read_only()
            return RunError(problem) if is_operational else None
        if code in _NO_RIGHT:
            return InputError(f"{problem} Grant this role the right, or connect as another.")
        if code is None and (_REFUSED.search(cause) or not is_operational):
            return InputError(f"{problem} Check the URL, and the password in PGPASSWORD.")
        is_too_large = code is not None and code.startswith("54")
        return TransientError(problem) if is_operational and not is_too_large else None

    def _read_only(self) -> InputError:
        return InputError(f"{self.name} or its folder is read-only. Change a copy of it.")

    def _checked_file(self, path: Path, url: sql.URL, create: bool, opened: ExitStack) -> sql.URL:
        """The file's URL, or that of a temporary copy if it needs a migration and is read-only."""
        if path.is_dir() or not (create or path.exists()):
            raise InputError(f"{self.name} is not a store. Name a file that `store add` writes.")
        if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
            raise RunError(f"this Python has SQLite {sqlite3.sqlite_version}. A store needs 3.25.")
        path.parent.mkdir(parents=True, exist_ok=True)
        is_writable = os.access(path, os.W_OK) and os.access(path.resolve().parent, os.W_OK)
        if is_writable or not path.exists() or not _has_write_ahead_log(path):
            return url
        copy = Path(opened.enter_context(tempfile.TemporaryDirectory()), "store.db")
        for suffix in ("", "-wal"):
            if (part := Path(f"{path.resolve()}{suffix}")).exists():
                shutil.copyfile(part, f"{copy}{suffix}")
        Store(str(copy)).close()
        self._is_copy = True
        return url.set(database=str(copy))

    def _prepare(self, create: bool) -> None:
        with self.reading() as db:
            if self._format(db, create) == FORMAT:
                return
        from alembic import command, config

        if self.path:
            self._use_rollback_journal()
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

    def _use_rollback_journal(self) -> None:
        @retry(  # SQLite does not wait for the lock that this needs
            retry=retry_if_exception_message(match=".*database is locked"),
            wait=wait_random(0, 0.2),
            stop=stop_after_delay(5),
            reraise=True,
        )
        def switch() -> None:
            self._engine.dispose()
            with self._transaction("PRAGMA journal_mode = DELETE"):
                pass

        try:
            switch()
        except RunError as error:
            raise RunError(f"{error} To migrate it, stop the programs that have it open.") from None


def _has_write_ahead_log(path: Path) -> bool:
    """Whether SQLite's header says so, as it does in every store of format 1."""
    with path.open("rb") as file:
        return file.read(20)[18:] == b"\2\2"


def _url(address: str) -> sql.URL:
    """No message repeats the address, which may hold a password."""
    if not re.match(r"[\w+]+://|postgres[\w+]*:|.*\bpassword=", address):
        return sql.URL.create(
            "sqlite", database=str(Path(address)).replace(":memory:", "./:memory:")
        )
    if parts := _CREDENTIALS.fullmatch(address):  # the password ends at the last @
        address = parts[1] + quote(parts[2], safe="%") + parts[3]
    try:
        # A URL that another program uses may name its own driver.
        url = sql.make_url(re.sub(r"^postgres(ql)?(\+\w+)?:", "postgresql+psycopg2:", address))
        if url.drivername in ("sqlite", "sqlite+pysqlite", "postgresql+psycopg2"):
            return url
    except (sql.exc.ArgumentError, ValueError):
        pass
    raise InputError("give the store as a file, or as postgresql://USER@HOST:PORT/DATABASE.")


def insert(db: Connection, table: Table, rows: Sequence[dict[str, Any]]) -> None:
    if rows:
        db.execute(table.insert(), rows)


def insert_one(db: Connection, table: Table, **values: Any) -> Any:
    """The id of the new row."""
    return db.execute(table.insert(), values).inserted_primary_key[0]  # type: ignore[index]


def upsert(db: Connection, table: Table) -> Any:
    """An insert that has `on_conflict_do_nothing` and `on_conflict_do_update`."""
    return getattr(sql.dialects, db.dialect.name).insert(table)


def chunks(items: Sequence[T], size: int = 900) -> Iterator[Sequence[T]]:
    """By default, as many as one statement can take in SQLite before 3.32."""
    return (items[start : start + size] for start in range(0, len(items), size))


def rows_with(db: Connection, query: Any, column: Any, values: Iterable[Any]) -> list[Any]:
    """The rows of a query whose column has one of the values, however many those are."""
    parts = chunks(sorted(set(values)))
    return [row for some in parts for row in db.execute(query.where(column.in_(some)))]


def delete_with(db: Connection, column: Any, values: Iterable[Any]) -> None:
    """Delete the rows whose column has one of the values."""
    for some in chunks(sorted(set(values))):
        db.execute(column.table.delete().where(column.in_(some)))


def digest(*texts: str) -> str:
    return hashlib.sha256(json.dumps(texts).encode()).hexdigest()[:24]
