"""From a MODEL argument to a saved folder, and from that to a predictor."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from factloom.environment import switch_off_telemetry
from factloom.errors import InputError
from factloom.files import read_json, replacing_folder, write_json
from factloom.io.knowledge import Knowledge, read_knowledge
from factloom.job import Job
from factloom.learning import saved
from factloom.project import Project
from factloom.registry.connection import connected
from factloom.registry.versions import RegisteredModel, saved_folder
from factloom.relations.schema import Schema
from factloom.settings.params import TASKS, load_params
from factloom.starters import folder_of, is_starter
from factloom.tasks import task_of

if TYPE_CHECKING:
    from factloom.extraction.steps import Extractor, LoadedModel

_URIS = ("models:", "runs:")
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
    if not model.startswith(_URIS):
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
        card = saved.read_card(folder)
        found = card["task"]
        if task not in (None, found):
            raise InputError(f"{model} is a model for {found}. Use `factloom {found} predict`.")
        from factloom.learning.runtime import choose_runtime

        runtime = choose_runtime(device, precision, batch_tokens)
        predictor: Any = task_of(found).load(folder, runtime, **overrides)
    # A folder of an earlier format has the facts itself, and predicts as it always did.
    if found == "relations" and "facts" not in (predictor.knowledge or ()):
        predictor.sheets = partial(_own_sheets, model, card["settings"].get("dataset"))
    return predictor


def _own_sheets(model: str, dataset_name: str | None) -> Knowledge | None:
    """The sheets of a model's dataset, if the model is of the project that we are in."""
    project = Project.around_here()
    if not project or not dataset_name:
        return None
    path = Path(model).resolve()
    if not model.startswith(_URIS) and path != project.model(path.name).resolve():
        return None
    job: Job = Job(project, load_params(project.params), "relations", dataset_name)
    if dataset_name not in job.section.datasets or not (dataset := job.dataset).articles:
        return None
    folder = project.root / dataset.folder
    if not (folder / dataset.articles).exists():  # a clone has only what was fetched
        folder = project.raw("relations", dataset_name)
    facts, entities = (
        folder / name if name else None for name in (dataset.facts, dataset.entities)
    )
    return read_knowledge(facts, entities) if facts or entities else None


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


def export(model: str, out: Path, *, with_names: bool = False) -> None:
    """Write a folder that needs no project and no network."""
    saved.check_replaceable(out)
    with model_folder(model) as folder, replacing_folder(out) as target:
        saved.copy_without_names(folder, target)
        if with_names:
            saved.copy_names(folder, target)
        saved.make_self_contained(target)
        card = saved.read_card(folder)
        if "schema" not in card and (folder / saved.KNOWLEDGE).exists():
            # The earliest cards left the schema to be read from the facts, which stay behind.
            schema = Schema.stored(card, read_json(folder / saved.KNOWLEDGE))
            write_json(target / saved.CARD, card | {"schema": schema.as_json()})
        task_of(card["task"]).bundle(target)


def export_compact(model: str, out: Path, *, with_names: bool = False) -> None:
    """Write a folder that holds only rounded changes to the stock encoder, as a starter does."""
    from factloom.learning.compact import write_compact

    with model_folder(model) as folder:
        if not (stock := saved.read_card(folder).get("stock")):
            raise InputError(
                f"{model} holds a whole encoder and names none of the Hugging Face hub, so it "
                "cannot be made compact. Train it again, with a model of the hub as `encoder`."
            )
        write_compact(folder, out, stock["encoder"], stock["revision"])
        if with_names:
            saved.copy_names(folder, out)
