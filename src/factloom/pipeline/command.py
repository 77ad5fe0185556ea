"""`factloom run`: the runner, with its progress on the terminal."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from factloom.console import note, warn
from factloom.errors import InputError, RunError
from factloom.pipeline import graph
from factloom.pipeline.estimates import announce
from factloom.pipeline.progress import Progress
from factloom.pipeline.runner import Run
from factloom.project import Project
from factloom.settings.params import TASKS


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
    first = [stage for stage in run.stages if stage.name in ("library", "settings")]
    rest = [stage for stage in run.stages if stage not in first]

    def due(stages: list[graph.Stage]) -> list[graph.Stage]:
        if force or not stages:
            return stages
        stale = graph.stale(run.project, [stage.name for stage in stages])
        return graph.downstream(stages, [stage for stage in stages if stage.name in stale])

    with _progress(run.project) as progress:
        run.reproduce(due(first), progress, force=force)
        rest = due(rest)
        if working := run.working(rest):
            note("The stages' output goes to .factloom/logs/run.log")
        datasets = (d for task in TASKS for d in run.params.of(task).datasets.values())
        is_planned = not targets and (only_plan or any(dataset.optional for dataset in datasets))
        gates = [stage for stage in rest if is_planned and stage.kind == "validate"]
        early = graph.upstream(rest, gates)
        progress.expect(sorted(working, key=lambda s: (not run.is_unfetched(s), s not in early)))
        if not targets:
            fetched = _fetch_each(run, progress)
            rest = [stage for stage in rest if stage not in fetched]
            if is_planned:
                checks = [stage for stage in early if stage not in fetched]
                run.reproduce(checks, progress, force=force and not only_plan)
                progress.close()
                rest = due([stage for stage in rest if stage not in checks])
                announce(run, [stage for stage in run.working(rest) if not run.leaves_out(stage)])
        if not only_plan:
            run.reproduce(rest, progress, force=force)
            if not working:
                note("Everything is up to date.")


def _fetch_each(run: Run, progress: Progress) -> list[graph.Stage]:
    """Try every new dataset before any training, so that all that is missing is said at once."""
    new, errors = list(filter(run.is_unfetched, run.stages)), []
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
    return new
