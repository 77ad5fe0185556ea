"""What the models make of articles, as plain values that a worker can send back."""

import hashlib
import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from dateutil import parser

from factloom.errors import InputError, RunError
from factloom.extraction.steps import Extractor
from factloom.io.articles import Document, read_documents
from factloom.io.fields import shown

LONGEST_NAME = 300  # characters; PostgreSQL cannot index much more


def digest(*texts: str) -> str:
    return hashlib.sha256(json.dumps(texts).encode()).hexdigest()[:24]


def articles_in(path: Path, language: str, on_bad: Callable[[str], None]) -> Iterator[Document]:
    """The articles as the store keeps them: with an ISO date, and an id that lasts."""
    for document in read_documents(path, language, lambda fault: on_bad(fault.message)):
        # PostgreSQL refuses NUL. One character takes its place, so that offsets hold.
        document = replace(
            document,
            **{k: v.replace("\0", " ") for k, v in vars(document).items() if isinstance(v, str)},
        )
        try:
            if len(document.id) > LONGEST_NAME:
                raise InputError(f"the id has over {LONGEST_NAME} characters. Shorten it.")
            document = replace(document, date=_day(document.date))
        except InputError as error:
            on_bad(f"{path}: article {shown(document.id)}: {error}")
            continue
        if re.fullmatch(rf"{re.escape(path.name)}#\d+", document.id):
            # Tomorrow's file of the same name has other articles in the same rows.
            document = replace(document, id=f"text-{digest(document.text)[:12]}")
        yield document


def _day(written: str) -> str:
    if not written:
        return ""
    if re.fullmatch(r"\d{10}(\d{3})?", written):  # Unix time, in seconds or as pandas writes it
        return datetime.fromtimestamp(int(written[:10]), UTC).date().isoformat()
    with suppress(ValueError, OverflowError):
        # Two readings agree only if nothing is missing, and the day cannot be the month.
        year_first = bool(re.match(r"\d{4}", written))
        days = {
            parser.parse(written, default=filler, dayfirst=first, ignoretz=True).date()
            for filler, first in ((datetime(1, 1, 1), False), (datetime(4, 3, 3), not year_first))
        }
        if len(days) == 1:
            return days.pop().isoformat()
    raise InputError(f"the date {shown(written)} is not one certain day. Write it as 2024-01-31.")


def read(documents: Sequence[Document], extractor: Extractor) -> tuple[list[Document], list[str]]:
    """The filled articles, and a message for each on which a model failed."""
    try:
        return list(extractor.fill(documents)), []
    except (RunError, OSError, MemoryError):  # the machine's fault, and no article's
        raise
    except Exception as error:
        if len(documents) == 1:
            problem = error if isinstance(error, InputError) else repr(error)
            return [], [f"article {shown(documents[0].id)}: {problem}"]
    alone = [read([document], extractor) for document in documents]
    return [f for found, _ in alone for f in found], [m for _, failed in alone for m in failed]
