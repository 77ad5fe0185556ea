"""Testing each model of a dataset against its first, and an event model against trivial rules."""

from collections import defaultdict
from typing import Any

from factloom.corpus.tables import labelled_split, load_articles, load_mentions
from factloom.job import Job
from factloom.learning.digests import digest
from factloom.learning.significance import correct, spread
from factloom.report.findings import HEADLINE, Findings, read_findings


def compare_models(job: Job) -> dict[str, Any]:
    if not (names := list(job.models)):
        return {}
    findings = read_findings(job.project, job.task, job.name, names)
    split = labelled_split(job.project.corpus(job.task, job.name))
    tests = (_of_relations if job.task == "relations" else _of_events)(job, findings, split)
    return {"reference": names[0], **tests, "seeds": _seeds(job, findings, split)}


def _of_relations(job: Job, findings: Findings, split: str) -> dict[str, Any]:
    from factloom.relations.comparison import compare
    from factloom.relations.metrics import gold_facts
    from factloom.relations.predictions import read_scores

    gold = gold_facts(load_mentions(job.project.corpus(job.task, job.name) / f"{split}.parquet"))
    systems = (
        (name, read_scores(job.project.predictions(name) / f"{split}.jsonl"), found["analysis"])
        for name, found in findings.items()
    )
    _, first, own = next(systems)
    tests = [
        {"model": name, **compare(gold, first, scores, (own["threshold"], other["threshold"]))}
        for name, scores, other in systems
    ]
    correct(tests)
    return {"data": split, "against_reference": tests}


def _of_events(job: Job, findings: Findings, split: str) -> dict[str, Any]:
    from factloom.events.comparison import against_trivial, compare
    from factloom.events.predictions import by_id, read_clusters
    from factloom.events.studies.sampling import pooled

    corpus = job.project.corpus(job.task, job.name)
    folded = {name: found["cv"] for name, found in findings.items() if found["cv"]}
    held_out = list(load_articles(corpus / f"{split}.parquet"))
    out_of_fold = (
        pooled([corpus / f"{s}.parquet" for s in next(iter(folded.values()))["splits"]])
        if folded
        else []
    )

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
        tests.append({"model": name, "data": data, **compare(gold, *pair)})
    for name in findings:
        data, gold, (predicted,) = system([name])
        trivial += [{"model": name, "data": data, **t} for t in against_trivial(gold, predicted)]
    correct(tests)
    correct(trivial)
    return {"against_reference": tests, "against_trivial": trivial}


def _seeds(job: Job, findings: Findings, split: str) -> list[dict[str, Any]]:
    """The mean and spread of models that differ in nothing but their seed."""
    alike, metric = defaultdict(list), HEADLINE[job.task]
    for name, model in job.models.items():
        alike[digest(model.model_dump(exclude={"train": {"seed"}}))].append(name)
    return [
        {
            "models": names,
            **spread(findings[n]["analysis"]["metrics"][split][metric] for n in names),
        }
        for names in alike.values()
        if len(names) > 1
    ]
