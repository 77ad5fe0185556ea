"""`factloom relations`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from factloom.cli import options, own_text
from factloom.cli.output import show, show_comparisons, show_training
from factloom.errors import InputError, about

app = typer.Typer(help="Which relations hold between two entities.", no_args_is_help=True)
app.add_typer(own_text.app)

Data = Annotated[
    Path,
    typer.Argument(
        help="OpenNRE, DocRED, SemEval, RELX, FewRel, DeepKE, doccano, Label Studio or tabs."
    ),
]
Threshold = Annotated[
    float | None,
    typer.Option(
        min=0, max=1, help="A score above this is a fact. Default: the file's own, or 0.5."
    ),
]


@app.command()
def check(
    file: Data,
    as_json: options.Json = False,
    skip_bad_rows: options.SkipBadRows = False,
) -> None:
    """Read and validate a file, and count what it holds."""
    from factloom.cli import bad_rows
    from factloom.datasets.validation.counts import count_relations

    with bad_rows.skipping(file, skip_bad_rows) as on_fault:
        show(count_relations(file, on_fault=on_fault), as_json)


@app.command()
def train(
    train: Data,
    output: options.ModelOut,
    val: options.Val = None,
    assignments: options.Assignments = None,
    reviewed: options.Reviewed = None,
    as_json: options.Json = False,
    skip_bad_rows: options.SkipBadRows = False,
) -> None:
    """Train PARE or a rival with no pipeline."""
    from factloom.cli import bad_rows
    from factloom.datasets.readers.relations import read_examples
    from factloom.datasets.reviewed import reviewed_mentions
    from factloom.datasets.splits import train_and_val
    from factloom.settings.relations import CommonSettings

    settings = options.training_settings(CommonSettings, assignments, output)
    splits = train_and_val(bad_rows.reader(read_examples, skip_bad_rows), train, val)
    if reviewed:
        validating = list(splits[1])
        splits = reviewed_mentions(splits[0], validating, reviewed), validating

    from factloom.relations.training import train_on

    train_on(*splits, settings, output)
    show_training(output, as_json)


@app.command()
def describe(
    sheet: Annotated[
        Path,
        typer.Argument(help="A sheet with relation, wording, and perhaps head_type and tail_type."),
    ],
    output: options.ModelOut,
    encoder: Annotated[
        str | None, typer.Option(help="Another entailment model: a Hugging Face name or folder.")
    ] = None,
    threshold: Annotated[
        float | None, typer.Option(help="A score above this is a fact. Default: 0.5.")
    ] = None,
    llm: Annotated[
        str | None, typer.Option(help="Have this language model read, by its name on its server.")
    ] = None,
    llm_url: Annotated[
        str | None,
        typer.Option(help="Its OpenAI-compatible API, where the articles will be sent."),
    ] = None,
    llm_budget: Annotated[
        int | None,
        typer.Option(min=0, help="The most characters that a run may send. Default: 2000000."),
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Make a model with no training, from wordings such as `{head} works for {tail}.`"""
    from factloom.relations.descriptions import read_descriptions
    from factloom.settings.relations import DescribedSettings, LlmSettings
    from factloom.settings.section import parse

    remote = {"llm": llm, "llm_url": llm_url, "llm_budget": llm_budget}
    if any(value is not None for value in remote.values()) and not (llm and llm_url):
        raise InputError(
            "a language model needs both --llm MODEL and --llm-url URL. There is no default "
            "address, so that no text leaves this machine unless you say where."
        )
    if llm and (encoder or threshold is not None):
        raise InputError("--encoder and --threshold are for an entailment model. Remove them.")
    options.check_model_output(output)
    given = {"descriptions": read_descriptions(sheet), "encoder": encoder, "threshold": threshold}
    chosen = {key: value for key, value in (given | remote).items() if value is not None}
    chosen["architecture"] = "llm" if llm else "described"
    settings: Any = parse(LlmSettings if llm else DescribedSettings, chosen, "describe")

    from factloom.learning.runtime import choose_runtime
    from factloom.relations.predictor import model_class

    model = model_class(settings).of(settings, choose_runtime("cpu"))
    model.save(output)
    counts = {"relations": len(model.labels) - 1, "wordings": len(settings.descriptions)}
    show({"model": str(output), **counts}, as_json)


