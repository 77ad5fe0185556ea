"""`factloom relations label` and `extract`, which start from a user's own articles."""

from pathlib import Path
from typing import Annotated

import typer

from factloom.cli import options
from factloom.cli.output import show
from factloom.errors import InputError

app = typer.Typer()

_FACTS = "A CSV, TSV or XLSX sheet with head, relation and tail columns."

Articles = Annotated[
    Path, typer.Argument(help="A folder of .txt files, or JSON Lines, a sheet or Parquet.")
]
Entities = Annotated[
    Path | None, typer.Option(help="A sheet with a name column, and perhaps id, type and aliases.")
]


@app.command()
def label(
    articles: Articles,
    facts: Annotated[Path, typer.Argument(help=_FACTS)],
    output: Annotated[Path, typer.Option("--output", "-o", help="The OpenNRE lines to write.")],
    entities: Entities = None,
    language: options.Language = None,
    na_share: Annotated[
        float, typer.Option(min=0, max=1, help="The share of pairs with no fact to keep as NA.")
    ] = 1,
    coverage: Annotated[
        Path | None, typer.Option(help="A CSV to write: each fact and how many sentences it has.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Make training data from articles and known facts."""
    from factloom.corpus.text.documents import read_documents
    from factloom.corpus.text.knowledge import read_knowledge
    from factloom.files import write_json_lines
    from factloom.relations.text.labelling import Labeller

    _check_outputs(output, coverage, articles, facts, entities)
    labeller = Labeller(read_knowledge(facts, entities), na_share)
    write_json_lines(output, labeller.rows(read_documents(articles, language or "")))
    if coverage:
        labeller.write_coverage(coverage)
    show(labeller.report(), as_json)


@app.command()
def extract(
    model: options.Model,
    articles: Articles,
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The facts to write: .jsonl, .csv or .html.")
    ],
    entities: Entities = None,
    ner: Annotated[
        str | None,
        typer.Option(help="A Hugging Face NER model or folder, `stanza`, or `stanza:FOLDER`."),
    ] = None,
    facts: Annotated[Path | None, typer.Option(help=f"Mark these as known. {_FACTS}")] = None,
    language: options.Language = None,
    threshold: Annotated[
        float | None,
        typer.Option(min=0, max=1, help="A score above this is a fact. Default: the model's."),
    ] = None,
    found_entities: Annotated[
        Path | None, typer.Option(help="A CSV to write: the entities found, as an entity sheet.")
    ] = None,
    to_review: options.ToReview = None,
    review_size: options.ReviewSize = 100,
    device: options.Device = "auto",
    precision: options.Precision = "auto",
    batch_tokens: options.BatchTokens = None,
    as_json: options.Json = False,
) -> None:
    """Find facts in articles, with their evidence."""
    from factloom.corpus.text.documents import read_documents
    from factloom.corpus.text.knowledge import read_knowledge
    from factloom.learning.languages import check_languages
    from factloom.registry.loading import load_predictor
    from factloom.relations.review import write_review
    from factloom.relations.text import choosing, refining
    from factloom.relations.text.extraction import Harvest
    from factloom.relations.text.finding import Finder, SheetFinder
    from factloom.relations.text.writing import writer_for

    if entities and ner:
        raise InputError("--entities and --ner are two ways to find entities. Give one of them.")
    _check_outputs(output, found_entities, articles, facts, entities)
    options.check_review_sheet(to_review, output)
    options.check_outputs([found_entities, to_review], [])
    write = writer_for(output)
    given = read_knowledge(facts, entities)
    documents = list(read_documents(articles, language or ""))  # a bad one stops us before the work
    predictor = load_predictor(model, device, precision, batch_tokens, task="relations")
    remembered = choosing.remembered(predictor.knowledge)
    finder: Finder
    if entities:
        finder = SheetFinder(given.entities.values())
    elif ner:
        finder = choosing.named_tagger(ner, predictor.runtime.device.type)
    else:
        finder = choosing.default_finder(documents, remembered, predictor.runtime.device.type)
    check_languages(
        (each.language for each in documents), predictor.languages, predictor.vocabulary
    )
    harvest = Harvest(documents, finder)
    scores = predictor.score(harvest.mentions())
    threshold = predictor.settings.threshold if threshold is None else threshold
    known = given if facts else remembered
    found = harvest.facts(scores, threshold, known.facts if known else None)
    if remembered:
        found = refining.of_fitting_types(found, remembered)
    write(output, refining.most_attended_first(found, harvest.mentions(), predictor))
    if found_entities:
        harvest.write_entities(found_entities)
    if to_review:
        write_review(to_review, harvest.mentions(), scores, threshold, review_size)
    new = sum(not fact.known for fact in found) if known else None
    show(harvest.counts() | {"facts": len(found), "new_facts": new}, as_json)


def _check_outputs(output: Path, sheet: Path | None, articles: Path, *others: Path | None) -> None:
    if sheet and sheet.suffix.lower() != ".csv":
        raise InputError(f"{sheet} would be written as CSV. End its name in .csv.")
    options.check_outputs([output, sheet], [articles, *others])
