"""Events as a `factloom.tasks.Task`. Each function imports only what its stage needs."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from factloom.files import replacing_folder
from factloom.job import Job
from factloom.settings.events import EventSettings
from factloom.settings.section import parse

if TYPE_CHECKING:
    from factloom.events.predictor import EventPredictor
    from factloom.learning.results import Results
    from factloom.learning.runtime import Runtime

EventJob = Job[EventSettings]

METRIC = "conll_f1"


def dataset_steps(job: EventJob) -> dict[str, Any]:
    models = job.models.values()
    tagged = {f"{m.taggers} {_engine(m)}" for m in models if m.needs_tagger}
    return {"translate": sorted(set(map(_engine, models)) - {""}), "annotate": sorted(tagged)}


def dataset_files(job: EventJob) -> list[str]:
    return sorted({m.taggers for m in job.models.values() if m.needs_tagger and m.taggers})


def prepare_dataset(job: EventJob, step: str) -> None:
    project, memory = job.project, job.project.memory(job.name)
    folder = project.translated if step == "translate" else project.annotations
    with replacing_folder(folder(job.name)) as out:
        memory.parent.mkdir(parents=True, exist_ok=True)
        for kept in (out, memory.parent):
            (kept / ".keep").write_text("Empty unless a model needs it.\n", encoding="utf-8")
        if dataset_steps(job)[step]:
            from factloom.events import preparation

            work = preparation.translate if step == "translate" else preparation.annotate
            work(project.corpus(job.task, job.name), list(job.models.values()), memory, out)


def _engine(model: EventSettings) -> str:
    return model.translate.engine if model.translate else ""


def token_settings(model: EventSettings) -> Any:
    return [_engine(model), model.needs_tagger]


def outside_files(model: EventSettings) -> list[str]:
    taggers = [model.taggers] if model.needs_tagger and model.taggers else []
    vectors = [model.word_vectors] if model.similarities == "extended" else []
    return [model.encoder, *taggers, *vectors]


def prepared_files(job: EventJob) -> list[Path]:
    translated = [job.project.translated(job.dataset_name)] if job.model.translate else []
    tagged = [job.project.annotations(job.dataset_name)] if job.model.needs_tagger else []
    return translated + tagged


def _english(job: EventJob) -> Path | None:
    """The model's own translation of the corpus, if it reads one."""
    from factloom.events.preparation import engine_folder

    own = job.model.translate
    return engine_folder(job.project.translated(job.dataset_name), own) if own else None


def prepare(job: EventJob, out: Path) -> None:
    from factloom.datasets.splits import selection_half
    from factloom.datasets.tables import load_articles
    from factloom.events.pairs import gather
    from factloom.learning.vocabulary import Vocabulary

    vocabulary, corpus = Vocabulary.of_encoder(job.model.encoder), _english(job) or job.corpus
    vocabulary.save(out)
    gather(load_articles(corpus / "train.parquet"), vocabulary).save(out / "train")
    gather(selection_half(load_articles(corpus / "val.parquet")), vocabulary).save(out / "val")


def train(job: EventJob, settings: EventSettings, prepared: Path, out: Path) -> None:
    from factloom.events import training
    from factloom.events.pairs import Pairs
    from factloom.learning.vocabulary import Vocabulary

    pairs, held_out = Pairs.load(prepared / "train"), Pairs.load(prepared / "val")
    training.train(pairs, held_out, Vocabulary.load(prepared), settings, out, job.prepared)


def prediction_settings(model: EventSettings) -> set[str]:
    """None: the clustering and its threshold score each epoch, and so choose the one to keep."""
    return set()


def operations(job: EventJob, per_token: Callable[[str], float]) -> float:
    from factloom.datasets.tables import load_articles

    model, articles = job.model, load_articles(job.corpus / "train.parquet")
    tokens = sum(len("".join(a.sentences)) * (len(a.sentences) - 1) for a in articles) / 4
    passes = 3 * model.train.epochs if model.trains_encoder else 1
    return tokens * passes * per_token(model.encoder)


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
    return study.robustness(*_studied(job), _english(job) or min(translations, default=None))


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
    settings = parse(EventSettings, saved.settings_of(card), "settings")
    Tools.of_model(folder, card, settings, None).bundle(folder, card.get("languages", []))
