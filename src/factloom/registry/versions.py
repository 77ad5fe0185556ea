"""The versions of a registered model, and the history of its champions.

The alias is the truth, and the history is a tag that follows it. So a move that was made in MLflow
counts like one made here, as soon as it is seen. `factloom up` sees each one as it happens.
"""

import json
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from factloom.errors import InputError, nearest
from factloom.files import read_json, write_json
from factloom.project import Project

if TYPE_CHECKING:
    from mlflow import MlflowClient

CHAMPION = "champion"
CHALLENGER = "challenger"
FINGERPRINT = "factloom.fingerprint"
# The weights that are not a name's champion, in a file that git carries to every clone. A clone
# starts with an empty registry, where the last model that was trained would meet no champion.
REJECTED_FILE = "results/passed_over.json"

_REJECTED_FORMAT = 1
_EARNED = "factloom.earned"  # on a version that the promotion rule is about to make champion
_HISTORY = "factloom.champions"
_WITHDRAWN = "factloom.withdrawn"
_REMEMBERED = 100


def _all_pages(search: Any, **filters: Any) -> list[Any]:
    page = search(**filters)
    found = list(page)
    while page.token:
        page = search(**filters, page_token=page.token)
        found += page
    return found


def model_names(client: "MlflowClient") -> list[str]:
    return sorted(model.name for model in _all_pages(client.search_registered_models))


class RegisteredModel:
    def __init__(self, client: "MlflowClient", name: str) -> None:
        if name not in (names := model_names(client)):
            advice = nearest(name, names) if names else "It is empty: `factloom run` fills it."
            raise InputError(f"the registry has no model {name!r}. {advice}")
        self.client, self.name = client, name

    def versions(self) -> dict[int, Any]:
        """By number, oldest first. MLflow's own numbers are text when they come over HTTP."""
        quote = '"' if "'" in self.name else "'"
        query = f"name={quote}{self.name}{quote}"
        found = _all_pages(self.client.search_model_versions, filter_string=query)
        return dict(sorted((int(version.version), version) for version in found))

    def aliases(self) -> dict[str, int]:
        """A move of `champion` that is new to us is recorded as a promotion first."""
        from mlflow.exceptions import MlflowException

        model = self.client.get_registered_model(self.name)
        aliases = {alias: int(version) for alias, version in model.aliases.items()}
        if (champion := aliases.get(CHAMPION)) is None:
            return aliases
        if is_stale := aliases.get(CHALLENGER) == champion:
            del aliases[CHALLENGER]
        history = json.loads(model.tags.get(_HISTORY, "[]"))
        with suppress(MlflowException, PermissionError):  # the caller may have no right to write
            if history[-1:] != [champion]:
                self._follow_move(history, champion)
            if is_stale:
                self.client.delete_registered_model_alias(self.name, CHALLENGER)
        return aliases

    def resolve(self, reference: str) -> int:
        """The version that a number, an alias or `latest` stands for."""
        numbers = {str(number): number for number in self.versions()}
        known = numbers | self.aliases() | ({"latest": max(numbers.values())} if numbers else {})
        if reference not in known:
            advice = nearest(reference, known)
            if reference == CHAMPION and CHALLENGER in known:
                advice = (
                    "`factloom models list` says why its challenger is not champion, and "
                    f"`factloom models promote {self.name}` makes it so."
                )
            raise InputError(f"{self.name} has no version or alias {reference!r}. {advice}")
        return known[reference]

    def location(self, version: int) -> str:
        return self.client.get_model_version_download_uri(self.name, str(version))

    def tag(self, version: int, key: str, value: str) -> None:
        self.client.set_model_version_tag(self.name, str(version), key, value)

    def set_alias(self, alias: str, version: int) -> None:
        self.client.set_registered_model_alias(self.name, alias, str(version))

    def explain(self, version: int, decision: str, reason: str) -> None:
        """Say what became of a version."""
        self.tag(version, "factloom.reason", reason)
        self.tag(version, "factloom.decision", decision)

    def champions(self) -> list[int]:
        """Those that a rollback can return to, and last the present one."""
        champion, versions = self.aliases().get(CHAMPION), self.versions()
        tags = self.client.get_registered_model(self.name).tags
        history = [v for v in json.loads(tags.get(_HISTORY, "[]")) if v in versions]
        return history if champion is None or history[-1:] == [champion] else [*history, champion]

    def rollback_target(self) -> int | None:
        champion = self.aliases().get(CHAMPION)
        return next((v for v in reversed(self.champions()) if v != champion), None)

    def was_withdrawn(self, version: int) -> bool:
        """Whether a person took the title from this version. Only a person can give it back."""
        self.aliases()
        return self.versions()[version].tags.get(_WITHDRAWN) == "true"

    def promote(self, version: int, *, by_hand: bool) -> None:
        self.aliases()
        if not by_hand:  # said beforehand, since another process may be first to see the move
            self.tag(version, _EARNED, "true")
        self.set_alias(CHAMPION, version)
        self.aliases()
        self.record_rejected()

    def roll_back(self) -> int:
        target, history = self.rollback_target(), self.champions()
        if target is None:
            raise InputError(f"{self.name} has no earlier champion to return to.")
        self.promote(target, by_hand=True)
        self.explain(target, "restored", f"Restored by a rollback from version {history[-1]}.")
        self.explain(history[-1], "withdrawn", f"Withdrawn by a rollback to version {target}.")
        while history[-1] != target:
            history.pop()
        self._write_history(history)
        return target

    def was_rejected(self, version: int) -> bool:
        """Whether the project's files say that these weights are not its champion."""
        weights = self.versions()[version].tags.get(FINGERPRINT)
        return weights in _read_rejected().get(self.name, [])

    def record_rejected(self) -> None:
        """Bring that file up to date, if we are in a project."""
        champion = self.client.get_registered_model(self.name).aliases.get(CHAMPION)
        if champion is None or (project := Project.around_here()) is None:
            return
        known = _read_rejected()
        weights = {n: version.tags.get(FINGERPRINT, "") for n, version in self.versions().items()}
        every = {*known.get(self.name, []), *weights.values()}
        if (others := sorted(every - {weights[int(champion)], ""})) != known.get(self.name, []):
            content = {"format_version": _REJECTED_FORMAT, "models": known | {self.name: others}}
            write_json(project.root / REJECTED_FILE, content)

    def _follow_move(self, history: list[int], champion: int) -> None:
        """The history comes late, so that a process which is killed leaves all to be redone."""
        versions = self.versions()
        if by_hand := _EARNED not in versions[champion].tags:
            replaced = f", in place of version {history[-1]}" if history else ""
            self.explain(champion, "promoted", f"Made champion by hand{replaced}.")
            if history and history[-1] in versions:
                self.tag(history[-1], _WITHDRAWN, "true")
        if _WITHDRAWN in versions[champion].tags:
            self.client.delete_model_version_tag(self.name, str(champion), _WITHDRAWN)
        self.record_rejected()
        self._write_history([*history, champion])
        if not by_hand:
            self.client.delete_model_version_tag(self.name, str(champion), _EARNED)

    def _write_history(self, history: list[int]) -> None:
        self.client.set_registered_model_tag(
            self.name, _HISTORY, json.dumps(history[-_REMEMBERED:])
        )


