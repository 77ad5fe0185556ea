"""What the catalog records about a dataset."""

from dataclasses import dataclass, field
from typing import Literal

from factloom.datasets.manifest import Quirk
from factloom.settings.datasets import RelationFormat, Split

DEFAULT_VAL_SHARE = 0.1


@dataclass(frozen=True)
class File:
    name: str
    role: Split | Literal["labels", "other"]
    url: str | None = None  # a file without one is never downloaded
    sha256: str | None = None
    optional: bool = False


@dataclass(frozen=True)
class Entry:
    licence: str
    credit: str
    layouts: tuple[tuple[File, ...], ...]  # the forms in which the set circulates
    format: RelationFormat = "auto"
    val_share: float = DEFAULT_VAL_SHARE  # each share applies only where its split has no file
    test_share: float = 0.0
    embedded: bool = False
    borrowed: bool = False  # its files are other datasets', and named DATASET/FILE
    obtain: str = ""  # how to get the files that have no URL
    derivation: Literal["ecbplus", "meantime", "starter_base", "starter"] | None = None
    label_fixes: dict[str, str] = field(default_factory=dict)
    quirks: tuple[Quirk, ...] = ()
