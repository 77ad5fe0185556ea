"""When a model is promoted, and how the servers and schedules run."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from factloom.settings.datasets import Task
from factloom.settings.section import Name, Section


class PromotionSettings(Section):
    mode: Literal["auto", "manual"] = "auto"
    """With `manual`, a challenger is compared and recorded but only promoted by hand."""
    margin: float = Field(default=0.0, ge=0, le=1)
    """The whole bootstrap interval of the gain in AUC or CoNLL F1 must lie above this."""
    confidence: float = Field(default=0.95, gt=0, lt=1)
    """The width of that two-sided interval."""
    samples: int = Field(default=1000, ge=100)
    """Bootstrap resamples of the held-out bags or articles."""
    register_names: bool = False
    """Store the entity names of a model's training rows with its version, for use elsewhere."""


class IngestSettings(Section):
    articles: str = Field(default="new_articles", min_length=1)
    """A folder of `.txt` files, or a file of articles."""
    store: str = Field(default="store.db", min_length=1)
    """A SQLite file, or a `postgresql://` URL. Keep a password out of git: set PGPASSWORD."""
    relations: str | None = None
    """A model. Default: the first champion in params.yaml, with `starter` for other relations."""
    events: str | None = None
    """A model. Default: the first champion for events, or else `starter`."""
    reread: bool = False
    """Also read again the stored articles that other models have read."""


class ScheduleSettings(Section):
    cron: str | None = None
    """When to run, such as `0 3 * * 1`. Give this or `every_seconds`."""
    every_seconds: float | None = Field(default=None, ge=1)
    """Run at this interval."""
    timezone: str = "UTC"
    """The zone in which `cron` is read."""
    task: Task | None = None
    """Retrain this task only."""
    model: Name | None = None
    """Retrain this model only."""
    overrides: dict[str, Any] = {}
    """Settings to change for the run, by their dotted keys in params.yaml."""
    pull: bool = False
    """Run `dvc pull` first."""
    push: bool = False
    """Run `dvc push` afterwards."""
    ingest: IngestSettings | None = None
    """Add articles to the store, in place of retraining. `{}` takes the defaults."""

    @model_validator(mode="after")
    def _one_flow(self) -> Self:
        if self.ingest and (self.task or self.model or self.overrides or self.pull or self.push):
            raise ValueError("`ingest` does not retrain. Give retraining a schedule of its own.")
        return self


class ServerSettings(Section):
    mlflow_port: int = Field(default=5000, ge=1, le=65535)
    """The loopback port of the MLflow server."""
    prefect_port: int = Field(default=4200, ge=1, le=65535)
    """The loopback port of the Prefect server."""


class FlowSettings(Section):
    schedules: dict[Name, ScheduleSettings] = {}
    """Schedules of retraining and of adding articles, by name."""
    retries: int = Field(default=3, ge=0)
    """How often a stage is tried again after a transient error, such as a failed download."""
    retry_seconds: float = Field(default=60, ge=0)
    """The wait before each of those tries."""
    notify: str | None = Field(default=None, pattern=r"^[a-z0-9-]+/[a-z0-9-]+$")
    """A Prefect notification block, as `TYPE/NAME`, told of failures and promotions."""
    work_pool: str | None = None
    """Run the flows on this Prefect work pool."""
    gpu_queue: str | None = None
    """Send training stages to this queue of the work pool."""
    dask: str | None = None
    """A Dask scheduler, such as `tcp://HOST:8786`, whose workers read the articles of `ingest`."""
