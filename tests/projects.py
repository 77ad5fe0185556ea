"""Miniature projects, and quick ways to run factloom and DVC on them."""

import contextlib
import csv
import io
import json
import os
import runpy
import shlex
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple
from unittest import mock

from ruamel.yaml import YAML

from factloom.cli import main
from factloom.environment import for_children
from factloom.errors import InputError
from factloom.files import write_json_lines
from factloom.scaffold import create_project
from factloom.settings.params import overridden, read_values
from tests.encoders import sample_rows

# The words of the validation rows are the training rows' own, so a miniature model can learn them.
CUES = {"born_in": "was born in", "works_for": "works for", "founded": "founded", "NA": "saw"}


def relation_rows(count, start=0, relations=tuple(CUES)):
    rows = []
    for n in range(start, start + count):
        relation = relations[n % len(relations)]
        head, tail = f"a{n:04}", f"b{n:04}"
        text = f"{head} {CUES[relation]} {tail} ."
        rows.append(
            {
                "text": text,
                "h": {"id": head, "name": head, "pos": [0, len(head)]},
                "t": {"id": tail, "name": tail, "pos": [len(text) - len(tail) - 2, len(text) - 2]},
                "relation": relation,
            }
        )
    return rows


def directed_rows(count, start=0):
    """Each sentence also comes with its ends swapped, as NA, so its words alone tell nothing."""
    rows = relation_rows(count, start)
    return rows + [row | {"h": row["t"], "t": row["h"], "relation": "NA"} for row in rows]


def make(root, encoder):
    """`pare` is barely trained, so that GOOD_TRAINING or more data gives a better one."""
    create_project(root, "sample")
    for split, count, start in (("train", 48, 0), ("val", 40, 1000), ("test", 12, 2000)):
        write_json_lines(root / f"data/facts/{split}.jsonl", relation_rows(count, start))
        write_json_lines(root / f"data/news/{split}.jsonl", sample_rows("sample_events", split)[:9])
    files = {split: f"{split}.jsonl" for split in ("train", "val", "test")}
    train = {"epochs": 1, "batch_size": 8, "learning_rate": 1e-6, "head_learning_rate": 1e-6}
    params = {
        task: {
            "datasets": {dataset: {"folder": f"data/{dataset}", **files}},
            "models": {name: {"dataset": dataset, "encoder": encoder, "train": dict(train)}},
        }
        for task, dataset, name in (("relations", "facts", "pare"), ("events", "news", "esci"))
    }
    params["relations"]["models"]["pare"]["summary"] = "attention"  # whose head is not fitted first
    params["events"]["models"]["esci"]["architecture"] = "esci"
    YAML().dump(params | {"promotion": {"samples": 200}}, root / "params.yaml")
    return root


GOOD_TRAINING = {
    "relations.models.pare.train.epochs": 15,
    "relations.models.pare.train.learning_rate": 3e-3,
    "relations.models.pare.train.head_learning_rate": 1e-2,
}


def set_params(root, overrides):
    YAML().dump(overridden(read_values(root / "params.yaml"), overrides), root / "params.yaml")


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)


def cli(*arguments):
    """Run a factloom command in this process."""
    out, err, status = io.StringIO(), io.StringIO(), 0
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        try:
            main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
    return Outcome(status, out.getvalue(), err.getvalue())


def process(*arguments, cwd=None, **environment):
    """Run `python -m ...` in a new process."""
    command = [sys.executable, "-m", *map(str, arguments)]
    done = subprocess.run(
        command, cwd=cwd, env=for_children() | environment, capture_output=True, text=True
    )
    return Outcome(done.returncode, done.stdout, done.stderr)


class Repro(NamedTuple):
    ran: list
    status: int  # of the stage that failed, or 0
    err: str


