"""From a MODEL argument to a saved folder, and from that to a predictor."""

import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from factloom.environment import switch_off_telemetry
from factloom.errors import InputError
from factloom.files import replacing_folder
from factloom.learning import saved
from factloom.project import Project
from factloom.registry.connection import connected
from factloom.registry.versions import RegisteredModel, saved_folder
from factloom.settings.params import TASKS
from factloom.starters import folder_of, is_starter
from factloom.tasks import task_of

if TYPE_CHECKING:
    from factloom.extraction.steps import Extractor, LoadedModel

_VERSION_URI = re.compile(r"models:/(?P<name>[^/@]+)[/@](?P<reference>[^/@]+)/?")


@contextmanager
def model_folder(model: str, task: str | None = None) -> Iterator[Path]:
    if model == "starter" and not Path(model).is_dir():
        if task not in TASKS:
            raise InputError(
                "each task has a starter. Name the task in Python, as in "
                '`factloom.load("starter", task="relations")` or "events".'
            )
        yield folder_of(model, task)
        return
    if not model.startswith(("models:", "runs:")):
        yield Path(model)
        return
    version = _VERSION_URI.fullmatch(model)
    if not version and not model.startswith(("models:/m-", "runs:/")):
        raise InputError(
            f"{model} names no version. Write models:/NAME@champion or models:/NAME/3."
        )
    with connected(Project.around_here()) as client:
        if version:
            registered = RegisteredModel(client, version["name"])
            model = registered.location(registered.resolve(version["reference"]))
        with saved_folder(model) as folder:
            yield folder


def load_predictor(
    model: str,
    device: str = "auto",
    precision: str = "auto",
    batch_tokens: int | None = None,
    *,
    task: str | None = None,
    **overrides: Any,
) -> Any:
    """The predictor of the model's task. With `task`, a model of the other task is refused."""
    switch_off_telemetry()
    with model_folder(model, task) as folder:
        found = saved.read_card(folder)["task"]
        if task not in (None, found):
            raise InputError(f"{model} is a model for {found}. Use `factloom {found} predict`.")
        from factloom.learning.runtime import choose_runtime

        runtime = choose_runtime(device, precision, batch_tokens)
        return task_of(found).load(folder, runtime, **overrides)


def load_model(
    model: str,
    device: str = "auto",
    precision: str = "auto",
    batch_tokens: int | None = None,
    *,
    task: str | None = None,
) -> "LoadedModel":
    """A model that reads articles. A starter loads its model for a language when that is met."""
    from factloom.extraction.steps import LoadedModel

    def load(name: str | Path) -> Any:
        return load_predictor(str(name), device, precision, batch_tokens, task=task)

    if is_starter(model) and task in TASKS:
        return LoadedModel.starter(str(task), load)
    predictor = load(model)
    return LoadedModel.of(
        task or ("relations" if hasattr(predictor, "labels") else "events"), predictor
    )


def load_extractor(
    relations: Sequence[str],
    events: str,
    device: str = "auto",
    precision: str = "auto",
    language: str = "",
) -> "Extractor":
    """What fills articles with the facts of some relation models, and with events."""
    from factloom.extraction.steps import Extractor

    models = [
        load_model(each, device, precision, task="relations") for each in dict.fromkeys(relations)
    ]
    return Extractor(
        models, load_model(events, device, precision, task="events"), language=language
    )


def export(model: str, out: Path) -> None:
    saved.check_replaceable(out)
    with model_folder(model) as folder:
        card = saved.read_card(folder)
        with replacing_folder(out) as target:
            shutil.copytree(folder, target, dirs_exist_ok=True)
            task_of(card["task"]).bundle(target)
