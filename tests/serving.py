import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from importlib import metadata
from pathlib import Path

import requests
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from factloom.environment import for_children
from factloom.project import Project
from factloom.registry.connection import connected, embedded_uri


def _unlisted(project, uri):
    import mlflow

    with connected(Project(project)):
        lines = Path(mlflow.pyfunc.get_model_dependencies(uri)).read_text().splitlines()
    waiting, listed = [Requirement(line) for line in lines], set()
    while waiting:
        needed = waiting.pop()
        for extra in ("", *needed.extras):
            if (key := (canonicalize_name(needed.name), extra)) not in listed:
                listed.add(key)
                with suppress(metadata.PackageNotFoundError):
                    own = map(Requirement, metadata.requires(needed.name) or ())
                    waiting += [
                        r for r in own if not r.marker or r.marker.evaluate({"extra": extra})
                    ]
    return [
        module
        for module, names in metadata.packages_distributions().items()
        if not any((canonicalize_name(name), "") in listed for name in names)
        and module not in {"factloom", *sys.stdlib_module_names}
    ]


@contextmanager
def serving(project, uri):
    """The server can import only what the version lists as its requirements."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = ["mlflow", "models", "serve", "-m", uri, "--env-manager", "local", "-p", str(port)]
    environment = for_children() | {"MLFLOW_TRACKING_URI": embedded_uri(Project(project))}
    site = project / "site"
    site.mkdir(exist_ok=True)
    blocker = f"import sys\nsys.modules.update(dict.fromkeys({_unlisted(project, uri)}))\n"
    (site / "sitecustomize.py").write_text(blocker)
    environment |= {"PYTHONPATH": str(site), "MLFLOW_SCORING_SERVER_REQUEST_TIMEOUT": "600"}
    server = subprocess.Popen(
        [sys.executable, "-m", *command], env=environment, start_new_session=True
    )
    try:
        for _ in range(1500):
            assert server.poll() is None
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.2)
        yield lambda body: requests.post(f"http://127.0.0.1:{port}/invocations", json=body)
    finally:
        os.killpg(server.pid, signal.SIGKILL)
        server.wait()
