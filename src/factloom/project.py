"""Where everything lies in a project folder. dvc.yaml names the same paths."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

from factloom.errors import InputError
from factloom.files import read_json

MIRROR_VARIABLE = "FACTLOOM_DATA_MIRROR"
# The format of dvc.yaml, stages/ and flows/. A project states its own in stages/settings.py.
PROJECT_FORMAT = 5


def user_cache() -> Path:
    """Downloads that every project shares."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "factloom"


class Prepared(NamedTuple):
    """Where an event dataset's annotations and translations are kept."""

    annotations: Path | None = None
    memory: Path | None = None


@dataclass(frozen=True)
class Project:
    root: Path

    @classmethod
    def around_here(cls) -> Self | None:
        here = Path.cwd()
        for folder in (here, *here.parents):
            if (folder / "dvc.yaml").is_file() and (folder / "stages" / "register.py").is_file():
                return cls(folder)
        return None

    @classmethod
    def find(cls) -> Self:
        if project := cls.around_here():
            return project
        raise InputError(
            f"{Path.cwd()} is not in a factloom project. Go to one, or run `factloom init DIR`."
        )

    def format(self) -> int:
        script = self.root / "stages" / "settings.py"
        source = script.read_bytes() if script.exists() else b""
        stated = re.search(rb"^PROJECT_FORMAT = (\d+)", source, re.MULTILINE)
        return int(stated[1]) if stated else 1

    def check_format(self) -> None:
        if (found := self.format()) != PROJECT_FORMAT:
            advice = "Run `factloom upgrade`." if found < PROJECT_FORMAT else "Upgrade factloom."
            raise InputError(
                f"this project has format {found}, and this factloom runs format "
                f"{PROJECT_FORMAT}. {advice}"
            )

    @property
    def params(self) -> Path:
        return self.root / "params.yaml"

    @property
    def state(self) -> Path:
        """What belongs to this copy of the project, and is in neither git nor DVC."""
        return self.root / ".factloom"

    @property
    def inputs(self) -> Path:
        """A file for each stage, with digests of its code, packages and outside files."""
        return self.state / "inputs"

    @property
    def run_lock(self) -> Path:
        return self.state / "run.lock"

    @property
    def overrides(self) -> Path:
        """Where a run leaves its overrides for its stages, which may run on other machines."""
        return self.state / "run-overrides.json"

    def overridden(self) -> dict[str, Any]:
        """The overrides of the run in progress. Those that a killed run left do not count."""
        from factloom.locks import is_held

        in_force = self.overrides.exists() and is_held(self.run_lock)
        return read_json(self.overrides) if in_force else {}

    def raw(self, task: str, dataset: str) -> Path:
        return self.root / "outputs" / "raw" / task / dataset

    def labelled(self, dataset: str) -> Path:
        return self.root / "outputs" / "labelled" / dataset

    def translated(self, dataset: str) -> Path:
        return self.root / "outputs" / "translated" / dataset

    def memory(self, dataset: str) -> Path:
        return self.root / "outputs" / "memory" / dataset / "translations.jsonl"

    def llm_memory(self, dataset: str) -> Path:
        """The suffix keeps it apart from the memory of an event dataset with the same name."""
        return self.root / "outputs" / "memory" / f"{dataset}.llm" / "answers.jsonl"

    def annotations(self, dataset: str) -> Path:
        return self.root / "outputs" / "annotations" / dataset

    def prepared(self, dataset: str) -> Prepared:
        return Prepared(self.annotations(dataset), self.memory(dataset))

    def findings(self, task: str, dataset: str) -> Path:
        """A folder for each of the dataset's models, with a JSON file for each study."""
        return self.root / "outputs" / "findings" / task / dataset

    def significance(self, task: str, dataset: str) -> Path:
        return self.root / "outputs" / "significance" / task / f"{dataset}.json"

    def report(self, task: str) -> Path:
        return self.root / "outputs" / "reports" / f"{task}.html"

    def corpus(self, task: str, dataset: str) -> Path:
        return self.root / "outputs" / "corpus" / task / dataset

    def verdict(self, task: str, dataset: str) -> Path:
        return self.root / "outputs" / "verdicts" / task / f"{dataset}.json"

    def data_docs(self, task: str, dataset: str) -> Path:
        return self.root / "outputs" / "data_docs" / task / dataset

    def tokens(self, model: str) -> Path:
        return self.root / "outputs" / "tokens" / model

    def pairs(self, dataset: str) -> Path:
        """An event dataset's token ids, in a folder for each of its models."""
        return self.root / "outputs" / "pairs" / dataset

    def model(self, model: str) -> Path:
        return self.root / "outputs" / "models" / model

    def parent(self, model: str) -> Path:
        """A folder with the card of the project's model that this one starts from, if any."""
        return self.state / "parents" / model

    def teacher(self, dataset: str) -> Path:
        """A folder with the card of the project's model that labels this dataset, if any."""
        return self.state / "teachers" / dataset

    def predictions(self, model: str) -> Path:
        return self.root / "outputs" / "predictions" / model

    def metrics(self, model: str) -> Path:
        return self.root / "results" / model / "metrics.json"

    def pr_curve(self, model: str) -> Path:
        return self.root / "results" / model / "pr_curve.json"

    def receipt(self, model: str) -> Path:
        """What the model's last registration did."""
        return self.state / "receipts" / f"{model}.json"

    def standing(self, task: str, model: str) -> Path:
        """A copy of that receipt without its run, in the one folder that the report depends on."""
        return self.state / "receipts" / task / "models" / f"{model}.json"

    def contest_receipt(self, task: str, contest: str) -> Path:
        """What the last registration of a contest's winner did."""
        return self.state / "receipts" / task / "contests" / f"{contest}.json"

    def report_receipt(self, task: str) -> Path:
        return self.state / "receipts" / "reports" / f"{task}.json"
