"""Check params.yaml before any work starts, and stamp the code behind each stage."""

from factloom.ops.preflight import prepare
from factloom.ops.stage import project_stage

PROJECT_FORMAT = 2  # of this folder's dvc.yaml, stages/ and flows/

if __name__ == "__main__":
    with project_stage() as project:
        prepare(project, PROJECT_FORMAT)
