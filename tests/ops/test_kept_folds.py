import pytest

from factloom.events.studies import cross_validation
from factloom.job import Job
from factloom.pipeline import studies
from factloom.project import Project
from factloom.settings.params import Params

MODEL = {"dataset": "news", "encoder": "any", "translate": {"backend": "local"}}
TOOLS = {"similarities": "extended", "taggers": "taggers", "word_vectors": "vectors.txt"}
EVENTS = {
    "datasets": {"news": {"catalog": "meantime", "folder": "data"}},
    "models": {"english": MODEL | TOOLS},
}
INPUTS = ("outputs/translated/news/local/train.parquet", "taggers/en/pos/a.pt", "vectors.txt")


@pytest.mark.parametrize("changed", INPUTS)
def test_folds_are_kept_until_one_of_their_files_changes(changed, tmp_path, monkeypatch):
    params = Params.model_validate({"events": EVENTS, "promotion": {"mode": "auto", "margin": 0.0}})
    job = Job(Project(tmp_path), params, "events", "english")
    tables = (job.corpus / f"{split}.parquet" for split in ("train", "val"))
    for path in (*tables, *(tmp_path / name for name in INPUTS)):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("as it was")
    found_kept = []

    def run(tables, settings, folds, cache, prepared):
        found_kept.append(cache.exists())
        cache.mkdir(parents=True, exist_ok=True)
        return {}

    monkeypatch.setattr(cross_validation, "cross_validate", run)
    studies.cross_validate(job)
    studies.cross_validate(job)
    (tmp_path / changed).write_text("corrected")
    studies.cross_validate(job)
    assert found_kept == [False, True, False]
