"""Whole articles, from a folder of text files, JSON Lines, a sheet or Parquet."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from factloom.console import warn
from factloom.corpus.readers import fields
from factloom.corpus.readers.json_records import scan
from factloom.corpus.readers.parser import Parser
from factloom.corpus.readers.rows import BadRow, Rows, parse_rows
from factloom.corpus.text import languages, sheets
from factloom.corpus.text.tally import Tally
from factloom.errors import InputError
from factloom.files import text_lines

_COLUMNS = sheets.Columns(("text",), ("id", "language"))
_JSON = (".jsonl", ".ndjson", ".json")


class Document(NamedTuple):
    id: str
    text: str  # as written, so that offsets into it hold
    language: str  # empty when unknown


def given_language(language: str) -> str:
    try:
        return languages.stated(language)
    except BadRow as bad:
        raise InputError(f"--language: {bad}") from None


def read_documents(path: Path, language: str = "") -> Iterator[Document]:
    """Stream the articles. `language` is for those that state none; without it, it is detected."""
    language = given_language(language)
    empty, found = Tally(), False
    for document in _documents(path):
        if not document.text.strip():
            empty.add(document.id)
            continue
        found = True
        code = document.language or language or languages.detected(document.text)
        yield document._replace(language=code)
    if not found:
        raise InputError(f"{path} has no article with any text. Give at least one.")
    if empty:
        warn(f"{path}: left out articles with no text: {empty}.")


def _documents(path: Path) -> Iterator[Document]:
    if not path.exists():
        raise InputError(f"cannot read {path}: there is no such file or folder.")
    if path.is_dir():
        return (_text_file(file, file.relative_to(path).as_posix()) for file in _text_files(path))
    if path.suffix.lower() == ".txt":
        return iter([_text_file(path, path.name)])
    return parse_rows(_rows(path), _DocumentParser(path.name).parse, path)


def _text_files(folder: Path) -> list[Path]:
    files, others = [], Tally()
    for file in sorted(folder.rglob("*")):
        name = file.relative_to(folder)
        if file.is_dir() and not file.is_symlink():
            continue
        if any(part.startswith(".") for part in name.parts):
            continue
        if file.suffix.lower() == ".txt":
            files.append(file)
        else:
            others.add(name.as_posix())
    if not files:
        raise InputError(f"{folder} holds no .txt file. Add some, or name one file of articles.")
    if others:
        warn(f"{folder}: left out what is not a .txt file: {others}.")
    return files


def _text_file(path: Path, name: str) -> Document:
    text = "\n".join(line for _, line in text_lines(path))
    if "\0" in text:  # UTF-16 with no byte-order mark decodes without an error
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.")
    return Document(fields.nfc(name.encode(errors="backslashreplace").decode()), text, "")


def _rows(path: Path) -> Rows:
    suffix = path.suffix.lower()
    if suffix in _JSON:
        return scan(text_lines(path))
    if suffix in sheets.SUFFIXES:
        return sheets.read_sheet(path, _COLUMNS)
    if suffix == ".parquet":
        return _parquet_rows(path)
    raise InputError(
        f"cannot tell the format of {path} from its name. Give a folder of .txt files, or a file "
        f"that ends in {', '.join(('.txt', *_JSON, *sheets.SUFFIXES))} or .parquet."
    )


def _parquet_rows(path: Path) -> Rows:
    import pyarrow
    import pyarrow.parquet

    try:
        with pyarrow.parquet.ParquetFile(path) as file:
            header = file.schema_arrow.names
            if not _COLUMNS.in_header(header):
                raise _COLUMNS.not_found(path, header)
            names = {key: header[at] for key, at in _COLUMNS.places(header, str(path)).items()}
            batches = file.iter_batches(batch_size=256, columns=list(names.values()))
            rows = (row for batch in batches for row in batch.to_pylist())
            for number, row in enumerate(rows, start=1):
                cells = {key: row[name] for key, name in names.items()}
                yield number, cells
    except pyarrow.ArrowInvalid:
        raise InputError(f"{path} is not a whole Parquet file. Save it again.") from None


class _DocumentParser(Parser[Document]):
    def __init__(self, source: str) -> None:
        super().__init__(source, "", labelled=False)
        self._count = 0

    def parse(self, row: Any, line: int) -> list[Document]:
        row = {str(key).strip().lower(): v for key, v in fields.mapping(row, "the row").items()}
        if "text" not in row:
            fields.required(row, "text", "Give the whole article under that key.")
        text = "" if row["text"] is None else fields.string(row["text"], '"text"')
        self._count += 1
        name = str(fields.identifier(row.get("id"), '"id"')) or f"{self.source}#{self._count}"
        self.claim(name, "article id", line)
        return [Document(name, text, languages.stated(row.get("language")))]
