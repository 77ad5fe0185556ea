"""Write a task's HTML report, and log it to MLflow with the studies' figures."""

from factloom.files import write_json
from factloom.pipeline.stage import stage
from factloom.report.page import write_report

if __name__ == "__main__":
    with stage() as job:
        receipt = {}
        if datasets := write_report(job):
            from factloom.registry.reports import log_report

            receipt = log_report(job, datasets)
        write_json(job.project.report_receipt(job.task), receipt)
