"""`factloom events`."""

from pathlib import Path
from typing import Annotated

import typer

from factloom.cli import options
from factloom.cli.output import show, show_comparisons, show_training
from factloom.console import warn
from factloom.errors import about

_FEW_ARTICLES = 10

app = typer.Typer(help="Which sentences describe the same event.", no_args_is_help=True)

Data = Annotated[
    Path, typer.Argument(help="Articles as CASE lines, or a sheet of their sentences.")
]


@app.command()
def check(
    file: Data,
    as_json: options.Json = False,
    skip_bad_rows: options.SkipBadRows = False,
) -> None:
    """Read and validate a file, and count what it holds."""
    from factloom.cli import bad_rows
    from factloom.datasets.validation.counts import count_events

    with bad_rows.skipping(file, skip_bad_rows) as on_fault:
        show(count_events(file, on_fault=on_fault), as_json)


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
    """Train an event model with no pipeline."""
    from factloom.cli import bad_rows
    from factloom.datasets.readers.events import read_articles
    from factloom.datasets.reviewed import reviewed_articles
    from factloom.datasets.splits import train_and_val
    from factloom.events.pairs import gather
    from factloom.events.translation import in_english, shared_memory
    from factloom.learning.vocabulary import Vocabulary
    from factloom.settings.events import EventSettings

    settings = options.training_settings(EventSettings, assignments, output)
    articles, validating = map(
        list, train_and_val(bad_rows.reader(read_articles, skip_bad_rows), train, val)
    )
    if 0 < len(validating) < _FEW_ARTICLES:
        warn(f"the validation score means little, with so few articles: {len(validating)}.")
    if reviewed:
        articles = list(reviewed_articles(articles, validating, reviewed))
    if settings.translate:
        both = in_english(
            articles + validating,
            settings.translate,
            shared_memory(),
            may_send=True,
            device=settings.train.device,
        )
        articles, validating = both[: len(articles)], both[len(articles) :]
    vocabulary = Vocabulary.of_encoder(settings.encoder)

    from factloom.events import training

    pairs, held_out = gather(articles, vocabulary), gather(validating, vocabulary)
    training.train(pairs, held_out, vocabulary, settings, output)
    show_training(output, as_json)


@app.command()
def starter(
    output: options.ModelOut,
    assignments: options.Assignments = None,
    reviewed: options.Reviewed = None,
    as_json: options.Json = False,
) -> None:
    """Download ECB+, and train a grouper and a detector of event sentences from it."""
    import tempfile

    from factloom.datasets.catalog.fetch import fetch
    from factloom.settings.datasets import DatasetSettings
    from factloom.settings.events import EventSettings

    assignments = ["partly_labelled=true", *(assignments or ())]
    options.training_settings(EventSettings, assignments, output)
    with tempfile.TemporaryDirectory() as scratch:
        raw, ecbplus = (
            Path(scratch) / "raw",
            DatasetSettings(catalog="ecbplus", folder="data/ecbplus"),
        )
        fetch("events", "ecbplus", ecbplus, Path(), raw)
        train(raw / "train.jsonl", output, raw / "val.jsonl", assignments, reviewed, as_json)


