"""An event dataset's part of the report."""

from collections.abc import Iterator
from typing import Any

from factloom.report import parts
from factloom.report.findings import DatasetResults

_METRICS = {
    "conll_f1": "CoNLL F1",
    "ari_macro": "ARI macro",
    "ari_micro": "ARI micro",
    "v_measure_macro": "V macro",
    "v_measure_micro": "V micro",
}


def section(dataset: DatasetResults) -> dict[str, Any]:
    return {
        "lead": [*_folds(dataset), *_scores(dataset), *_tests(dataset), *parts.published(dataset)],
        "plots": parts.curves(dataset, "Precision and recall of sentence pairs"),
        "tables": [*_details(dataset), *parts.statistics(dataset)],
        "examples": {model: found["worst"] for model, found in dataset.study("analysis").items()},
    }


def _rule(name: str) -> str:
    return f"rule: {name.replace('_', ' ')}"


def _folds(dataset: DatasetResults) -> list[parts.Table]:
    if not (folded := dataset.study("cv")):
        return []
    any_one = next(iter(folded.values()))
    rules = any_one["baselines_by_language"]
    rows = [
        [
            model,
            *map(cv["over_folds"].get, _METRICS),
            cv["pooled"]["conll_f1"],
            *(cv["pooled"]["by_language"][code] for code in rules),
        ]
        for model, cv in folded.items()
    ]
    for name, score in any_one["pooled"]["baselines"].items():
        rows.append(
            [_rule(name), *[None] * len(_METRICS), score, *(r[name] for r in rules.values())]
        )
    remark = (
        f"Mean ± standard deviation over {len(any_one['folds'])} folds of the splits "
        f"{', '.join(any_one['splits'])}, and then CoNLL F1 pooled over them. V is V-measure."
    )
    return parts.table(
        "Cross-validation", remark, ["Model", *_METRICS.values(), "Pooled", *rules], rows
    )


def _scores(dataset: DatasetResults) -> list[parts.Table]:
    analyses = dataset.study("analysis")
    measured = {model: found["metrics"][dataset.split] for model, found in analyses.items()}
    any_one = next(iter(measured.values()))
    codes = list(any_one.get("by_language", ()))
    rows = [
        [
            model,
            *map(scores.get, _METRICS),
            *(scores["by_language"][code] for code in codes),
            "{clustering} above {threshold}".format(**analyses[model]["decision"]),
        ]
        for model, scores in measured.items()
    ]
    rows += [
        [_rule(n), s, *[None] * (len(_METRICS) + len(codes))]
        for n, s in any_one["baselines"].items()
    ]
    header = ["Model", *_METRICS.values(), *codes, "Clustering"]
    return parts.table(f"Scores on the {dataset.split} split", "", header, rows)


def _tests(dataset: DatasetResults) -> Iterator[parts.Table]:
    def cells(test: dict[str, Any], other: str) -> list[str]:
        lead = test["conll_f1"]
        return [
            test["data"],
            parts.interval(lead),
            parts.p_value(lead),
            parts.mcnemar(test["mcnemar"], other, test["model"]),
        ]

    found, header = dataset.significance, ["Data", "Its lead in CoNLL F1", "p", "McNemar on pairs"]
    rows = (
        [t["model"], t["language"], t["rule"].replace("_", " "), *cells(t, "the rule")]
        for t in found["against_trivial"]
    )
    yield from parts.table(
        "Against the best trivial rule", parts.TESTS, ["Model", "Language", "Rule", *header], rows
    )
    rows = (
        [test["model"], *cells(test, found["reference"])] for test in found["against_reference"]
    )
    yield from parts.table(f"Against {found['reference']}", parts.TESTS, ["Model", *header], rows)


def _details(dataset: DatasetResults) -> Iterator[parts.Table]:
    analyses, robust = dataset.study("analysis"), dataset.study("robustness")
    groups = list(dict.fromkeys(group for found in analyses.values() for group in found["without"]))

    def worth(found: dict[str, Any], group: str) -> str | None:
        without = found["without"].get(group)
        return None if without is None else f"{found['conll_f1'] - without:+.3f}"

    yield from parts.table(
        "What each group of features adds",
        "The CoNLL F1 that the trained model loses when the group is held at its training mean.",
        ["Model", *groups],
        (
            [m, *(worth(found, g) for g in groups)]
            for m, found in analyses.items()
            if found["without"]
        ),
    )
    yield from parts.table(
        "Robustness",
        "CoNLL F1. The last two columns are of the articles that are not in English.",
        [
            "Model",
            "Articles",
            "As written",
            "Sentences shuffled",
            "Names swapped",
            "Original",
            "Translated",
        ],
        (
            [m, r["articles"], r["conll_f1"], r["shuffled"], r["swapped_names"]]
            + [(r["translation"] or {}).get(key) for key in ("original", "translated")]
            for m, r in robust.items()
        ),
    )
    yield from parts.table(
        "By the size of an article",
        "",
        ["Model", "Event sentences", "Articles", "CoNLL F1", "Best trivial rule"],
        (
            [
                m,
                " to ".join(map(str, dict.fromkeys(row["sentences"]))),
                row["articles"],
                row["conll_f1"],
                row["best_trivial"],
            ]
            for m, r in robust.items()
            for row in r["by_size"]
        ),
    )
    detecting = {m: a["metrics"][dataset.split].get("detection") for m, a in analyses.items()}
    rows = ([model, *scores.values()] for model, scores in detecting.items() if scores)
    yield from parts.table(
        "Finding the event sentences", "", ["Model", "Precision", "Recall", "F1"], rows
    )