def _read_rejected() -> dict[str, list[str]]:
    project = Project.around_here()
    if project is None or not (path := project.root / REJECTED_FILE).exists():
        return {}
    try:
        return read_json(path)["models"]
    except (ValueError, KeyError, TypeError):
        advice = "Mend it, or delete it."
        raise InputError(f"{REJECTED_FILE} is damaged, as by a merge. {advice}") from None


@contextmanager
def saved_folder(location: str) -> Iterator[Path]:
    """The saved-model folder in an MLflow model, downloaded only if it is not on this machine."""
    from mlflow.artifacts import download_artifacts
    from mlflow.models import Model
    from mlflow.utils.file_utils import local_file_uri_to_path

    with tempfile.TemporaryDirectory() as scratch:
        if location.startswith(("file:", "/")):
            pyfunc = Path(local_file_uri_to_path(location))
        else:
            pyfunc = Path(download_artifacts(location, dst_path=scratch))
        try:
            stored = Model.load(pyfunc).flavors["python_function"]["artifacts"]["model"]
        except KeyError:
            raise InputError(f"{location} is not a factloom model.") from None
        yield pyfunc / stored["path"]


def listing(client: "MlflowClient") -> list[dict[str, Any]]:
    rows = []
    for name in model_names(client):
        model = RegisteredModel(client, name)
        aliases = sorted(model.aliases().items())
        for number, version in model.versions().items():
            settings = json.loads(version.tags.get("factloom.settings", "{}"))
            rows.append(
                {
                    "name": name,
                    "version": number,
                    "aliases": [alias for alias, target in aliases if target == number],
                    "decision": version.tags.get("factloom.decision"),
                    "entry": version.tags.get("factloom.model"),
                    "architecture": settings.get("architecture"),
                    "reason": version.tags.get("factloom.reason"),
                }
            )
    return rows
