import pytest

from factloom.events.studies import cross_validation
from factloom.files import write_json
from factloom.job import Job
from factloom.project import Project
from factloom.settings.params import Params
from stages import study

MODEL = {"dataset": "news", "encoder": "any", "translate": {"backend": "local"}}
EVENTS = {
    "datasets": {"news": {"catalog": "meantime", "folder": "data"}},
    "models": {"english": MODEL},
}
INPUTS = (
    "outputs/translated/news/local/train.parquet",
    ".factloom/inputs/events-study@english.json",
)


@pytest.mark.parametrize("changed", INPUTS)
def test_folds_are_kept_until_one_of_their_files_changes(changed, tmp_path, monkeypatch):
    params = Params.model_validate({"events": EVENTS, "promotion": {"mode": "auto", "margin": 0.0}})
    job = Job(Project(tmp_path), params, "events", "english")
    tables = (job.corpus / f"{split}.parquet" for split in ("train", "val"))
    for path in (*tables, *(tmp_path / name for name in INPUTS)):
        path.parent.mkdir(parents=True, exist_ok=True)
        write_json(path, {"files": "as they were"})
    found_kept = []

    def run(tables, settings, folds, cache, prepared):
        found_kept.append(cache.exists())
        cache.mkdir(parents=True, exist_ok=True)
        return {}

    monkeypatch.setattr(cross_validation, "cross_validate", run)
    study.cross_validate(job)
    study.cross_validate(job)
    write_json(tmp_path / changed, {"files": "corrected"})
    study.cross_validate(job)
    assert found_kept == [False, True, False]
