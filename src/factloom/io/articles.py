"""Whole articles, from a folder of text files, JSON Lines, a sheet or Parquet."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import Any

from factloom.console import warn
from factloom.datasets.records import Fault, OnFault
from factloom.errors import InputError
from factloom.files import files_under, printable, text_lines
from factloom.io import fields, languages, sheets
from factloom.io.json_records import json_records
from factloom.io.parser import Parser
from factloom.io.rows import BadRow, Rows, memory_rows, parse_rows
from factloom.text.document import Document
from factloom.text.languages import detected
from factloom.text.tally import Tally

MAX_CHARACTERS = 1_000_000
COLUMNS = sheets.Columns(
    ("text",),
    ("id", "language", "date", "title"),
    {"text": ("content", "body", "full_text", "article_text")},
    captions=("date", "title"),
)

_JSON = (".jsonl", ".ndjson", ".json")


def given_language(language: str) -> str:
    try:
        return languages.stated(language)
    except BadRow as bad:
        raise InputError(f"--language: {bad}") from None


def read_documents(
    path: Path, language: str = "", on_fault: OnFault | None = None
) -> Iterator[Document]:
    """Stream the articles. A bad one raises InputError, or goes to `on_fault` if given.

    `language` is for those that state none; without it, it is detected.
    """
    found = False
    for document in _settled(_documents(path, on_fault), language, f"{path}: "):
        found = True
        yield document
    if not found and on_fault is None:
        raise InputError(f"{path} has no article with any text. Give at least one.")


def documents_from(texts: Any, language: str = "") -> Iterator[Document]:
    """Articles in memory: one string or record with `text`, or any number of them."""
    if isinstance(texts, str | Mapping):
        texts = [texts]
    elif hasattr(texts, "columns") and hasattr(texts, "to_dict"):  # would iterate over its header
        texts = texts.to_dict("records")
    elif hasattr(texts, "to_dict") and "text" in getattr(texts, "index", ()):  # one of its rows
        texts = [texts.to_dict()]
    elif isinstance(texts, bytes) or not isinstance(texts, Iterable):
        raise InputError(f"expected strings or records with `text`, found {fields.shown(texts)}.")
    rows = memory_rows(item if isinstance(item, Mapping) else {"text": item} for item in texts)
    return _settled(parse_rows(rows, _DocumentParser("").parse), language, "")


def _settled(documents: Iterable[Document], language: str, where: str) -> Iterator[Document]:
    language, empty = given_language(language), Tally()
    for document in documents:
        if document.text.strip():
            code = document.language or language or detected(document.text)
            yield replace(document, language=code)
        else:
            empty.add(document.id)
    if empty:
        warn(f"{where}left out articles with no text: {empty}.")


def _documents(path: Path, on_fault: OnFault | None) -> Iterator[Document]:
    if not path.exists():
        raise InputError(f"cannot read {path}: there is no such file or folder.")
    if not path.is_dir() and path.suffix.lower() != ".txt":
        yield from parse_rows(_rows(path), _DocumentParser(path.name).parse, path, on_fault)
        return
    folder, files = (path, _text_files(path)) if path.is_dir() else (path.parent, [path])
    for file in files:
        name = fields.nfc(printable(file.relative_to(folder).as_posix()))
        try:
            yield Document(name, _text(file), "")
        except InputError as error:
            if on_fault is None:
                raise
            on_fault(Fault("schema", name, 1, printable(error)))


def _text_files(folder: Path) -> list[Path]:
    files, others = [], Tally()
    for file in files_under(folder):
        if file.suffix.lower() == ".txt":
            files.append(file)
        else:
            others.add(file.relative_to(folder).as_posix())
    if not files:
        raise InputError(f"{folder} holds no .txt file. Add some, or name one file of articles.")
    if others:
        warn(f"{folder}: left out what is not a .txt file: {others}.")
    return files


def _text(path: Path) -> str:
    is_huge = path.exists() and path.stat().st_size > 5 * MAX_CHARACTERS  # at 4 bytes a character
    text = "" if is_huge else "\n".join(line for _, line in text_lines(path))
    if is_huge or len(text) > MAX_CHARACTERS:
        raise InputError(f"{path}: the article has over {MAX_CHARACTERS:,} characters. Split it.")
    if "\0" in text:  # UTF-16 with no byte-order mark decodes without an error
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.")
    return text


def _rows(path: Path) -> Rows:
    suffix = path.suffix.lower()
    if suffix in _JSON:
        return json_records(path)
    if suffix in sheets.SUFFIXES:
        return sheets.read_sheet(path, COLUMNS)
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
        with path.open("rb") as stream, pyarrow.parquet.ParquetFile(stream) as file:
            header = file.schema_arrow.names
            if not COLUMNS.in_header(header):
                raise COLUMNS.not_found(path, header)
            names = {key: header[at] for key, at in COLUMNS.places(header, str(path)).items()}
            batches = file.iter_batches(batch_size=256, columns=list(names.values()))
            rows = (row for batch in batches for row in batch.to_pylist())
            for number, row in enumerate(rows, start=1):
                yield number, {key: row[name] for key, name in names.items()}
    except pyarrow.ArrowInvalid:
        raise InputError(f"{path} is not a whole Parquet file. Save it again.") from None


class _DocumentParser(Parser[Document]):
    def __init__(self, source: str) -> None:
        super().__init__(source, "", labelled=False)
        self._count = 0

    def parse(self, row: Any, line: int) -> list[Document]:
        self._count += 1
        row = dict(zip(COLUMNS.keys(fields.mapping(row, "the row")), row.values(), strict=True))
        if "text" not in row:
            fields.required(row, "text", "Give the whole article under that key.")
        text = (
            "" if row["text"] is None else fields.string(row["text"], "the article", MAX_CHARACTERS)
        )
        position = f"{self.source}#{self._count}" if self.source else str(line)
        name = str(fields.identifier(row.get("id"), '"id"')) or position
        language = languages.stated(row.get("language"))
        day, title = (_caption(row.get(key)) for key in ("date", "title"))
        self.claim(name, "article id", line)
        return [Document(name, text, language, title=title, date=day)]


def _caption(value: Any) -> str:
    """A value that is only shown. One that has no plain form is no reason to refuse an article."""
    if not isinstance(value, str | int | float | date) or value != value:  # NaN and NaT
        return ""
    text = value if isinstance(value, str) else str(value).removesuffix(".0")
    text = text[: fields.MAX_TEXT].encode(errors="ignore").decode()  # a title cut inside an emoji
    return fields.tidy(text.removesuffix(" 00:00:00"))
