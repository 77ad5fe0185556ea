"""Check params.yaml before any work starts, and stamp the code behind each stage."""

from factloom.pipeline import project_stage, steps

PROJECT_FORMAT = 3  # of this folder's dvc.yaml, stages/ and flows/

if __name__ == "__main__":
    with project_stage() as project:
        steps.check_and_stamp(project, PROJECT_FORMAT)
