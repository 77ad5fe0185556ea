"""The canonical Parquet tables: a row a record, written and read in bounded memory."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any, ClassVar, Self

import pyarrow as pa
import pyarrow.parquet as pq

from factloom.datasets.records import Article, RelationExample
from factloom.errors import InputError
from factloom.files import replacing_file

FORMAT_VERSION = 4  # Earlier ones lack the last columns of a record, which take their defaults.

_GROUP_ROWS = 20_000
_GROUP_CHARACTERS = 16_000_000
_TEXT, _NUMBER = pa.string(), pa.int64()


def _schema(table: str, **columns: pa.DataType) -> pa.Schema:
    metadata = {"factloom.table": table, "factloom.format_version": str(FORMAT_VERSION)}
    return pa.schema(columns, metadata=metadata)


_MENTIONS = _schema(
    "mentions",
    head=_TEXT,
    tail=_TEXT,
    text=_TEXT,
    head_start=_NUMBER,
    head_end=_NUMBER,
    tail_start=_NUMBER,
    tail_end=_NUMBER,
    relations=pa.list_(_TEXT),
    language=_TEXT,
    group=_TEXT,
    head_type=_TEXT,
    tail_type=_TEXT,
    source=_TEXT,
    line=_NUMBER,
    article=_TEXT,
    reviewed=pa.bool_(),
    whole=_TEXT,
    statuses=pa.list_(_TEXT),
)
_ARTICLES = _schema(
    "articles",
    id=_TEXT,
    sentence_no=pa.list_(_NUMBER),
    sentences=pa.list_(_TEXT),
    clusters=pa.list_(pa.list_(_NUMBER)),
    language=_TEXT,
    group=_TEXT,
    source=_TEXT,
    line=_NUMBER,
    id_is_integer=pa.bool_(),  # a submission must give an id back as it came
    others=pa.list_(pa.struct({"number": _NUMBER, "text": _TEXT})),
    answers=pa.list_(pa.list_(_NUMBER)),
)


class _TableWriter(ExitStack):
    """Writes in row groups. The file appears only when the `with` block succeeds."""

    _schema: ClassVar[pa.Schema]

    def __init__(self, path: Path) -> None:
        super().__init__()
        self._path = path
        self._rows: list[tuple[Any, ...]] = []
        self._characters = 0

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            scratch = stack.enter_context(replacing_file(self._path))
            stream = stack.enter_context(scratch.open("wb"))
            self._file = stack.enter_context(
                pq.ParquetWriter(stream, self._schema, compression="zstd")
            )
            stack.push(lambda kind, *_: None if kind else self._flush())
            self.push(stack.pop_all())
        return self

    def _add(self, row: tuple[Any, ...], characters: int) -> None:
        self._rows.append(row)
        self._characters += characters
        if len(self._rows) >= _GROUP_ROWS or self._characters >= _GROUP_CHARACTERS:
            self._flush()

    def _flush(self) -> None:
        if self._rows:
            columns = zip(zip(*self._rows, strict=True), self._schema.types, strict=True)
            arrays = [pa.array(values, kind) for values, kind in columns]
            self._file.write_batch(pa.record_batch(arrays, schema=self._schema))
        self._rows, self._characters = [], 0


class ExampleWriter(_TableWriter):
    _schema = _MENTIONS

    def write(self, record: RelationExample) -> None:
        self._add(
            (str(record.head), str(record.tail), *record[2:]), len(record.text) + len(record.whole)
        )


class ArticleWriter(_TableWriter):
    _schema = _ARTICLES

    def write(self, record: Article) -> None:
        row = (str(record.id), *record[1:-2], isinstance(record.id, int), *record[-2:])
        self._add(row, sum(map(len, record.sentences)))


def load_examples(path: Path) -> Iterator[RelationExample]:
    """Stream a table's examples in the order they were written, with their ids as text."""
    for columns in _row_groups(path, _MENTIONS):
        for name in columns.keys() & {"relations", "statuses"}:
            columns[name] = list(map(tuple, columns[name]))
        yield from map(RelationExample, *columns.values())


def load_articles(path: Path) -> Iterator[Article]:
    """Stream a table's articles in the order they were written."""
    for columns in _row_groups(path, _ARTICLES):
        for cells in zip(*columns.values(), strict=True):
            row = {name: _frozen(cell) for name, cell in zip(columns, cells, strict=True)}
            if row.pop("id_is_integer"):
                row["id"] = int(row["id"])
            yield Article(**row)


def _frozen(cell: Any) -> Any:
    if isinstance(cell, dict):
        return tuple(cell.values())
    return tuple(map(_frozen, cell)) if isinstance(cell, list) else cell


def _row_groups(path: Path, schema: pa.Schema) -> Iterator[dict[str, list[Any]]]:
    expected = (
        f"{path} is not a table of {schema.metadata[b'factloom.table'].decode()} in format "
        f"version {FORMAT_VERSION}. Delete it and run `factloom run` to build it again."
    )
    try:
        file = pq.ParquetFile(path)
    except FileNotFoundError:
        raise InputError(f"{path} does not exist. Run `factloom run` to build it.") from None
    except pa.ArrowInvalid:
        raise InputError(expected) from None
    with file:
        found = file.schema_arrow.metadata or {}
        is_kind = found.get(b"factloom.table") == schema.metadata[b"factloom.table"]
        if not is_kind or int(found[b"factloom.format_version"]) > FORMAT_VERSION:
            raise InputError(expected)
        for index in range(file.num_row_groups):
            yield file.read_row_group(index, use_threads=False).to_pydict()


def labelled_split(corpus: Path) -> str:
    """The split that studies measure on: test, unless there is none or it has no labels."""
    if not (table := corpus / "test.parquet").exists():
        return "val"
    if "clusters" not in pq.read_schema(table).names:
        return "test"
    return "val" if next(load_articles(table)).clusters is None else "test"