@app.command()
def predict(
    model: options.Model,
    file: Annotated[
        Path, typer.Argument(help="Event sentences as for `train`, or whole articles in any form.")
    ],
    outputs: Annotated[
        list[Path],
        typer.Option("--output", "-o", help="JSON Lines, .csv, .html or CASE .zip. Repeatable."),
    ],
    language: options.Language = None,
    to_review: options.ToReview = None,
    review_size: options.ReviewSize = 100,
    device: options.Device = "auto",
    precision: options.Precision = "auto",
    batch_tokens: options.BatchTokens = None,
    as_json: options.Json = False,
    skip_bad_rows: options.SkipBadRows = False,
) -> None:
    """Group each article's sentences by event."""
    from factloom.cli import bad_rows
    from factloom.datasets.readers.events import read_articles
    from factloom.events.predictions import write_review
    from factloom.extraction import events
    from factloom.extraction.pooling import Spool, read_ahead
    from factloom.extraction.steps import Extractor
    from factloom.extraction.writing import GroupedArticle, event_writer
    from factloom.io.articles import given_language, read_documents
    from factloom.registry.loading import load_model

    options.check_outputs(outputs, [file], to_review)
    writers = {output: event_writer(output) for output in outputs}
    code = given_language(language or "")
    if events.holds_whole_articles(file):
        documents = read_ahead(bad_rows.reader(read_documents, skip_bad_rows, language=code)(file))
        loaded = load_model(model, device, precision, batch_tokens, task="events")
        extractor = Extractor(events=loaded, language=code, questions=bool(to_review))
        grouped = Spool(
            map(GroupedArticle.of_document, extractor.fill(documents)), GroupedArticle._make
        )
        groupings = extractor.groupings
    else:
        rows = bad_rows.reader(read_articles, skip_bad_rows, labelled=False)(file)
        articles = [article._replace(language=article.language or code) for article in rows]
        loaded = load_model(model, device, precision, batch_tokens, task="events")
        records, groupings = events.group_sentences(loaded, articles)
        grouped = Spool(map(GroupedArticle.of_sentences, articles, records), GroupedArticle._make)
    for output, write in writers.items():
        write(output, grouped)
    if to_review:
        write_review(to_review, *events.joined(groupings), loaded.decision.threshold, review_size)
    show({"predictions": str(outputs[-1]), "articles": len(grouped)}, as_json)


@app.command()
def translate(
    file: Data,
    output: Annotated[Path, typer.Option("--output", "-o", help="The CASE lines to write.")],
    assignments: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="A setting, such as backend=google."),
    ] = None,
    device: options.Device = "auto",
    as_json: options.Json = False,
    skip_bad_rows: options.SkipBadRows = False,
) -> None:
    """Translate articles to English. No text leaves this machine unless you choose Google."""
    from factloom.cli import bad_rows
    from factloom.datasets.readers.events import as_row, read_articles
    from factloom.events.translation import in_english, shared_memory
    from factloom.files import write_json_lines
    from factloom.settings.datasets import TranslationSettings
    from factloom.settings.params import parse_assignments
    from factloom.settings.section import parse

    options.check_outputs([output], [file])
    settings = parse(TranslationSettings, parse_assignments(assignments or ()), "--set")
    english = in_english(
        bad_rows.reader(read_articles, skip_bad_rows, labelled=False)(file),
        settings,
        shared_memory(),
        may_send=True,
        device=device,
    )
    write_json_lines(output, (as_row(article._replace(language="en")) for article in english))
    show({"translations": str(output), "articles": len(english)}, as_json)


@app.command()
def score(
    gold: Data,
    pred: options.Predictions,
    as_json: options.Json = False,
    skip_bad_rows: options.SkipBadRows = False,
) -> None:
    """Measure predictions against gold clusters. Articles are matched by id."""
    from factloom.cli import bad_rows
    from factloom.datasets.readers.events import read_articles
    from factloom.events import metrics
    from factloom.events.predictions import read_clusters

    show(
        metrics.score(
            list(bad_rows.reader(read_articles, skip_bad_rows)(gold)), read_clusters(pred)
        ),
        as_json,
    )


@app.command()
def compare(
    gold: Data,
    a: options.Predictions,
    b: options.Predictions,
    more: options.MoreSystems = None,
    as_json: options.Json = False,
    skip_bad_rows: options.SkipBadRows = False,
) -> None:
    """Test whether two systems' predictions really differ."""
    from factloom.cli import bad_rows
    from factloom.datasets.readers.events import read_articles
    from factloom.events import comparison, metrics
    from factloom.events.predictions import read_clusters

    articles, paths = (
        list(bad_rows.reader(read_articles, skip_bad_rows)(gold)),
        [a, b, *(more or ())],
    )
    systems = [read_clusters(path) for path in paths]
    for path, clusters in zip(paths, systems, strict=True):
        with about(f"{path} against {gold}"):
            metrics.score(articles, clusters)
    tests = [comparison.compare(articles, systems[0], other) for other in systems[1:]]
    show_comparisons(tests, paths[1:], as_json)
