"""The models that ship in the package, each with its card."""

from pathlib import Path

from factloom.files import read_json

STARTER = "starter"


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


def folder_of(model: str, task: str) -> Path:
    """The folder that a setting names. Where one model is needed, `starter` is the English one."""
    return starter_folders(task)[0] if is_starter(model) else Path(model)


def stock_encoder(encoder: str) -> str:
    """The name itself, or for the relation starter, the encoder that it was trained from."""
    if not is_starter(encoder):
        return encoder
    return str(read_json(folder_of(encoder, "relations") / "model.json")["stock"]["encoder"])
