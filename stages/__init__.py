"""One script for each stage of dvc.yaml. Run one as `python -m stages.train relations pare`."""

from factloom.environment import prepare_process

prepare_process()  # here, because it must come before a script imports torch or MLflow
