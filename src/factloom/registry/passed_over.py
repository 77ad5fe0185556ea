"""The weights that are not a name's champion, in a file that git carries to every clone.

A clone starts with an empty registry, where the last model that was trained would meet no champion.
"""

from factloom.errors import InputError
from factloom.files import read_json, write_json
from factloom.project import Project
from factloom.registry.versions import CHAMPION, FINGERPRINT, RegisteredModel

NAME = "results/passed_over.json"
FORMAT_VERSION = 1


def _read(project: Project) -> dict[str, list[str]]:
    try:
        return read_json(project.root / NAME)["models"] if (project.root / NAME).exists() else {}
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{NAME} is damaged, as by a merge. Mend it, or delete it.") from None


def includes(project: Project, model: RegisteredModel, version: int) -> bool:
    return model.versions()[version].tags.get(FINGERPRINT) in _read(project).get(model.name, [])


def record(project: Project | None, model: RegisteredModel) -> None:
    if project is None or (champion := model.aliases().get(CHAMPION)) is None:
        return
    known = _read(project)
    weights = {n: version.tags.get(FINGERPRINT, "") for n, version in model.versions().items()}
    others = sorted({*known.get(model.name, []), *weights.values()} - {weights[champion], ""})
    if others != known.get(model.name, []):
        models = known | {model.name: others}
        write_json(project.root / NAME, {"format_version": FORMAT_VERSION, "models": models})
