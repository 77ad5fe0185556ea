"""The schedules of params.yaml, and how they meet the changes made in Prefect's UI."""

import hashlib
from datetime import timedelta
from typing import Any
from uuid import UUID
from zoneinfo import available_timezones

from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.actions import DeploymentScheduleCreate
from prefect.client.schemas.schedules import CronSchedule, IntervalSchedule
from prefect.variables import Variable

from factloom.access import without_passwords
from factloom.errors import InputError
from factloom.pipeline.orchestration import check_request, flow_settings

_PARAMETERS = {"task", "model", "overrides", "pull", "push", "ingest"}


def check() -> None:
    for name, schedule in flow_settings().schedules.items():
        try:
            _timing(schedule)
            uses_remote = schedule.pull or schedule.push
            check_request(schedule.task, schedule.model, schedule.overrides, uses_remote)
        except InputError as error:
            raise InputError(f"params.yaml: flows.schedules.{name}: {error}") from None


def synchronise(client: SyncPrefectClient, deployment: UUID, ingesting: bool) -> None:
    """Apply what has changed in params.yaml since the last time, and leave the rest alone."""
    every = flow_settings().schedules.items()
    schedules = {name: each for name, each in every if bool(each.ingest) == ingesting}
    present = {name: _digest(schedule) for name, schedule in schedules.items()}
    memory = f"schedules-{deployment}"  # on the server, so that it is lost only with the schedules
    former: Any = Variable.get(memory, default={})
    changed = {name for name in present | former if present.get(name) != former.get(name)}
    for existing in client.read_deployment_schedules(deployment):
        if existing.slug in changed:
            client.delete_deployment_schedule(deployment, existing.id)
    for name in sorted(changed & present.keys()):
        given = schedules[name].model_dump(include=_PARAMETERS, exclude_defaults=True)
        parameters = without_store_password(given.get("ingest", given))
        timing = _timing(schedules[name])
        new = DeploymentScheduleCreate(schedule=timing, slug=name, parameters=parameters)
        client.create_deployment_schedules(deployment, [new])
    Variable.set(memory, dict(present), overwrite=True)


def without_store_password(parameters: dict[str, Any]) -> dict[str, Any]:
    """Prefect stores and shows parameters, so `ingest` reads the password from params.yaml."""
    store = parameters.get("store")
    return parameters | {"store": without_passwords(store)} if store else parameters


def _digest(schedule: Any) -> str:
    # Without defaults, so that a setting which a later release adds changes nothing.
    text = without_passwords(schedule.model_dump_json(exclude_defaults=True))
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _timing(schedule: Any) -> CronSchedule | IntervalSchedule:
    zone = schedule.timezone
    if zone not in available_timezones():
        raise InputError(f"there is no time zone {zone!r}. Write one such as Europe/Paris or UTC.")
    if schedule.cron is None:
        return IntervalSchedule(interval=timedelta(seconds=schedule.every_seconds), timezone=zone)
    try:
        return CronSchedule(cron=schedule.cron, timezone=zone)
    except ValueError:
        raise InputError(
            f"{schedule.cron!r} is not a cron line. Give the minute, hour, day, month and weekday, "
            'such as "0 3 * * 1".'
        ) from None
