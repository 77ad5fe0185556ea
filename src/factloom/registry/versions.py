"""The versions of a registered model, and the history of its champions.

The alias is the truth. The history is a tag that follows it, so a move made in the MLflow UI counts
like one made here.
"""

import json
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from factloom.errors import InputError, nearest

if TYPE_CHECKING:
    from mlflow import MlflowClient

CHAMPION = "champion"
CHALLENGER = "challenger"
FINGERPRINT = "factloom.fingerprint"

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


def is_challenger_crowned(aliases: Mapping[str, Any]) -> bool:
    return CHAMPION in aliases and aliases.get(CHALLENGER) == aliases[CHAMPION]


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
        """A champion is no challenger, whoever promoted it."""
        from mlflow.exceptions import MlflowException

        found = self.client.get_registered_model(self.name).aliases
        aliases = {alias: int(version) for alias, version in found.items()}
        if is_challenger_crowned(aliases):
            del aliases[CHALLENGER]
            with suppress(MlflowException):  # the caller may have no right to write
                self.client.delete_registered_model_alias(self.name, CHALLENGER)
        return aliases

    def resolve(self, reference: str) -> int:
        """The version that a number, an alias or `latest` stands for."""
        numbers = {str(number): number for number in self.versions()}
        known = numbers | self.aliases() | ({"latest": max(numbers.values())} if numbers else {})
        if reference not in known:
            advice = nearest(reference, known)
            raise InputError(f"{self.name} has no version or alias {reference!r}. {advice}")
        return known[reference]

    def location(self, version: int) -> str:
        return self.client.get_model_version_download_uri(self.name, str(version))

    def tag(self, version: int, key: str, value: str) -> None:
        self.client.set_model_version_tag(self.name, str(version), key, value)

    def set_alias(self, alias: str, version: int) -> None:
        self.client.set_registered_model_alias(self.name, alias, str(version))

    def champions(self) -> list[int]:
        """Those that a rollback can return to, and last the present one."""
        model = self.client.get_registered_model(self.name)
        versions = self.versions()
        history = [v for v in json.loads(model.tags.get(_HISTORY, "[]")) if v in versions]
        champion = self.aliases().get(CHAMPION)
        if champion is not None and history[-1:] != [champion]:  # moved by someone else
            history = self._record([*history, champion], withdrawn=history[-1:])
        return history

    def rollback_target(self) -> int | None:
        champion = self.aliases().get(CHAMPION)
        return next((v for v in reversed(self.champions()) if v != champion), None)

    def was_withdrawn(self, version: int) -> bool:
        """Whether a person took the title from this version. Only a person can give it back."""
        self.champions()
        return self.versions()[version].tags.get(_WITHDRAWN) == "true"

    def promote(self, version: int, *, by_hand: bool) -> None:
        history = self.champions()
        self.set_alias(CHAMPION, version)
        if history[-1:] != [version]:
            self._record([*history, version], withdrawn=history[-1:] if by_hand else [])
        self.aliases()

    def roll_back(self) -> int:
        target, history = self.rollback_target(), self.champions()
        if target is None:
            raise InputError(f"{self.name} has no earlier champion to return to.")
        self.set_alias(CHAMPION, target)
        last = history[-1]
        while history[-1] != target:
            history.pop()
        self._record(history, withdrawn=[last])
        self.aliases()
        return target

    def _record(self, history: list[int], withdrawn: list[int]) -> list[int]:
        for version in set(withdrawn) - {history[-1]}:
            self.tag(version, _WITHDRAWN, "true")
        if _WITHDRAWN in self.versions()[history[-1]].tags:
            self.client.delete_model_version_tag(self.name, str(history[-1]), _WITHDRAWN)
        self.client.set_registered_model_tag(
            self.name, _HISTORY, json.dumps(history[-_REMEMBERED:])
        )
        return history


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
                }
            )
    return rows
