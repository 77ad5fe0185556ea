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
Ner = Annotated[
    str | None,
    typer.Option(help="`starter`, a Hugging Face NER model, `stanza`, or `stanza:FOLDER`."),
]


@app.command()
def label(
    articles: Articles,
    output: Annotated[Path, typer.Option("--output", "-o", help="The OpenNRE lines to write.")],
    facts: Annotated[Path | None, typer.Argument(help=f"{_FACTS} Optional with --model.")] = None,
    entities: Entities = None,
    ner: Ner = None,
    model: Annotated[
        str | None,
        typer.Option(help="A model that adds its facts, and leaves out sentences that it doubts."),
    ] = None,
    language: options.Language = None,
    na_share: Annotated[
        float, typer.Option(min=0, max=1, help="The share of pairs with no fact to keep as NA.")
    ] = 1,
    coverage: Annotated[
        Path | None, typer.Option(help="A CSV to write: each fact and how many sentences it has.")
    ] = None,
    as_json: options.Json = False,
    skip_bad_rows: options.SkipBadRows = False,
) -> None:
    """Make training data from articles and known facts."""
    from factloom.cli import bad_rows
    from factloom.extraction.dataset import labeller_for
    from factloom.files import write_json_lines
    from factloom.io.articles import read_documents
    from factloom.io.knowledge import read_knowledge

    if not facts and not model:
        raise InputError("there is nothing to label with. Give a FACTS sheet, --model, or both.")
    options.check_outputs([output], [articles, facts, entities], sheet=coverage)
    knowledge, teacher = read_knowledge(facts, entities), None
    if model:
        from factloom.registry.loading import load_predictor

        teacher = load_predictor(model, task="relations")
    labeller = labeller_for(knowledge, na_share, ner, teacher)
    documents = bad_rows.reader(read_documents, skip_bad_rows, language=language or "")(articles)
    write_json_lines(output, labeller.rows(documents))
    if coverage:
        labeller.write_coverage(coverage)
    show(labeller.report(), as_json)


@app.command()
def extract(
    model: options.Model,
    articles: Articles,
    outputs: Annotated[
        list[Path],
        typer.Option("--output", "-o", help="A .jsonl, .csv or .html file to write. Repeatable."),
    ],
    entities: Entities = None,
    ner: Ner = None,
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
    skip_bad_rows: options.SkipBadRows = False,
) -> None:
    """Find facts in articles, with their evidence."""
    from factloom.cli import bad_rows
    from factloom.extraction.extraction import as_mention
    from factloom.extraction.finding import Finder, SheetFinder
    from factloom.extraction.writing import writer_for
    from factloom.io.articles import read_documents
    from factloom.io.knowledge import read_knowledge
    from factloom.registry.loading import load_predictor
    from factloom.relations.review import write_questions

    if entities and ner:
        raise InputError("--entities and --ner are two ways to find entities. Give one of them.")
    options.check_outputs(outputs, [articles, facts, entities], to_review, found_entities)
    writers = {output: writer_for(output) for output in outputs}
    given = read_knowledge(facts, entities)
    read = bad_rows.reader(read_documents, skip_bad_rows, language=language or "")
    documents = list(read(articles))  # a bad one stops us before the work
    predictor = load_predictor(model, device, precision, batch_tokens, task="relations")

    from factloom.extraction.choosing import extractor_for, named_tagger

    finder: Finder | None = SheetFinder(given.entities.values()) if entities else None
    finder = named_tagger(ner, predictor.runtime) if ner else finder
    known, questions = given if facts else None, review_size if to_review else 0
    extractor = extractor_for(predictor, documents, threshold, finder, known, questions)
    found = extractor.facts(documents)
    for output, write in writers.items():
        write(output, found, predictor.version)
    if found_entities:
        extractor.write_entities(found_entities)
    if to_review:
        asked = ((f.relation, f.score, [*map(as_mention, f.evidence)]) for f in extractor.uncertain)
        write_questions(to_review, asked)
    new = sum(not fact.known for fact in found) if facts or predictor.knowledge else None
    show(extractor.counts() | {"facts": len(found), "new_facts": new}, as_json)
