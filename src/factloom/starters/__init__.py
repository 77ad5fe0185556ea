"""The models that ship in the package, each with its card."""

from collections.abc import Collection
from pathlib import Path

from factloom.files import read_json

STARTER = "starter"
ENCODER = Path(__file__).parent / "encoder"  # `encoder: starter`, a small one for PARE


def is_starter(model: str) -> bool:
    """`starter` is the task's shipped model, unless a folder has that name."""
    return model == STARTER and not Path(model).is_dir()


def starter_folders(task: str) -> list[Path]:
    """The task's one model, or its model for each group of languages, with English first."""
    root = Path(__file__).parent / task
    folders = sorted(card.parent for card in root.glob("*/model.json")) or [root]
    return sorted(folders, key=lambda folder: "en" not in starter_languages(folder))


def starter_languages(folder: Path) -> list[str]:
    return read_json(folder / "model.json").get("languages") or ["en"]


def folder_of(model: str, task: str, languages: Collection[str] = ()) -> Path:
    """The folder that a setting names. `starter` is the one that reads most of the languages."""
    if not is_starter(model):
        return Path(model)
    return max(starter_folders(task), key=lambda f: len({*starter_languages(f)} & {*languages}))


def shipped_encoder(encoder: str) -> Path | None:
    """The model whose encoder a bag model's `encoder` setting names, if that is a shipped one."""
    if encoder == "multilingual_starter" and not Path(encoder).is_dir():
        return folder_of(STARTER, "relations", ["es", "pt"])
    return ENCODER if is_starter(encoder) else None


def files_of(name: str) -> list[Path]:
    """What a setting's value may stand for: `starter` is a relation starter, or the encoder."""
    if is_starter(name):
        return [*starter_folders("relations"), ENCODER]
    return [shipped_encoder(name) or Path(name)]


def stock_encoder(encoder: str) -> str:
    """The name itself, or for a shipped encoder, the one that it was trained from."""
    if not (shipped := shipped_encoder(encoder)):
        return encoder
    return str(read_json(shipped / "model.json")["stock"]["encoder"])
