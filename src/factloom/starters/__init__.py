"""The models that ship in the package, each with its card."""

from pathlib import Path

STARTER = "starter"


def folder_of(model: str, task: str) -> Path:
    """`starter` is the task's shipped model, unless a folder has that name."""
    return (
        Path(__file__).parent / task
        if model == STARTER and not Path(model).is_dir()
        else Path(model)
    )
