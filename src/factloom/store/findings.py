"""Reading articles for the store: from the user's files, and then with the models."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from factloom.errors import InputError, RunError, shown
from factloom.io.articles import read_documents
from factloom.store.database import digest
from factloom.store.names import LONGEST_NAME
from factloom.text.document import Document

if TYPE_CHECKING:
    from factloom.extraction.steps import Extractor

_ROW_NUMBER = re.compile(r".+\.\w+#\d+")  # the id that a reader gives to a row with none


class Findings(NamedTuple):
    """What the models make of a batch, as plain values that a worker can send back."""

    documents: list[Document]
    failures: list[str]  # a message for each article on which a model failed
    relations: dict[str, list[str]]  # those that each version of a relation model knows
    symmetric: set[str]


def articles_in(
    path: Path, language: str, on_bad: Callable[[str], None]
) -> Iterator[tuple[Document, str]]:
    """The articles as the store keeps them, each with an id that lasts, and any `FILE#N`."""
    for document in read_documents(path, language, lambda fault: on_bad(fault.message)):
        # PostgreSQL refuses NUL. One character takes its place, so that offsets hold.
        texts = {key: value for key, value in vars(document).items() if isinstance(value, str)}
        document = replace(document, **{k: text.replace("\0", " ") for k, text in texts.items()})  # type: ignore[arg-type]
        position = ""
        if _ROW_NUMBER.fullmatch(document.id) and "://" not in document.id:
            # Tomorrow's file of the same name has other articles in the same rows.
            position, document.id = document.id, f"text-{digest(document.text)[:12]}"
        elif len(document.id) > LONGEST_NAME:
            document.id = f"{document.id[: LONGEST_NAME - 13]} {digest(document.id)[:12]}"
        yield document, position[:LONGEST_NAME]


def read(documents: Sequence[Document], extractor: "Extractor") -> Findings:
    """Fill copies of the articles. One on which a model fails is named, and the rest go on."""
    filled, failures = _filled(documents, extractor)
    models = [finder.model for finder in extractor.finders]
    relations = {model.version: list(model.labels[1:]) for model in models}  # the first is NA
    symmetric = {relation for model in models for relation in model.schema.symmetric}
    return Findings(filled, failures, relations, symmetric)


def _filled(
    documents: Sequence[Document], extractor: "Extractor"
) -> tuple[list[Document], list[str]]:
    try:
        return list(extractor.fill(map(_unread_copy, documents))), []
    except (RunError, OSError, MemoryError, KeyboardInterrupt, SystemExit):  # no article's fault
        raise
    except BaseException as error:  # a panic in a Rust library is no Exception
        if type(error).__name__ == "OutOfMemoryError":  # torch's, which is not imported here
            raise RunError("the GPU is out of memory. Try --device cpu.") from error
        if len(documents) == 1:
            problem = error if isinstance(error, InputError) else repr(error)
            return [], [f"article {shown(documents[0].id)}: {problem}"]
    alone = [_filled([document], extractor) for document in documents]
    return [d for found, _ in alone for d in found], [m for _, failed in alone for m in failed]


def _unread_copy(document: Document) -> Document:
    return replace(document, sentences=[], mentions=[], facts=[], events=[], relation_models=[])
