"""A relation dataset's part of the report."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from factloom.report import parts
from factloom.report.findings import DatasetResults

_METRICS = {"auc": "AUC", "p_at_m": "P@M", "micro_f1": "Micro-F1", "macro_f1": "Macro-F1"}


def section(dataset: DatasetResults) -> dict[str, Any]:
    return {
        "lead": _scores(dataset) + _tests(dataset) + parts.published(dataset),
        "plots": parts.curves(dataset, "Precision and recall") + list(_plots(dataset)),
        "tables": [*_details(dataset), *parts.statistics(dataset)],
        "examples": {
            model: [
                each | {"evidence": list(map(_shaded, each["evidence"]))}
                for each in found["mistakes"]
            ]
            for model, found in dataset.study("analysis").items()
        },
    }


def _plots(dataset: DatasetResults) -> Iterator[parts.Plot]:
    robust = dataset.study("robustness")
    if bins := next((r["length_bins"] for r in robust.values()), None):
        yield from parts.plot(
            "AUC by the length of a bag",
            f"Bags with a fact, of {bins[0]['tokens'][0]} to {bins[-1]['tokens'][1]} tokens. "
            f"A bin has about {bins[0]['bags']}, and a perfect ranking of G facts scores 1 − 1/G.",
            ("Bin, from the shortest", "AUC"),
            {
                m: list(enumerate((b["auc"] for b in r["length_bins"]), 1))
                for m, r in robust.items()
            },
        )
    yield from parts.plot(
        "AUC by the languages in a bag",
        "Bags that have every language, averaged over the subsets of each size.",
        ("Languages kept", "AUC"),
        {
            m: [(s["languages"], s["auc"]) for s in r["languages_in_a_bag"]]
            for m, r in robust.items()
        },
    )


def _scores(dataset: DatasetResults) -> list[parts.Table]:
    analyses, split = dataset.study("analysis"), dataset.split
    rows = [
        [
            model,
            dataset.models[model].architecture,
            *(found["metrics"][split][key] for key in _METRICS),
            found["metrics"]["val"]["auc"],
            *found["parameters"].values(),
            found["epoch_seconds"] and round(found["epoch_seconds"]),
        ]
        for model, found in analyses.items()
    ]
    first = next(iter(analyses.values()))
    baseline = first["metrics"][split]["baselines"]["frequency"]
    facts = sum(each["facts"] for each in first["by_relation"].values())
    header = [
        "Model",
        "Kind",
        *_METRICS.values(),
        "Validation AUC",
        "Encoder weights",
        "Head weights",
    ]
    remark = (
        f"Each relation's frequency alone gives an AUC of {parts.cell(baseline)}, and a perfect "
        f"ranking {parts.cell(1 - 1 / facts if facts else None)}. P@M is the mean precision of the "
        "top 100, 200 and 300 answers: it is low with fewer facts, and absent with fewer answers."
    )
    return parts.table(f"Scores on the {split} split", remark, [*header, "Seconds an epoch"], rows)


def _tests(dataset: DatasetResults) -> list[parts.Table]:
    reference = dataset.significance["reference"]
    rows = (
        [
            test["model"],
            parts.interval(test["auc"]),
            parts.p_value(test["auc"]),
            parts.mcnemar(test["mcnemar"], reference, test["model"]),
            parts.mcnemar(test["mcnemar_all_candidates"], reference, test["model"]),
        ]
        for test in dataset.significance["against_reference"]
    )
    header = ["Model", "Its lead in AUC", "p", "McNemar on gold facts", "McNemar on all candidates"]
    return parts.table(f"Against {reference}", parts.TESTS, header, rows)


def _details(dataset: DatasetResults) -> Iterator[parts.Table]:
    robust, analyses = dataset.study("robustness"), dataset.study("analysis")
    yield from parts.table(
        "Cross-validation",
        "Mean ± standard deviation over the folds.",
        ["Model", "Folds", *_METRICS.values()],
        (
            [m, len(cv["folds"]), *map(cv["over_folds"].get, _METRICS)]
            for m, cv in dataset.study("cv").items()
        ),
    )
    yield from parts.table(
        "Robustness",
        "AUC when each bag with a fact gets another head or tail, and when sentences are shuffled.",
        [
            "Model",
            "Bags",
            "AUC",
            "With other entities",
            "Share lost",
            "Bags changed",
            "Over the orders",
        ],
        (
            [m, r["bags"], r["auc"], *r["entity_permutation"].values(), r["sentence_orders"]["auc"]]
            for m, r in robust.items()
        ),
    )
    codes = sorted({code for r in robust.values() for code in r["by_language"]})
    rows = ([m, *map(r["by_language"].get, codes)] for m, r in robust.items() if codes)
    yield from parts.table("AUC by language", "", ["Model", *codes], rows)
    facts = next(iter(analyses.values()))["by_relation"]
    yield from parts.table(
        "F1 by relation",
        "",
        ["Relation", "Facts", *analyses],
        (
            [
                name,
                own["facts"],
                *(a["by_relation"].get(name, {}).get("f1") for a in analyses.values()),
            ]
            for name, own in facts.items()
        ),
    )
    attending = {
        model: found["attention"] for model, found in analyses.items() if found["attention"]
    }
    yield from parts.table(
        "Attention on padding",
        "Its share of a relation's attention, in bags with a fact that are wholly right.",
        ["Model", "Bags", "True relations", "False relations"],
        (
            [model, found["bags"], *found["on_padding"].values()]
            for model, found in attending.items()
        ),
    )
    for model, found in list(attending.items())[:1]:
        words = (
            [name, ", ".join(f"{w} ({n})" for w, n in top)] for name, top in found["words"].items()
        )
        remark = "The most attended word of each correct fact, names and English stop words aside."
        yield from parts.table(
            f"The words that {model} attends to", remark, ["Relation", "Words"], words
        )


def _shaded(sentence: dict[str, Any]) -> dict[str, Any]:
    """The text in pieces, each with the entity that it is in and its share of the top weight."""
    text, words = sentence["text"], sentence["words"]
    top = max((word["weight"] for word in words), default=0) or 1
    shades = {word["pos"][0]: word["weight"] / top for word in words}
    spans = {role: sentence[f"{role}_pos"] for role in ("head", "tail")}
    cuts = sorted({0, len(text)}.union(*spans.values(), *(word["pos"] for word in words)))
    pieces = [
        (
            text[start:end],
            next((r for r, (a, b) in spans.items() if a <= start < b), ""),
            shades.get(start, 0),
        )
        for start, end in pairwise(cuts)
    ]
    return {"weight": sentence["weight"], "pieces": pieces}
