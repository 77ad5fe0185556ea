"""Write a task's HTML report, and log it to MLflow with the studies' figures."""

from factloom.files import write_json
from factloom.ops.report.page import write_report
from factloom.ops.stage import stage

if __name__ == "__main__":
    with stage() as job:
        receipt = {}
        if datasets := write_report(job):
            from factloom.ops.report.logging import log_report

            receipt = log_report(job, datasets)
        write_json(job.project.report_receipt(job.task), receipt)
