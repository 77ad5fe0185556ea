"""The work of each stage of dvc.yaml. A step imports only what it needs, when it runs."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from factloom import console
from factloom.errors import InputError
from factloom.files import replacing_folder, write_json
from factloom.job import Job
from factloom.pipeline.preflight import prepare as check_and_stamp
from factloom.pipeline.stage_settings import digests
from factloom.pipeline.stamps import link_library
from factloom.tasks import task_of

__all__ = ["check_and_stamp", "link_library"]


def fetch(job: Job) -> None:
    from factloom.datasets.catalog import fetch as catalog

    out = job.project.raw(job.task, job.name)
    catalog.fetch(job.task, job.name, job.dataset, job.project.root, out)


@contextmanager
def _naming_the_originals(job: Job) -> Iterator[None]:
    """Have messages name the user's files, since the next fetch overwrites a fix to a copy."""
    from factloom.datasets.catalog.own import holds_no_data

    copy, own = str(job.project.raw(job.task, job.name)), os.path.normpath(job.dataset.folder)
    if holds_no_data(job.project.root / own):
        own = copy
    try:
        with console.renaming(copy, own):
            yield
    except InputError as error:
        raise InputError(str(error).replace(copy, own)) from None


def prepare_dataset(job: Job, step: str) -> None:
    with _naming_the_originals(job):
        task_of(job.task).prepare_dataset(job, step)


def validate(job: Job) -> None:
    from factloom.datasets.validation import gate

    project, key = job.project, (job.task, job.name)
    rows = project.labelled(job.name) if job.dataset.articles else project.raw(*key)
    outputs = project.corpus(*key), project.verdict(*key), project.data_docs(*key)
    with _naming_the_originals(job):
        gate.validate(job.task, rows, *outputs)


def prepare_model(job: Job) -> None:
    with replacing_folder(job.project.tokens(job.name)) as out:
        task_of(job.task).prepare(job, out)
        # Training depends on this folder alone, and so not on what only other models read.
        write_json(out / "prepared.json", digests(task_of(job.task).prepared_files(job)))


def train(job: Job) -> None:
    from factloom.learning.launch import become_torchrun
    from factloom.pipeline import reuse

    tokens, out = job.project.tokens(job.name), job.project.model(job.name)
    origin = reuse.origin(job)
    if reuse.keep_weights(job, origin):
        console.note("The changed settings have no say in the weights, so those are kept.")
        return
    become_torchrun(job.model.train, "stages.train")
    task_of(job.task).train(job, job.model, tokens, out)
    if os.environ.get("RANK", "0") == "0":
        reuse.record(out, origin)


def evaluate(job: Job) -> None:
    with replacing_folder(job.project.predictions(job.name)) as predictions:
        results = task_of(job.task).evaluate(job, job.project.model(job.name), predictions)
    write_json(job.project.metrics(job.name), results.metrics)
    write_json(job.project.pr_curve(job.name), results.pr_curve)


def register(job: Job) -> None:
    from factloom.registry import registration

    receipt = registration.register(job)
    write_json(job.project.receipt(job.name), receipt)
    version = f" version {receipt['version']}" if receipt["version"] else ""
    console.note(f"{job.name}{version}: {receipt['outcome']}. {receipt['reason']}")


def reseed(job: Job) -> None:
    from factloom.pipeline import studies

    is_wanted = job.section.studies.seeds_of(job.name) > 1
    write_json(job.finding("seeds"), studies.further_seeds(job) if is_wanted else {})


def cross_validate(job: Job) -> None:
    from factloom.pipeline import studies

    is_wanted = job.section.studies.includes("cross_validate", job.name)
    write_json(job.finding("cv"), studies.cross_validate(job) if is_wanted else {})


def robustness(job: Job) -> None:
    is_wanted = job.section.studies.includes("robustness", job.name)
    write_json(job.finding("robustness"), task_of(job.task).robustness(job) if is_wanted else {})


def analyse(job: Job) -> None:
    from factloom.pipeline import studies

    write_json(job.finding("analysis"), studies.analyse(job))


def compare(job: Job) -> None:
    from factloom.pipeline import studies

    write_json(job.project.significance(job.task, job.name), studies.compare_models(job))


def hold_contests(job: Job) -> None:
    receipts = []
    if job.section.contests_of(job.name):
        from factloom.registry.registration import register_winners

        receipts = register_winners(job)
    write_json(job.project.contest_receipts(job.task, job.name), receipts)
    for receipt in receipts:
        console.note(f"{receipt['name']}: {receipt['outcome']}. {receipt['reason']}")


def report(job: Job) -> None:
    from factloom.report.page import write_report

    receipt = {}
    if datasets := write_report(job):
        from factloom.registry.tracking import log_report

        receipt = log_report(job, datasets)
    write_json(job.project.report_receipt(job.task), receipt)
