"""Link the installed library into the project, where DVC can watch it."""

from factloom.pipeline.stage import project_stage
from factloom.pipeline.stamps import link_library

if __name__ == "__main__":
    with project_stage() as project:
        link_library(project)
