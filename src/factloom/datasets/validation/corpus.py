"""Validating a dataset's raw files, and writing the corpus tables that training reads."""

from pathlib import Path
from typing import Any

from factloom import console, files
from factloom.datasets import tables
from factloom.datasets.manifest import Manifest
from factloom.datasets.reviewed import reviewed_articles, reviewed_mentions
from factloom.datasets.validation import events, expectations, relations
from factloom.datasets.validation.raw import RawDataset
from factloom.errors import InputError
from factloom.settings.datasets import Task

VERDICT_VERSION = 1

_CONVERTERS = {"relations": relations.convert_and_describe, "events": events.convert_and_describe}


def validate(task: Task, raw: Path, corpus: Path, verdict: Path, docs: Path) -> None:
    """Replace `corpus` if the files in `raw` pass. Write `verdict` and `docs` either way."""
    manifest = Manifest.load(raw)
    if manifest.task != task:
        raise InputError(f"{raw} holds {manifest.task} data, not {task}. Fetch it again.")
    with files.replacing_folder(corpus) as scratch:
        suites, sizes = _CONVERTERS[task](RawDataset(raw, manifest), scratch)
        failed = expectations.run(suites, docs)
        errors, warnings = (
            [check.message(failure) for check, failure in failed if check.is_error == is_error]
            for is_error in (True, False)
        )
        outcome = {"format_version": VERDICT_VERSION, "passed": not errors}
        counts = sizes.set_index("split").to_dict("index")
        record = {**outcome, "errors": errors, "warnings": warnings, "splits": counts}
        if errors:
            files.write_json(verdict, record)
            lead = f"the files in {raw} did not pass validation."
            advice = (
                f"Fix your own files, not copies under outputs/. Full report: {docs / 'index.html'}"
            )
            raise InputError("\n".join([lead, *errors, advice]))
        if manifest.reviews:
            _add_reviews(task, scratch, [raw / name for name in manifest.reviews])
    files.write_json(verdict, record)  # last, so that a pass never stands beside older tables
    for warning in warnings:
        console.warn(f"{raw.name}: {warning}")


def _add_reviews(task: Task, corpus: Path, sheets: list[Path]) -> None:
    parts: dict[str, tuple[Any, Any, Any]] = {
        "relations": (tables.load_examples, reviewed_mentions, tables.ExampleWriter),
        "events": (tables.load_articles, reviewed_articles, tables.ArticleWriter),
    }
    load, reviewed, writer = parts[task]
    train = corpus / "train.parquet"
    held_out = (row for table in corpus.glob("*.parquet") if table != train for row in load(table))
    with writer(train) as table:
        for record in reviewed(load(train), held_out, sheets):
            table.write(record)
