"""Tokenise a relation model's training and validation data, in the form that it trains on."""

from factloom.files import replacing_folder, write_json
from factloom.job import Job
from factloom.pipeline.inputs import file_digests
from factloom.pipeline.stage import stage
from factloom.relations.task import prepared_files
from factloom.relations.training import prepare_tables
from factloom.settings.relations import CommonSettings


def main(job: Job[CommonSettings]) -> None:
    with replacing_folder(job.tokens) as out:
        prepare_tables(job.corpus, job.model, out)
        # Training depends on this folder alone, so it must change when the parent model does.
        write_json(out / "prepared.json", file_digests(prepared_files(job)))


if __name__ == "__main__":
    with stage() as job:
        main(job)
