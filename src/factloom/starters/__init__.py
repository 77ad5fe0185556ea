"""The models that ship in the package, each with its card."""

from pathlib import Path

from factloom.files import read_json

STARTER = "starter"


def is_starter(model: str) -> bool:
    """`starter` is the task's shipped model, unless a folder has that name."""
    return model == STARTER and not Path(model).is_dir()


def folder_of(model: str, task: str) -> Path:
    return Path(__file__).parent / task if is_starter(model) else Path(model)


def stock_encoder(encoder: str) -> str:
    """The name itself, or for the relation starter, the encoder that it was trained from."""
    if not is_starter(encoder):
        return encoder
    return str(read_json(folder_of(encoder, "relations") / "model.json")["stock"]["encoder"])