@contextlib.contextmanager
def _editing_as_json(path, fs=None):
    """DVC reads and writes all of dvc.lock after each stage. JSON is YAML, and far quicker."""
    text = Path(path).read_text() if Path(path).exists() else "{}"
    yield (lock := json.loads(text) if text.endswith("}") else read_values(Path(path)))
    Path(path).write_text(json.dumps(lock, indent=1))


def repro(root, *targets, check=True, experiment=None, **options):
    """The real `dvc repro`, with each stage run in this process to spare its imports.

    With `experiment`, a list of assignments, it is `dvc exp run -S`.
    """
    from dvc.exceptions import ReproductionError
    from dvc.repo import Repo
    from dvc.stage.exceptions import StageCmdFailedError

    ran, statuses, err = [], [], io.StringIO()

    def run_here(executable, command, env, **_):
        ran.append(env["DVC_STAGE"])
        if not command.startswith("python -m "):
            subprocess.run(command, shell=True, check=True)
            return
        _, _, module, *arguments = shlex.split(command)
        script = str(Path(*module.split(".")).with_suffix(".py"))
        try:
            with (
                mock.patch.object(sys, "argv", [script, *arguments]),
                mock.patch.dict(os.environ, env),
            ):
                runpy.run_path(script, run_name="__main__")
        except SystemExit as stop:
            statuses.append(stop.code)
            raise StageCmdFailedError(command, stop.code) from None

    with (
        contextlib.chdir(root),
        mock.patch("dvc.stage.run._run", run_here),
        # Or every version, in every copy of a project, would hold the starter's weights.
        mock.patch("factloom.registry.registration.needs_starter", return_value=False),
        mock.patch("dvc.dvcfile.modify_yaml", _editing_as_json),
        contextlib.redirect_stderr(err),
        Repo() as repo,
    ):
        try:
            if experiment:
                repo.experiments.run(params=experiment)
            else:
                repo.reproduce(list(targets) or None, **options)
        except ReproductionError:
            if check or not statuses:
                print(err.getvalue())
                raise
    return Repro(ran, max(statuses, default=0), err.getvalue())


def dvc_in_this_process(monkeypatch):
    """Have the runner's `dvc repro` be that of `repro`."""

    def call(project, arguments, log, **_):
        targets = arguments[arguments.index("--") + 1 :]
        flags = {"single_item": True, "force": "--force" in arguments}
        done = repro(project.root, *targets, check=False, **flags)
        for name in done.ran:
            log(f"Running stage '{name}':")
        if done.status:
            raise InputError(done.err.partition("error: ")[2].strip())

    monkeypatch.setattr("factloom.pipeline.dvc.call", call)


def promote_by_hand(root, *names):
    """Make champions of miniature models that are too weak for the pipeline to promote."""
    with contextlib.chdir(root):
        for name in names:
            if "champion" not in aliases(name)[max(aliases(name))]:
                assert (done := cli("models", "promote", name)).status == 0, done.err


def aliases(name="pare"):
    """The aliases of each version, in the registry of the working directory."""
    versions = cli("models", "list", "--json").json["models"]
    return {row["version"]: row["aliases"] for row in versions if row["name"] == name}


def settings(**values):
    """`--set` options. A double underscore in a key stands for a dot."""
    pairs = (f"{key.replace('__', '.')}={json.dumps(value)}" for key, value in values.items())
    return [part for pair in pairs for part in ("--set", pair)]


def read_lines(path):
    return [json.loads(line) for line in Path(path).read_text(encoding="utf-8").splitlines()]


def answer(sheet, column, judge):
    """Fill in a review sheet and save it as a spreadsheet might: semicolons, and a title."""
    with sheet.open(encoding="utf-8-sig", newline="") as stream:
        rows = [row | {column: judge(row)} for row in csv.DictReader(stream)]
    with sheet.open("w", encoding="utf-8-sig", newline="") as stream:
        stream.write("My review\r\n\r\n")
        writer = csv.DictWriter(stream, rows[0], delimiter=";")
        writer.writeheader()
        writer.writerows(rows)
    return rows
