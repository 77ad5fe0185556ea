"""Put the flows on the Prefect server, and serve them unless a work pool does.

`factloom up` runs this. For another server: `PREFECT_API_URL=... python -m flows.deploy`.
"""

import argparse
import asyncio
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from prefect import Flow, get_client
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.actions import WorkPoolCreate
from prefect.exceptions import ObjectAlreadyExists
from prefect.runner import Runner
from prefect.types.entrypoint import EntrypointType
from prefect.workers.process import ProcessWorker

from factloom.errors import InputError, reported
from factloom.pipeline.orchestration import flow_settings, project_folder
from flows import schedules
from flows.gpu import gpu_stage
from flows.ingest import ingest
from flows.retrain import retrain
from flows.running import deployment_of


def _deployment(flow: Flow, pool: str | None, queue: str) -> Any:
    options: dict[str, Any] = {"name": flow.name}
    if existing := deployment_of(flow):  # keep what was set in the UI
        parameters = schedules.without_store_password(existing.parameters)
        options = {"name": existing.name, "paused": existing.paused, "parameters": parameters}
        if pool:
            options["job_variables"] = existing.job_variables
    if pool:
        variables = options.get("job_variables", {}) | {"working_dir": project_folder()}
        options |= {"work_pool_name": pool, "work_queue_name": queue, "job_variables": variables}
    deployment: Any = flow.to_deployment(entrypoint_type=EntrypointType.MODULE_PATH, **options)
    # Prefect would send an empty list, which deletes the schedules on the server.
    deployment.model_fields_set.discard("schedules")
    # An update sends only the fields that count as set, so these stay as the UI left them.
    deployment.model_fields_set.difference_update(
        ("tags", "description", "enforce_parameter_schema"),
        ("concurrency_limit", "concurrency_options"),
    )
    return deployment


def _make_pool(client: SyncPrefectClient, pool: str, gpu_queue: str | None) -> None:
    template = ProcessWorker.get_default_base_job_template()
    with suppress(ObjectAlreadyExists):
        client.create_work_pool(
            WorkPoolCreate(name=pool, type="process", base_job_template=template)
        )
    if (kind := client.read_work_pool(pool).type) != "process":
        raise InputError(f"flows.work_pool: {pool} is a {kind} pool. Name a process pool.")
    if gpu_queue:
        with suppress(ObjectAlreadyExists):
            client.create_work_queue(gpu_queue, work_pool_name=pool)


def deploy() -> Runner | None:
    """Returns the runner that is to serve the flows, if no work pool does."""
    settings, runner = flow_settings(), None
    with get_client(sync_client=True) as client:
        if settings.work_pool:
            _make_pool(client, settings.work_pool, settings.gpu_queue)
            if settings.gpu_queue:
                _deployment(gpu_stage, settings.work_pool, settings.gpu_queue).apply()
        else:
            runner = Runner("factloom", query_seconds=3, limit=1, pause_on_shutdown=False)
        for flow in (retrain, ingest):
            deployment = _deployment(flow, settings.work_pool, "default")
            identifier: Any = runner.add_deployment(deployment) if runner else deployment.apply()
            schedules.synchronise(client, identifier, ingesting=flow is ingest)
    return runner


def main() -> None:
    parser = argparse.ArgumentParser("python -m flows.deploy", description=__doc__)
    parser.add_argument("--check", action="store_true", help="only check the schedules")
    parser.add_argument("--touch", type=Path, metavar="FILE", help="make this file once deployed")
    given = parser.parse_args()
    with reported():
        os.chdir(project_folder())  # runs import the flows from here
        schedules.check()
        if given.check:
            return
        runner = deploy()
        if given.touch:
            given.touch.touch()
        if runner:
            asyncio.run(runner.start())


if __name__ == "__main__":
    main()
