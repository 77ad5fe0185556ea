"""Whole articles as Documents: from one file, from a folder of any mix of files, or from memory."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from datetime import date
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import Any

from factloom.console import warn
from factloom.errors import InputError, shown
from factloom.files import files_under, printable
from factloom.io import dates, fields, sheets
from factloom.io.article_files import FORMATS, MAX_CHARACTERS, markup_text, read_file
from factloom.io.json_records import json_records
from factloom.io.rows import BadRow, Fault, OnFault, Parser, RowError, Rows, memory_rows, parse_rows
from factloom.text.cleaning import nfc, tidy, without_markup
from factloom.text.document import Document
from factloom.text.languages import detected
from factloom.text.tally import Tally

# The names that news APIs, scrapers and people give to each part of an article, the best first.
_OTHER_NAMES = {
    "text": "content body_text body full_text article_text maintext article_body raw_text "
    "content_text content_html texto contenido conteúdo "
    "description summary lead_paragraph abstract excerpt snippet",
    "title": "headline web_title titular título titulo manchete",
    "date": "published_at date_published date_publish pub_date published published_date "
    "publish_date publication_date web_publication_date published_on published_time publish_time "
    "date_time fecha data seen_date created_at created timestamp",
    "url": "link web_url article_url canonical_link canonical_url permalink href enlace source",
}
COLUMNS = sheets.Columns(
    ("text",),
    ("id", "language", "date", "title", "url"),
    {name: tuple(others.split()) for name, others in _OTHER_NAMES.items()},
    captions=("date", "title", "url"),
)

_JSON = (".jsonl", ".ndjson", ".json")
_TABLES = (*_JSON, *sheets.SUFFIXES, ".parquet")
SUFFIXES = (*FORMATS, *_TABLES)

# The keys under which an API's response lists its articles.
_LISTS = ("response", "articles", "results", "items", "data", "docs", "posts", "news", "entries")
_MARKUP = re.compile(r"\s*<(?:p|div|article|section|figure|h[1-6]|html|!doctype)\b[^>]*>", re.I)
# How an API marks a text that it cut, with the word or the name that it may have cut in two.
_CUT_SHORT = re.compile(r"(?: [A-ZÀ-Þ]\w*)*(?: \S*)?(?:…|\.\.\.) \[\+?\d+ chars\]$")
_WEB_ADDRESS = re.compile(r"https?://[^\s/?#]\S*", re.I)
_WRITE_ISO = " Write them as 2024-01-31."
_SPOOL = 10**7  # characters of waiting articles that are held in memory


def given_language(language: str) -> str:
    try:
        return fields.language_code(language)
    except BadRow as bad:
        raise InputError(f"--language: {bad}") from None


def read_documents(
    path: Path, language: str = "", on_fault: OnFault | None = None
) -> Iterator[Document]:
    """Stream the articles, each with an ISO day or no date, and a web address or none.

    A bad row raises InputError, or goes to `on_fault` if given. A file of a folder that cannot be
    read goes there too, or else is named in a warning. `language` is for the articles that state
    none; without it, it is detected.
    """
    if not path.exists():
        raise InputError(f"cannot read {path}: there is no such file or folder.")
    reader, found = _Reader(language, on_fault), False
    for document in reader.folder(path) if path.is_dir() else reader.file(path):
        found = True
        yield document
    reader.report(f"{path}: ")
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
        raise InputError(f"expected strings or records with `text`, found {shown(texts)}.")
    rows = memory_rows(item if isinstance(item, Mapping) else {"text": item} for item in texts)
    return _Reader(language, None).memory(_unwrapped(rows))


def holds_articles(path: Path) -> bool:
    """Whether a file or folder has whole articles, and not another table or lists of sentences."""
    if path.is_dir():
        return True
    if not path.is_file():  # a pipe can be read only once
        return False
    suffix = path.suffix.lower()
    if suffix in sheets.SUFFIXES:
        return sheets.has_header(path, COLUMNS)
    if suffix == ".parquet":
        return COLUMNS.in_header(_parquet_header(path))
    if suffix not in (*_JSON, ".txt"):
        return suffix in FORMATS
    try:
        top = list(islice(_unwrapped(json_records(path)), 1 if suffix == ".txt" else 50))
    except InputError:
        return True  # so that reading it names the cause
    if (first := next((row for _, row in top if isinstance(row, dict)), None)) is None:
        return suffix == ".txt" or any(isinstance(row, BadRow) for _, row in top)
    return COLUMNS.in_header(first) and "sentences" not in first


class _Reader:
    """Reads the articles of one input, and counts what it has to report once at the end."""

    def __init__(self, language: str, on_fault: OnFault | None) -> None:
        self._language, self._on_fault = given_language(language), on_fault
        self._others, self._repeats, self._empty = Tally(), Tally(), Tally()
        self._cut_short, self._undated, self._ambiguous = Tally(), Tally(), Tally()
        self._texts: dict[str, int] = {}  # the hash of each id's text, in a folder or a feed

    def folder(self, folder: Path) -> Iterator[Document]:
        for file in files_under(folder):
            name = nfc(printable(file.relative_to(folder).as_posix()))
            if _is_litter(file, folder):
                continue
            try:
                if file.suffix.lower() in FORMATS or (
                    file.suffix.lower() in _TABLES and holds_articles(file)
                ):
                    yield from self._unique(self._read(file, name), name)
                else:
                    self._others.add(name)
            except RowError:
                raise
            except InputError as error:
                self._leave_out(name, error)

    def file(self, path: Path) -> Iterator[Document]:
        name = nfc(printable(path.name))
        if path.suffix.lower() not in FORMATS:
            yield from self._read(path, name)
            return
        try:
            yield from self._unique(self._read(path, name), name)
        except InputError as error:
            if self._on_fault is None:
                raise
            self._leave_out(name, error)

    def memory(self, rows: Rows) -> Iterator[Document]:
        yield from self._finished(parse_rows(rows, _DocumentParser("").parse))
        self.report("")

    def report(self, where: str) -> None:
        for what, tally, advice in (
            ("left out files that hold no articles", self._others, ""),
            ("left out articles with no text", self._empty, ""),
            ("left out repeats of an article", self._repeats, ""),
            ("articles of which the export has only the start", self._cut_short, ""),
            ("dates left unknown, as they are no possible day", self._undated, _WRITE_ISO),
            (
                "dates left unknown, as nothing shows which is the day",
                self._ambiguous,
                _WRITE_ISO,
            ),
        ):
            if tally:
                warn(f"{where}{what}: {tally}.{advice}")

    def _leave_out(self, name: str, error: InputError) -> None:
        if self._on_fault is None:
            warn(f"left out: {printable(error)}")
        else:
            self._on_fault(Fault("schema", name, 1, printable(error)))

    def _read(self, path: Path, name: str) -> Iterator[Document]:
        parser = _DocumentParser(name)
        if path.suffix.lower() not in FORMATS:
            return self._finished(parse_rows(_rows(path), parser.parse, path, self._on_fault))
        found = read_file(path)
        records = found if isinstance(found, list) else [found | {"id": name}]
        try:
            return self._finished([parser.document(record, 1) for record in records])
        except BadRow as bad:
            raise InputError(f"{path}: {bad}") from None

    def _unique(self, documents: Iterable[Document], name: str) -> Iterator[Document]:
        """Two exports may number their rows alike, and a feed saved twice repeats its entries."""
        for number, document in enumerate(documents, start=1):
            known, text = self._texts.get(document.id), hash(document.text)
            if known == text:
                self._repeats.add(document.id)
            elif known is None:
                self._texts[document.id] = text
                yield document
            else:
                yield replace(document, id=f"{name}#{number}")

    def _finished(self, documents: Iterable[Document]) -> Iterator[Document]:
        for document in self._dated(documents):
            if cut := _CUT_SHORT.search(document.text[-100:]):
                self._cut_short.add(document.id)
                document.text = document.text[: -len(cut[0])]
            if document.text.strip():
                document.language = document.language or self._language or detected(document.text)
                yield document
            else:
                self._empty.add(document.id)

    def _dated(self, documents: Iterable[Document]) -> Iterator[Document]:
        """One file's articles with ISO days. From an ambiguous date on, they wait for the rest."""
        column, rest = dates.DateColumn(), iter(documents)
        for document in rest:
            options = dates.readings(document.date)
            column.add(options)
            if options and not dates.certain_day(options):
                break
            yield self._with_day(document, column)
        else:
            return
        with SpooledTemporaryFile(_SPOOL, "w+", encoding="utf-8") as waiting:
            for each in chain([document], rest):
                column.add(dates.readings(each.date))
                print(json.dumps(vars(each)), file=waiting)
            waiting.seek(0)
            yield from (self._with_day(Document(**json.loads(line)), column) for line in waiting)

    def _with_day(self, document: Document, column: dates.DateColumn) -> Document:
        written, options = document.date, dates.readings(document.date)
        document.date = column.day(options)
        if written and not document.date:
            (self._ambiguous if options else self._undated).add(written)
        return document


