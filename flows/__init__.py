"""Prefect flows over the stages of dvc.yaml."""

from factloom.pipeline.orchestration import prepare_environment

prepare_environment()  # here, because Prefect reads its settings when it is first imported
