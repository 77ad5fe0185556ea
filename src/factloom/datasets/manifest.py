"""`dataset.json`: what a folder of raw files holds, and how to read and split it."""

from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict

from factloom.errors import InputError
from factloom.files import write_json
from factloom.settings.datasets import RelationFormat, Split, Task

MANIFEST = "dataset.json"

# What a published dataset is known to contain. Data validation warns of these, and goes on.
Quirk = Literal["partial_label_map", "shared_pairs"]


class Manifest(BaseModel):
    """Every file name is relative to the manifest's folder, with forward slashes."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    format_version: Literal[1] = 1
    task: Task
    catalog: str | None = None
    format: RelationFormat = "auto"
    files: dict[Split, list[str]]
    labels: str | None = None
    reviews: list[str] = []
    label_fixes: dict[str, str] = {}  # from the label file's spelling to the data's
    val_share: float = 0.0  # of the training files; 0 for a split that has files of its own
    test_share: float = 0.0
    train_share: float = 1.0  # of what is left for training
    quirks: list[Quirk] = []
    sha256: dict[str, str] = {}  # of every file in the folder
    altered: list[str] = []  # catalog files that the user replaced with other contents

    def save(self, folder: Path) -> None:
        write_json(folder / MANIFEST, self.model_dump())

    @classmethod
    def load(cls, folder: Path) -> Self:
        path = folder / MANIFEST
        try:
            return cls.model_validate_json(path.read_bytes())
        except FileNotFoundError:
            raise InputError(f"{path} is missing. Run the dataset's fetch stage.") from None
        except ValueError:
            raise InputError(
                f"{path} is damaged, or was written by another version of factloom. "
                f"Delete {folder} and run the dataset's fetch stage again."
            ) from None