@app.command()
def predict(
    model: options.Model,
    file: Data,
    output: options.PredictionsOut,
    pad_slots: Annotated[
        str | None, typer.Option(help="A number, or `all` for the paper's exact padding.")
    ] = None,
    evidence: Annotated[
        bool, typer.Option("--evidence", help="Add the attention on each sentence and word.")
    ] = False,
    to_review: options.ToReview = None,
    review_size: options.ReviewSize = 100,
    device: options.Device = "auto",
    precision: options.Precision = "auto",
    batch_tokens: options.BatchTokens = None,
    as_json: options.Json = False,
    skip_bad_rows: options.SkipBadRows = False,
) -> None:
    """Score every relation for each entity pair of a file."""
    from factloom.cli import bad_rows
    from factloom.datasets.readers.relations import read_examples
    from factloom.registry.loading import load_predictor
    from factloom.relations.predictions import to_records, write_predictions, write_review
    from factloom.settings.params import parse_assignments

    options.check_outputs([output], [file], to_review)
    changes = {} if pad_slots is None else parse_assignments([f"pad_slots={pad_slots}"])
    predictor = load_predictor(model, device, precision, batch_tokens, task="relations", **changes)
    mentions: Any = bad_rows.reader(read_examples, skip_bad_rows, labelled=False)(file)
    mentions = list(mentions) if evidence or to_review else mentions
    scores = predictor.score(mentions)
    records = predictor.explain(mentions, scores) if evidence else to_records(scores)
    write_predictions(output, records, predictor.settings.threshold)
    if to_review:
        write_review(to_review, mentions, scores, predictor.settings.threshold, review_size)
    show({"predictions": str(output), "bags": len(scores.pairs)}, as_json)


@app.command()
def score(
    gold: Data,
    pred: options.Predictions,
    threshold: Threshold = None,
    as_json: options.Json = False,
    skip_bad_rows: options.SkipBadRows = False,
) -> None:
    """Measure predictions against gold labels."""
    from factloom.cli import bad_rows
    from factloom.datasets.readers.relations import read_examples
    from factloom.relations import metrics
    from factloom.relations.metrics import warn_of_unscored
    from factloom.relations.predictions import read_scores, threshold_of

    facts = metrics.gold_facts(bad_rows.reader(read_examples, skip_bad_rows)(gold))
    scores = read_scores(pred)
    warn_of_unscored(facts, scores, pred)
    threshold = threshold_of(scores, pred) if threshold is None else threshold
    show(metrics.score(facts, scores, threshold), as_json)


@app.command()
def compare(
    gold: Data,
    a: options.Predictions,
    b: options.Predictions,
    more: options.MoreSystems = None,
    threshold: Threshold = None,
    as_json: options.Json = False,
    skip_bad_rows: options.SkipBadRows = False,
) -> None:
    """Test whether two systems' predictions really differ."""
    from factloom.cli import bad_rows
    from factloom.datasets.readers.relations import read_examples
    from factloom.relations import metrics
    from factloom.relations.metrics import warn_of_unscored
    from factloom.relations.predictions import read_scores, threshold_of

    facts = metrics.gold_facts(bad_rows.reader(read_examples, skip_bad_rows)(gold))
    paths = [a, b, *(more or ())]
    systems = [read_scores(path) for path in paths]
    for path, scores in zip(paths, systems, strict=True):
        with about(f"{path} against {gold}"):
            metrics.score(facts, scores)
        warn_of_unscored(facts, scores, path)
    own = list(map(threshold_of, systems, paths)) if threshold is None else [threshold] * len(paths)
    tests = [
        metrics.compare(facts, systems[0], systems[n], (own[0], own[n]))
        for n in range(1, len(paths))
    ]
    show_comparisons(tests, paths[1:], as_json)
