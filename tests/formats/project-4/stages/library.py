"""Link the installed library into the project, where DVC can watch it."""

from factloom.pipeline import project_stage, steps

if __name__ == "__main__":
    with project_stage() as project:
        steps.link_library(project)
