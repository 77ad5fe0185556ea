"""Chromium, and PostgreSQL and SeaweedFS on loopback, from the programs on PATH."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.flows.harness import free_ports
from tests.servers.running import answers, listening_hosts, server


def program(name):
    path = shutil.which(name)
    assert path, f"{name} is not on PATH. `make test-servers` installs it."
    return path


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        # Not page.route, under which Playwright cancels a server's challenge to sign in.
        offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        yield playwright.chromium.launch(executable_path=program("chromium"), args=[offline])


@pytest.fixture
def postgres(tmp_path):
    with running_postgres(tmp_path) as url:
        yield url


@contextmanager
def running_postgres(tmp_path):
    """The URL of an empty database."""
    (port,) = free_ports(1)
    with tempfile.TemporaryDirectory() as folder:  # pytest's own is closed to other users
        as_user = []
        if os.geteuid() == 0:  # which PostgreSQL refuses
            os.chown(folder, 65534, 65534)
            as_user = [program("setpriv"), "--reuid=65534", "--regid=65534", "--clear-groups"]
        create = [program("initdb"), "-D", folder, "-U", "mlflow", "-A", "trust", "-E", "UTF8"]
        subprocess.run([*as_user, *create, "--no-sync"], check=True, cwd=folder)
        place = ["-h", "127.0.0.1", "-p", str(port)]
        with server(
            [*as_user, program("postgres"), "-D", folder, *place, "-k", ""],
            tmp_path / "postgres.log",
            lambda: subprocess.run([program("pg_isready"), "-q", *place]).returncode == 0,
            cwd=folder,
        ) as process:
            assert listening_hosts(process) == {"127.0.0.1"}
            yield f"postgresql+psycopg2://mlflow@127.0.0.1:{port}/postgres"


@pytest.fixture
def s3(tmp_path, monkeypatch):
    """A boto3 client of an empty server, at which the environment points too."""
    import boto3

    parts = ("master", "volume", "filer", "s3")
    flags = [f"-{part}.port{kind}" for part in parts for kind in ("", ".grpc")]
    ports = dict(zip(flags, free_ports(len(flags)), strict=True))
    endpoint = f"http://127.0.0.1:{ports['-s3.port']}"
    for name in [name for name in os.environ if name.startswith(("AWS_", "MLFLOW_S3_"))]:
        monkeypatch.delenv(name)
    for name, value in {
        "AWS_ACCESS_KEY_ID": "dummy",
        "AWS_SECRET_ACCESS_KEY": "dummy-secret",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_ENDPOINT_URL": endpoint,
    }.items():
        monkeypatch.setenv(name, value)
    with tempfile.TemporaryDirectory() as folder:  # short enough for the paths of sockets
        command = [
            *(program("weed"), "server", "-s3", f"-dir={folder}", "-master.telemetry=false"),
            *("-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-s3.port.iceberg=0"),
            *("-master.volumeSizeLimitMB=64", "-volume.max=50", "-volume.preStopSeconds=0"),
            *(f"-{part}.localSocket={Path(folder, part)}.sock" for part in ("filer", "s3")),
            *(f"{flag}={port}" for flag, port in ports.items()),
        ]
        with server(command, tmp_path / "s3.log", lambda: answers(endpoint), cwd=folder) as process:
            assert listening_hosts(process) == {"127.0.0.1"}
            yield boto3.client("s3", endpoint_url=endpoint)
