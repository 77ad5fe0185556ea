"""Deleting old versions and their files."""

from typing import TYPE_CHECKING

from factloom.registry.versions import FINGERPRINT, RegisteredModel, model_names

if TYPE_CHECKING:
    from mlflow import MlflowClient


def prunable(model: RegisteredModel, keep: int) -> list[int]:
    """All but the newest `keep` versions, those with an alias and the rollback target."""
    numbers = list(model.versions())
    spared = {*model.aliases().values(), model.rollback_target(), *numbers[::-1][:keep]}
    return [number for number in numbers if number not in spared]


def delete_versions(model: RegisteredModel, numbers: list[int]) -> None:
    client, versions = model.client, model.versions()
    locations = {number: model.location(number) for number in numbers}
    for number in numbers:
        client.delete_model_version(model.name, str(number))
    # A version that was copied to another name in MLflow shares its files with the original.
    others = (RegisteredModel(client, name) for name in model_names(client))
    in_use = {other.location(number) for other in others for number in other.versions()}
    for number, location in locations.items():
        if location not in in_use and FINGERPRINT in versions[number].tags:
            delete_logged_model(client, versions[number].source.removeprefix("models:/"))


def delete_logged_model(client: "MlflowClient", model_id: str) -> None:
    from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

    get_artifact_repository(client.get_logged_model(model_id).artifact_location).delete_artifacts()
    client.delete_logged_model(model_id)
