from factloom.events.studies import cross_validation
from factloom.job import Job
from factloom.pipeline import studies
from factloom.project import Project
from factloom.settings.params import Params

EVENTS = {
    "datasets": {"news": {"catalog": "meantime", "folder": "data"}},
    "models": {"english": {"dataset": "news", "encoder": "any", "translate": {"backend": "local"}}},
}


def test_folds_are_kept_until_a_translation_is_corrected(tmp_path, monkeypatch):
    params = Params.model_validate({"events": EVENTS, "promotion": {"mode": "auto", "margin": 0.0}})
    job = Job(Project(tmp_path), params, "events", "english")
    translation = job.project.translated("news") / "local" / "train.parquet"
    stamp = job.project.state / "code/events/cv"
    for path in (*studies.folded_tables(job, job.corpus), stamp, translation):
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
    translation.write_text("corrected")
    studies.cross_validate(job)
    assert found_kept == [False, True, False]
