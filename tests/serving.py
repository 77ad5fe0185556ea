import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

import requests

from factloom.environment import for_children
from factloom.project import Project
from factloom.registry.connection import embedded_uri


@contextmanager
def serving(project, uri):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = ["mlflow", "models", "serve", "-m", uri, "--env-manager", "local", "-p", str(port)]
    environment = for_children() | {"MLFLOW_TRACKING_URI": embedded_uri(Project(project))}
    server = subprocess.Popen(
        [sys.executable, "-m", *command], env=environment, start_new_session=True
    )
    try:
        for _ in range(600):
            assert server.poll() is None
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.2)
        yield lambda body: requests.post(f"http://127.0.0.1:{port}/invocations", json=body)
    finally:
        os.killpg(server.pid, signal.SIGKILL)
        server.wait()