def _is_litter(file: Path, folder: Path) -> bool:
    """Whether a file is Office's lock, or one of the parts that a browser saves beside a page."""
    pages = (
        folder / part.with_name(part.name.rpartition("_")[0] + suffix)
        for part in file.relative_to(folder).parents
        if part.name.endswith(("_files", "_archivos", "_arquivos", "_ficheiros"))
        for suffix in (".html", ".htm")
    )
    return file.name.startswith("~$") or any(page.exists() for page in pages)


def _rows(path: Path) -> Rows:
    suffix = path.suffix.lower()
    if suffix in _JSON:
        return _unwrapped(json_records(path))
    if suffix in sheets.SUFFIXES:
        return sheets.read_sheet(path, COLUMNS)
    if suffix == ".parquet":
        return _parquet_rows(path)
    raise InputError(
        f"cannot tell the format of {path} from its name. Give a folder, or a file that ends in "
        f"one of {', '.join(SUFFIXES)}."
    )


def _unwrapped(rows: Rows) -> Rows:
    """The articles in JSON records, of which one may be an API's whole response."""
    for line, row in rows:
        yield from ((line, record) for record in _articles_in(row, depth=2))


def _articles_in(record: Any, depth: int) -> list[Any]:
    if not isinstance(record, dict):
        return [record]
    if isinstance(record.get("fields"), dict):  # as The Guardian and Django write them
        record = record["fields"] | record
    text = _parts(record).get("text")
    if isinstance(text, dict) and text and all(str(key).isdecimal() for key in text):
        columns = {key: cells for key, cells in record.items() if isinstance(cells, dict)}
        return [{key: cells.get(row) for key, cells in columns.items()} for row in text]  # pandas
    if depth and text in (None, record.get("description")):  # a feed may describe itself
        for inner in (record[key] for key in _LISTS if isinstance(record.get(key), list | dict)):
            items = inner if isinstance(inner, list) else [inner]
            found = [article for item in items for article in _articles_in(item, depth - 1)]
            has_text = (isinstance(each, dict) and "text" in _parts(each) for each in found)
            if text is None or any(has_text):
                return found
    return [record]


