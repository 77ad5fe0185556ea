"""Running a flow once, from the command line."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from factloom.errors import reported
from factloom.pipeline.orchestration import project_folder


@contextmanager
def as_command() -> Iterator[None]:
    # An orderly exit also stops the temporary server that Prefect may have started.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    with reported():
        project_folder()  # refuse before a server is started
        yield
