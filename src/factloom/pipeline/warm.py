"""Sparing each stage of a run the import of torch, MLflow or Great Expectations.

`python -m factloom.pipeline.warm COMMAND...` runs DVC with a stand-in `python` first on PATH. That
hands a stage back to this process, which imports the stage's libraries once and forks to run it.
The stand-in runs this file by its path, so it imports nothing but the standard library.
"""

import gc
import json
import os
import runpy
import shlex
import socket
import subprocess
import sys
import tempfile
from contextlib import suppress
from importlib import import_module
from pathlib import Path

_TORCH = ("torch", "transformers.modeling_utils", "transformers.models.auto.tokenization_auto")
_MLFLOW = ("mlflow.pyfunc", "mlflow.store.tracking.sqlalchemy_store")
_LIBRARIES = {
    "fetch": (),
    "validate": ("great_expectations",),
    **dict.fromkeys(("passages", "pairs", "train", "evaluate", "study"), _TORCH),
    **dict.fromkeys(("register", "contest", "report"), _MLFLOW),
}
_SET_ON_THE_WAY = ("DVC_", "PATH", "PWD", "OLDPWD", "SHLVL", "_")  # by DVC and the shell
_STAND_IN = """#!/bin/sh
case "$1 $2" in "-m stages."*) exec {python} -I -S {this} --ask {address} "$@";; esac
exec {python} "$@"
"""


def _ask(address: str, arguments: list[str]) -> int:
    with suppress(OSError), socket.socket(socket.AF_UNIX) as line:
        line.connect(address)
        socket.send_fds(line, [b"."], [0, 1, 2])
        line.sendall(json.dumps([arguments[1:], str(Path.cwd()), dict(os.environ)]).encode())
        line.shutdown(socket.SHUT_WR)
        if (answer := line.recv(16)) != b"no":
            return int(answer or 1)
    return os.execv(sys.executable, [sys.executable, *arguments])


def _serve(command: list[str]) -> int:
    from factloom.environment import prepare_process

    prepare_process()
    own = dict(os.environ)
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as listener:
        words = {"python": sys.executable, "this": __file__, "address": f"{folder}/s"}
        with suppress(OSError):  # such as too long a path; each stage then starts by itself
            listener.bind(words["address"])
            listener.listen()
            script = Path(folder, "python")
            script.write_text(_STAND_IN.format(**{k: shlex.quote(v) for k, v in words.items()}))
            script.chmod(0o700)
        listener.settimeout(0.2)
        dvc = subprocess.Popen(command, env=own | {"PATH": f"{folder}{os.pathsep}{own['PATH']}"})
        while Path(folder, "python").exists() and dvc.poll() is None:
            with suppress(TimeoutError), listener.accept()[0] as line:
                line.sendall(_answer(line, own).encode())
        return dvc.wait()


def _answer(line: socket.socket, own: dict[str, str]) -> str:
    from multiprocessing import get_context

    streams = socket.recv_fds(line, 1, 3)[1]
    try:
        with line.makefile("rb") as request:
            arguments, folder, variables = json.load(request)
        changed = dict(variables.items() - own.items())
        libraries = _LIBRARIES.get(arguments[0].removeprefix("stages."))
        # A variable that the user sets for one stage may be one that a library reads on import.
        is_alike = all(name.startswith(_SET_ON_THE_WAY) for name in changed)
        if libraries is None or not is_alike or Path(folder) != Path.cwd():
            return "no"
        for name in libraries:
            import_module(name)
        gc.freeze()  # or each fork would walk, and so copy, all that is loaded
        given = arguments, changed | {"PATH": own["PATH"]}, streams
        child = get_context("fork").Process(target=_run, args=given)
        child.start()
        child.join()
        return str(child.exitcode)
    finally:
        for stream in streams:
            os.close(stream)


def _run(arguments: list[str], variables: dict[str, str], streams: list[int]) -> None:
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
    os.environ.update(variables)
    sys.argv = arguments
    runpy.run_module(arguments[0], run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    sys.exit(_ask(sys.argv[2], sys.argv[3:]) if sys.argv[1] == "--ask" else _serve(sys.argv[1:]))