def _parts(record: dict[Any, Any]) -> dict[str, Any]:
    """A record's values under our own names for them."""
    values = [
        value.get("rendered", value.get("main", value)) if isinstance(value, dict) else value
        for value in record.values()  # WordPress and The New York Times nest their strings
    ]
    return sheets.by_column(values, _places(tuple(record)))


_places = lru_cache(maxsize=256)(COLUMNS.places)


def _parquet_header(path: Path) -> list[str]:
    import pyarrow.parquet

    try:
        with path.open("rb") as stream:
            return list(pyarrow.parquet.read_schema(stream).names)
    except pyarrow.ArrowInvalid:
        raise InputError(f"{path} is not a whole Parquet file. Save it again.") from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}.") from None


def _parquet_rows(path: Path) -> Rows:
    import pyarrow.parquet

    if not COLUMNS.in_header(header := _parquet_header(path)):
        raise COLUMNS.not_found(path, header)
    places = COLUMNS.checked_places(header, str(path))
    names = [header[at] for each in places.values() for at in each]
    try:
        with path.open("rb") as stream, pyarrow.parquet.ParquetFile(stream) as file:
            batches = file.iter_batches(batch_size=256, columns=names)
            yield from enumerate((row for batch in batches for row in batch.to_pylist()), start=1)
    except (pyarrow.ArrowInvalid, OSError):
        raise InputError(f"{path} is not a whole Parquet file. Save it again.") from None


class _DocumentParser(Parser[Document]):
    """Gives Documents whose date is still as it was written."""

    def __init__(self, source: str) -> None:
        super().__init__(source, "", labelled=False)
        self._count = 0

    def parse(self, row: Any, line: int) -> list[Document]:
        document = self.document(row, line)
        self.claim(document.id, "article id", line)
        return [document]

    def document(self, row: Any, line: int) -> Document:
        self._count += 1
        parts = _parts(fields.mapping(row, "the row"))
        if "text" not in parts:
            fields.required(row, "text", "Give the whole article under that key.")
        text = "" if parts["text"] is None else parts["text"]
        text = fields.string(text, "the article", MAX_CHARACTERS)
        position = f"{self.source}#{self._count}" if self.source else str(self._count)
        title, day, url = (_caption(parts.get(key)) for key in ("title", "date", "url"))
        return Document(
            str(fields.identifier(parts.get("id"), '"id"')) or position,
            markup_text(text) if _MARKUP.match(text) else text,
            fields.language_code(parts.get("language")),
            title=without_markup(title),
            date=day,
            url=url if _WEB_ADDRESS.fullmatch(url) and url.isprintable() else "",
        )


def _caption(value: Any) -> str:
    """A value that is only shown. One that has no plain form is no reason to refuse an article."""
    if not isinstance(value, str | int | float | date) or value != value:  # NaN and NaT
        return ""
    text = value if isinstance(value, str) else str(value).removesuffix(".0")
    return tidy(text[: fields.MAX_TEXT].encode(errors="ignore").decode())  # cut inside an emoji
