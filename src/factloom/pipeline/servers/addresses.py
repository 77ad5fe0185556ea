"""Where a project's servers answer."""

import os
from pathlib import Path
from urllib.parse import urlsplit

from factloom.files import read_json
from factloom.locks import is_held
from factloom.project import Project

HOST = "127.0.0.1"


def local(port: int) -> str:
    return f"http://{HOST}:{port}"


def lock_file(project: Project) -> Path:
    """Held by `factloom up` while it runs."""
    return project.state / "servers.lock"


def record_file(project: Project) -> Path:
    return project.state / "servers.json"


def running(project: Project) -> dict[str, str]:
    """The addresses of `factloom up` by server, or nothing if it is not running."""
    is_up = record_file(project).exists() and is_held(lock_file(project))
    return read_json(record_file(project)) if is_up else {}


def named_mlflow() -> str | None:
    """The server that MLFLOW_TRACKING_URI names, without any password in it."""
    parts = urlsplit(os.environ.get("MLFLOW_TRACKING_URI", ""))
    if parts.scheme not in ("http", "https"):
        return None
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}"


def prefect_variables(project: Project, address: str | None) -> dict[str, str]:
    """Point Prefect at the project's server, or with no address at a temporary one on its data."""
    direct = ",".join(filter(None, [os.environ.get("no_proxy", os.environ.get("NO_PROXY")), HOST]))
    home = project.state / "prefect"
    home.mkdir(parents=True, exist_ok=True)
    variables = {"PREFECT_HOME": str(home), "no_proxy": direct}
    if address:
        return variables | {"PREFECT_API_URL": f"{address}/api"}
    return variables | {
        "PREFECT_SERVER_EPHEMERAL_ENABLED": "true",
        "PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS": "180",
    }
