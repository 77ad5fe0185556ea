"""Link the installed library into the project, where DVC can watch it."""

from factloom.ops.library import link_library
from factloom.ops.stage import project_stage

if __name__ == "__main__":
    with project_stage() as project:
        link_library(project)
