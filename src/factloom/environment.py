"""The environment for the tools that factloom imports or starts."""

import atexit
import gc
import os
import sys
from functools import cache
from pathlib import Path

_QUIET_TOOLS = {
    "DO_NOT_TRACK": "1",
    "DVC_NO_ANALYTICS": "1",
    "GX_ANALYTICS_ENABLED": "false",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_HUB_DISABLE_UPDATE_CHECK": "1",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
}


def switch_off_telemetry() -> None:
    """Call before importing DVC, MLflow, Prefect or Great Expectations. The user's choices stay."""
    for name, value in _QUIET_TOOLS.items():
        os.environ.setdefault(name, value)


def share_cores() -> None:
    """Call before importing torch. Its threads then sleep when idle, and do not spin.

    Spinning gains nothing here, and is several times slower once another process wants a core.
    """
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")


def for_children() -> dict[str, str]:
    """This environment with our interpreter first on PATH, since DVC runs whichever it finds."""
    switch_off_telemetry()
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath)])
    return {**os.environ, "PATH": path}


@cache
def prepare_process() -> None:
    """Call first in a process of our own, before it imports torch or one of the tools."""
    switch_off_telemetry()
    share_cores()
    # Importing those makes millions of objects that live as long as the process. With Python's
    # defaults the garbage collector walks them again and again, and once more at the exit.
    gc.set_threshold(50_000, 10, 200)
    atexit.register(gc.freeze)
