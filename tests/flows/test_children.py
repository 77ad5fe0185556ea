import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from factloom.pipeline.dvc import exclusive_run
from factloom.pipeline.orchestration import run_remote_stage
from factloom.pipeline.servers.children import supervised
from factloom.project import Project
from tests.flows.harness import eventually, is_alive, toy_project

# As torchrun does, it starts a worker in a session of its own.
LAUNCHER = """
import subprocess, sys
worker = subprocess.Popen(["sleep", "600"], start_new_session=True)
print(worker.pid, flush=True)
sys.exit(3) if sys.argv[1:] else worker.wait()
"""
CALLER = """
import signal, sys
from factloom.pipeline.servers.children import supervised
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts ignoring it
with supervised([sys.executable, "-c", sys.argv[1]]) as process:
    process.wait()
"""


@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGINT])
def test_descendants_end_with_the_caller(blow):
    command = [sys.executable, "-c", CALLER, LAUNCHER]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as caller:
        worker = psutil.Process(int(caller.stdout.readline()))
        caller.send_signal(blow)
        eventually(lambda: not is_alive(worker), patience=60)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux hands orphans to the guard")
def test_a_command_that_ends_gives_its_status_and_leaves_no_orphan():
    with supervised([sys.executable, "-c", LAUNCHER, "leave"], stdout=subprocess.PIPE) as process:
        worker = int(process.stdout.readline())
        assert process.wait() == 3
    assert not psutil.pid_exists(worker)


def test_a_lent_stage_runs_only_in_the_turn_that_asked_for_it(tmp_path, monkeypatch):
    root = toy_project(tmp_path / "p", {"long": {"cmd": "echo $$ > p; mv p pid; exec sleep 600"}})
    monkeypatch.chdir(root)
    with ThreadPoolExecutor() as pool:
        with exclusive_run(Project(root)) as ticket:
            assert not run_remote_stage("long", "another", print)
            assert not (root / "pid").exists()
            lent = pool.submit(run_remote_stage, "long", ticket, print)
            eventually((root / "pid").exists, patience=60)
            stage = psutil.Process(int((root / "pid").read_text()))
        with exclusive_run(Project(root)):
            assert not is_alive(stage)
        assert lent.result() is False
