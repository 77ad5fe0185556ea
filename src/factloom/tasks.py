"""What the stages that both tasks share ask of one. Each task's task.py provides it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Protocol, TypeVar

if TYPE_CHECKING:
    from pathlib import Path

    from factloom.events.predictor import EventPredictor
    from factloom.job import Job
    from factloom.learning.results import Results
    from factloom.learning.runtime import Runtime
    from factloom.relations.predictor import RelationPredictor
    from factloom.settings.events import EventSettings
    from factloom.settings.relations import CommonSettings

S = TypeVar("S", bound="CommonSettings | EventSettings")


class Task(Protocol[S]):
    METRIC: str  # the score that chooses between models

    def outside_files(self, model: S) -> list[str]:
        """The settings' values that may name a file or folder which training reads."""

    def prepared_files(self, job: Job[S]) -> list[Path]:
        """What other stages wrote and training reads, besides the tables."""

    def train(self, job: Job[S], settings: S, prepared: Path, out: Path) -> None: ...

    def prediction_settings(self, model: S) -> set[str]:
        """The settings that a saved model carries, and that have no say in its weights."""

    def evaluate(self, job: Job[S], model: Path, predictions: Path) -> Results: ...

    def cross_validate(
        self, job: Job[S], tables: list[Path], settings: S, cache: Path
    ) -> dict[str, Any]: ...

    def robustness(self, job: Job[S]) -> dict[str, Any]: ...

    def analyse(self, job: Job[S]) -> dict[str, Any]: ...

    def compare(self, job: Job[S], findings: dict[str, Any], split: str) -> dict[str, Any]:
        """Test each model of a dataset against its first."""

    def load(
        self, folder: Path, runtime: Runtime, **overrides: Any
    ) -> RelationPredictor | EventPredictor: ...

    def bundle(self, folder: Path) -> None:
        """Copy into a model's folder whatever else it needs to predict."""


def task_of(name: str) -> Task[Any]:
    from factloom.events import task as events
    from factloom.relations import task as relations

    of_relations: Task[CommonSettings] = relations
    of_events: Task[EventSettings] = events
    tasks: dict[str, Task[Any]] = {"relations": of_relations, "events": of_events}
    return tasks[name]
