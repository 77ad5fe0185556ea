"""Events as a `factloom.tasks.Task`. Each function imports only what its stage needs."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from factloom.job import Job
from factloom.settings.events import EventSettings
from factloom.settings.section import parse

if TYPE_CHECKING:
    from factloom.events.predictor import EventPredictor
    from factloom.learning.results import Results
    from factloom.learning.runtime import Runtime

EventJob = Job[EventSettings]

METRIC = "conll_f1"


def outside_files(model: EventSettings) -> list[str]:
    taggers = [model.taggers] if model.needs_tagger and model.taggers else []
    vectors = [model.word_vectors] if model.similarities == "extended" else []
    return [model.encoder, *taggers, *vectors]


def prepared_files(job: EventJob) -> list[Path]:
    translated = [job.project.translated(job.dataset_name)] if job.model.translate else []
    tagged = [job.project.annotations(job.dataset_name)] if job.model.needs_tagger else []
    return translated + tagged


def translated_corpus(job: EventJob) -> Path | None:
    """The model's own translation of the corpus, if it reads one."""
    from factloom.events.preparation import engine_folder

    own = job.model.translate
    return engine_folder(job.project.translated(job.dataset_name), own) if own else None


def train(job: EventJob, settings: EventSettings, prepared: Path, out: Path) -> None:
    from factloom.events import training
    from factloom.events.pairs import Pairs
    from factloom.learning.vocabulary import Vocabulary

    pairs, held_out = Pairs.load(prepared / "train"), Pairs.load(prepared / "val")
    training.train(pairs, held_out, Vocabulary.load(prepared), settings, out, job.prepared)


def prediction_settings(model: EventSettings) -> set[str]:
    """None: the clustering and its threshold score each epoch, and so choose the one to keep."""
    return set()


def evaluate(job: EventJob, model: Path, predictions: Path) -> Results:
    from factloom.events import evaluation

    return evaluation.evaluate(model, job.corpus, job.model.train, predictions, job.prepared)


def cross_validate(
    job: EventJob, tables: list[Path], settings: EventSettings, cache: Path
) -> dict[str, Any]:
    from factloom.events.studies import cross_validation

    folds = job.section.studies.folds
    return cross_validation.cross_validate(tables, settings, folds, cache, job.prepared)


def _studied(job: EventJob) -> tuple[EventPredictor, Path, Any, Any]:
    from factloom.datasets.tables import labelled_split
    from factloom.events.predictions import read_clusters
    from factloom.learning.runtime import runtime_for

    model = load(job.project.model(job.name), runtime_for(job.model.train), prepared=job.prepared)
    predicted = read_clusters(job.predictions(labelled_split(job.corpus)))
    return model, job.corpus, predicted, job.section.studies


def robustness(job: EventJob) -> dict[str, Any]:
    from factloom.events.studies import robustness as study

    translations = job.project.translated(job.dataset_name).glob("*/")
    return study.robustness(
        *_studied(job), translated_corpus(job) or min(translations, default=None)
    )


def analyse(job: EventJob) -> dict[str, Any]:
    from factloom.events.studies import analysis

    return analysis.analyse(*_studied(job))


def compare(job: EventJob, findings: dict[str, Any], split: str) -> dict[str, Any]:
    """Each model is also tested against the trivial rules."""
    from factloom.datasets.tables import load_articles
    from factloom.events import comparison
    from factloom.events.predictions import by_id, read_clusters
    from factloom.events.studies.sampling import pooled
    from factloom.learning.significance import correct

    corpus = job.project.corpus(job.task, job.name)
    folded = {name: found["cv"] for name, found in findings.items() if found["cv"]}
    held_out = list(load_articles(corpus / f"{split}.parquet"))
    splits: list[str] = next((cv["splits"] for cv in folded.values()), [])
    out_of_fold = pooled([corpus / f"{each}.parquet" for each in splits]) if splits else []

    def system(names: list[str]) -> tuple[str, list[Any], list[Any]]:
        """The folds' predictions where all these models have them, since they cover more data."""
        if folded.keys() >= set(names):
            each = [by_id(folded[name]["predictions"]) for name in names]
            return "folds", [a for a in out_of_fold if str(a.id) in each[0]], each
        paths = (job.project.predictions(name) / f"{split}.jsonl" for name in names)
        return split, held_out, [read_clusters(path) for path in paths]

    first, *others = findings
    tests, trivial = [], []
    for name in others:
        data, gold, pair = system([first, name])
        tests.append({"model": name, "data": data, **comparison.compare(gold, *pair)})
    for name in findings:
        data, gold, (predicted,) = system([name])
        against_rules = comparison.against_trivial(gold, predicted)
        trivial += [{"model": name, "data": data, **test} for test in against_rules]
    correct(tests)
    correct(trivial)
    return {"against_reference": tests, "against_trivial": trivial}


def load(folder: Path, runtime: Runtime, **overrides: Any) -> EventPredictor:
    from factloom.events.predictor import EventPredictor

    return EventPredictor.load(folder, runtime, **overrides)


def bundle(folder: Path) -> None:
    from factloom.events.tools import Tools
    from factloom.learning import saved

    card = saved.read_card(folder)
    settings = parse(EventSettings, card["settings"], "settings")
    Tools.of_model(folder, card, settings, None).bundle(folder, card["languages"])
