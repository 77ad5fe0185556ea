"""`factloom run`: the runner, with a line on the terminal for each stage that runs."""

import re
import shutil
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from typing import TextIO

from factloom.console import note, warn
from factloom.errors import InputError, RunError
from factloom.pipeline import graph
from factloom.pipeline.graph import Stage
from factloom.pipeline.runner import Run
from factloom.project import Project

_STARTS = re.compile(r"Running stage '(.+)':")
_DVC_SAYS = re.compile(
    r"> |\t|ERROR: |(Stage )?'.+' didn't change|Verifying |Data and pipelines are up to date"
)
_BAR = re.compile(r"(.+?): (\S+)/(\S+) (.*?) ?\[[\d:]+<(.+)\]")  # as `console.progress` logs one
# The stages whose lines are all shown: licences, decisions, and what a user's own stage prints.
_SHOWN_IN_FULL = ("fetch", "register", "contest", None)
_SECONDS_BETWEEN_LINES = 20  # where a line cannot be drawn over


class Progress:
    """Call it with each line of DVC's output."""

    def __init__(self, log: TextIO) -> None:
        self._log, self._is_live = log, sys.stderr.isatty()
        self._expected: dict[str, tuple[str, Stage]] = {}
        self._title, self._shows_all, self._has_failed = "", False, False
        self._started = self._shown = 0.0

    def expect(self, stages: Sequence[Stage]) -> None:
        """The stages that may have work. One that turns out to have none leaves its number out."""
        total = str(len(stages))
        self._expected = {
            stage.name: (f"[{number:>{len(total)}}/{total}] {stage.name}", stage)
            for number, stage in enumerate(stages, start=1)
        }

    def __call__(self, line: str) -> None:
        print(line, file=self._log, flush=True)
        line = line.rpartition("\r")[2].replace("\x1b[A", "")
        if start := _STARTS.fullmatch(line):
            self._begin(start[1])
        elif line.startswith(("error: ", "Traceback ")):
            self._has_failed = True  # its message is raised, and shown once
        elif line.startswith(("warning: ", "Waiting ")):
            note(f"  {line}")
        elif self._has_failed or not line.strip() or _DVC_SAYS.match(line):
            return
        elif bar := _BAR.fullmatch(line):
            label, done, total, unit, left = bar.groups()
            count = done if total == "?" else f"{done}/{total}"
            self._show(f"{label}: {count} {unit}" + ("" if left == "?" else f", {left} left"))
        elif self._shows_all:
            note(f"  {line}")
        else:
            self._show(line)

    def close(self) -> None:
        """End the line of the stage that was working."""
        if self._title and self._is_live:
            minutes, seconds = divmod(round(time.monotonic() - self._started), 60)
            note(f"{self._title}  {minutes}:{seconds:02}")
        self._title, self._shows_all, self._has_failed = "", False, False

    def _begin(self, name: str) -> None:
        self.close()
        if name in self._expected:
            self._title, stage = self._expected[name]
            self._shows_all = stage.kind in _SHOWN_IN_FULL
            self._started = self._shown = time.monotonic()
            self._show("") if self._is_live else note(self._title)

    def _show(self, status: str) -> None:
        if self._title and self._is_live:
            text = f"{self._title}  {status}"[: shutil.get_terminal_size().columns - 1]
            print(f"\r\x1b[K{text}", end="", file=sys.stderr, flush=True)
        elif self._title and time.monotonic() - self._shown >= _SECONDS_BETWEEN_LINES:
            self._shown = time.monotonic()
            note(f"  {status}")


@contextmanager
def _progress(project: Project) -> Iterator[Progress]:
    path = project.state / "logs" / "run.log"
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.exists():
        path.replace(path.with_suffix(".previous.log"))
    with path.open("w", encoding="utf-8") as log, closing(Progress(log)) as progress:
        try:
            yield progress
        except RunError as error:
            raise RunError(f"{error}\nThe whole output is in {path}") from None


def run_all(run: Run, targets: list[str], *, force: bool, only_plan: bool) -> None:
    """Bring the targets and what they need up to date, or with no targets all of dvc.yaml."""
    named = graph.collect(run.project, targets or ["dvc.yaml"])
    chosen = [stage for stage in run.stages if stage.name in named]
    run.stages = chosen if force and targets else graph.upstream(run.stages, chosen)
    run.may_skip, run.retries = not targets, 0
    first = [stage for stage in run.stages if stage.name == "settings"]
    rest = [stage for stage in run.stages if stage not in first]

    def due(stages: list[Stage]) -> list[Stage]:
        if force or not stages:
            return stages
        stale = graph.stale(run.project, [stage.name for stage in stages])
        return graph.downstream(stages, [stage for stage in stages if stage.name in stale])

    with _progress(run.project) as progress:
        run.reproduce(first, progress)
        if not (rest := due(rest)):
            note("Everything is up to date.")
            return
        note("The stages' output goes to .factloom/logs/run.log")
        # A dataset that a model of the project labels has to wait for that model's training.
        later = graph.downstream(rest, [s for s in rest if s.kind in ("train", "teacher")])
        early = [stage for stage in rest if stage not in later]
        checks = graph.upstream(rest, [stage for stage in early if stage.kind == "validate"])
        new = [] if targets else list(filter(run.is_unfetched, early))
        waiting = [stage for stage in (checks if only_plan else rest) if stage not in new]
        progress.expect(new + waiting)
        _fetch_each(run, new, progress)
        run.reproduce(waiting, progress, force=force and not only_plan)
    if only_plan:
        _list_trainings(run, due([stage for stage in rest if stage not in checks]))


def _list_trainings(run: Run, due: list[Stage]) -> None:
    rows = []
    for stage in due:
        if stage.task and stage.key and stage.kind in ("train", "study"):
            section = run.params.of(stage.task)
            count = 1 if stage.kind == "train" else section.studies.trainings(stage.key)
            if count and not run.leaves_out(stage):
                rows.append((stage.name, section.models[stage.key].dataset, count))
    note(f"Planned trainings: {sum(count for *_, count in rows)}.")
    for name, dataset, count in rows:
        note(f"  {name:<40} {dataset:<14} {count}")


def _fetch_each(run: Run, new: list[Stage], progress: Progress) -> None:
    """Try every new dataset before any training, so that all that is missing is said at once."""
    errors = []
    for stage in new:
        try:
            run.bring_up_to_date(stage, progress)
        except (InputError, RunError) as error:
            errors.append(error)
    progress.close()
    if errors:
        is_input = any(isinstance(error, InputError) for error in errors)
        raise (InputError if is_input else RunError)("\n".join(map(str, errors)))
    if run.absent:
        warn(f"going on without {', '.join(str(stage.key) for stage in run.absent)}.")
