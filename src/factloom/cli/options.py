"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from factloom.errors import InputError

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
    typer.Option(help="auto is fp32 on a CPU and half precision on CUDA. int8 is for CPUs."),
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
MoreSystems = Annotated[
    list[Path] | None, typer.Argument(help="More predictions, each also tested against A.")
]


def check_output(output: Path, source: Path) -> None:
    """Refuse, before the work, an output that cannot or must not be written."""
    if output.resolve() == source.resolve():
        raise InputError(f"writing to {output} would replace the input. Choose another file.")
    if output.is_dir():
        raise InputError(f"{output} is a folder. Give the name of a file to write.")


def check_review_sheet(sheet: Path | None, output: Path) -> None:
    if sheet is None:
        return
    if sheet.suffix.lower() != ".csv" or sheet.resolve() == output.resolve():
        raise InputError(f"--to-review {sheet}: give a file of its own that ends in .csv.")
    if sheet.exists():
        raise InputError(f"{sheet} exists, and may hold answers. Choose a new name.")
