"""Arguments that several commands share, and the checks of them that come before any work."""

import os
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, TypeVar

import typer

from factloom.errors import InputError
from factloom.files import files_under, is_stream, printable, read_json

if TYPE_CHECKING:
    from factloom.settings.events import EventSettings
    from factloom.settings.relations import CommonSettings

S = TypeVar("S", "CommonSettings", "EventSettings")

_BESIDE_A_MODEL = (".jsonl", ".csv", ".html", ".zip")  # no part of a model ends in these

Json = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
Model = Annotated[
    str, typer.Argument(help="A saved folder, or a registry URI such as models:/pare@champion.")
]
ModelOut = Annotated[Path, typer.Option("--output", "-o", help="The model folder to write.")]
PredictionsOut = Annotated[Path, typer.Option("--output", "-o", help="The JSON Lines to write.")]
Predictions = Annotated[Path, typer.Argument(help="What `predict` wrote for the same file.")]
Val = Annotated[
    Path | None, typer.Option(help="Validation data. Default: a stable tenth of the training data.")
]
Assignments = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="A model setting, such as train.epochs=2."),
]
Device = Annotated[Literal["auto", "cpu", "cuda"], typer.Option(help="auto prefers CUDA.")]
Precision = Annotated[
    Literal["auto", "fp32", "bf16", "fp16", "int8"],
    typer.Option(help="auto: half precision on CUDA; on a CPU, fp32, or int8 for the starter."),
]
BatchTokens = Annotated[
    int | None, typer.Option(min=1, help="Tokens in one forward pass. Lower it to save memory.")
]
Language = Annotated[
    str | None,
    typer.Option(help="A code such as en, for articles that state none. Default: detected."),
]
ToReview = Annotated[
    Path | None, typer.Option(help="A CSV to write: the least certain answers, for you to judge.")
]
ReviewSize = Annotated[int, typer.Option(min=1, help="The rows of that sheet.")]
Reviewed = Annotated[
    list[Path] | None, typer.Option(help="An answered review sheet to learn from. May be repeated.")
]
SkipBadRows = Annotated[
    bool, typer.Option("--skip-bad-rows", help="Go on without rows that cannot be read.")
]
MoreSystems = Annotated[
    list[Path] | None, typer.Argument(help="More predictions, each also tested against A.")
]


def check_outputs(
    outputs: Iterable[Path],
    inputs: Iterable[Path | None],
    review: Path | None = None,
    sheet: Path | None = None,
) -> None:
    """Refuse, before the work, files that cannot or must not be written."""
    sheets = list(filter(None, (sheet, review)))
    if others := [each for each in sheets if each.suffix.lower() != ".csv"]:
        raise InputError(f"{others[0]} would be written as CSV. End its name in .csv.")
    if review and review.exists():
        raise InputError(f"{review} exists, and may hold answers. Choose a new name.")
    targets, sources = [*outputs, *sheets], list(filter(None, inputs))
    for n, target in enumerate(targets):
        if any(_same(target, other) for other in targets[:n]):
            raise InputError(f"{target} is named for two outputs. Give each its own file.")
        if target.is_dir():
            raise InputError(f"{target} is a folder. Give the name of a file to write.")
        if target.is_file() or not target.exists():
            for source in sources:
                _check_not_read(target, source)
        if not is_stream(target):
            _check_place(target)


def training_settings(kind: "type[S]", assignments: list[str] | None, output: Path) -> "S":
    """Check `--set` and the output folder, and start more processes if the settings ask for it."""
    from factloom.learning.launch import become_torchrun
    from factloom.settings.params import overridden, parse_assignments
    from factloom.settings.section import parse

    settings = parse(kind, overridden({}, parse_assignments(assignments or ())), "--set")
    if settings.dataset is not None:
        raise InputError("--set dataset: only params.yaml names datasets. Give files here.")
    check_model_output(output)
    become_torchrun(settings.train, "factloom")
    return settings


def check_model_output(folder: Path) -> None:
    """Refuse, before the work, a model folder that cannot or must not be written."""
    from factloom.learning import saved

    if printable(folder.resolve()) != str(folder.resolve()):
        raise InputError(f"the path {folder.resolve()} is not UTF-8. Choose another folder.")
    saved.check_replaceable(folder)
    _check_place(folder)


def _same(first: Path, second: Path) -> bool:
    both_exist = first.exists() and second.exists()
    return first.samefile(second) if both_exist else first.resolve() == second.resolve()


def _check_not_read(target: Path, source: Path) -> None:
    if _same(target, source):
        raise InputError(f"writing to {target} would replace the input. Choose another file.")
    if source.is_dir():
        from factloom.io.articles import FORMATS, holds_articles

        place = target.resolve()
        if (place.suffix.lower() in FORMATS and source.resolve() in place.parents) or (
            target.is_file()
            and any(_same(target, file) and holds_articles(file) for file in files_under(source))
        ):
            raise InputError(f"{target} would be one of the articles. Choose another file.")


def _is_model(folder: Path) -> bool:
    try:
        return "format_version" in read_json(folder / "model.json")
    except (OSError, ValueError, TypeError):
        return False


def _check_place(target: Path) -> None:
    try:
        place = Path(os.path.realpath(target))
        model = next(filter(_is_model, place.parents), None)
        if model and place.suffix.lower() not in _BESIDE_A_MODEL:
            raise InputError(
                f"writing to {target} would change the model {model}. Write elsewhere."
            )
        if place.exists() and not os.access(place, os.W_OK):
            raise InputError(f"{target} is read-only. Choose another name.")
        tempfile.TemporaryFile(dir=next(filter(Path.exists, place.parents))).close()
    except OSError as error:
        raise InputError(f"cannot write {target}: {error.strerror}. Write elsewhere.") from None
