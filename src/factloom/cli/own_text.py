"""`factloom relations label` and `extract`, which start from a user's own articles."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from factloom.cli import options
from factloom.cli.output import show
from factloom.errors import InputError

app = typer.Typer()

_FACTS = "A CSV, TSV or XLSX sheet with head, relation and tail columns."

Articles = Annotated[
    Path,
    typer.Argument(help="A file or folder of articles: text, pages, feeds, PDF, JSON and more."),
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
    sheets_only: Annotated[
        bool,
        typer.Option(
            "--sheets-only", help="Quickly, with no model: keep every sentence of a pair."
        ),
    ] = False,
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
    from factloom.extraction.labelling import labeller_for
    from factloom.files import write_json_lines
    from factloom.io.articles import read_documents
    from factloom.io.knowledge import read_knowledge

    if not facts and not model:
        raise InputError("there is nothing to label with. Give a FACTS sheet, --model, or both.")
    if sheets_only and model:
        raise InputError("--sheets-only labels with no model. Remove it, or --model.")
    options.check_outputs([output], [articles, facts, entities], sheet=coverage)
    knowledge, teacher = read_knowledge(facts, entities), None
    if model:
        from factloom.registry.loading import load_model

        teacher = load_model(model, task="relations")
    labeller = labeller_for(knowledge, na_share, ner, teacher, sheets_only, language or "")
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
    from factloom.datasets.reviews import Question, write_questions
    from factloom.extraction.entities import EntityFinder, NameSheet
    from factloom.extraction.pooling import EntityPool, read_ahead
    from factloom.extraction.steps import Extractor
    from factloom.extraction.taggers import named_tagger
    from factloom.extraction.writing import fact_writer
    from factloom.io.articles import read_documents
    from factloom.io.knowledge import read_knowledge
    from factloom.registry.loading import load_model

    if entities and ner:
        raise InputError("--entities and --ner are two ways to find entities. Give one of them.")
    options.check_outputs(outputs, [articles, facts, entities], to_review, found_entities)
    writers = {output: fact_writer(output) for output in outputs}
    given = read_knowledge(facts, entities)
    read = bad_rows.reader(read_documents, skip_bad_rows, language=language or "")
    documents = read_ahead(read(articles))
    loaded = load_model(model, device, precision, batch_tokens, task="relations")
    finder = EntityFinder(NameSheet(given.entities.values())) if entities else None
    if ner:
        from factloom.learning.runtime import choose_runtime

        runtime = replace(choose_runtime(device, precision, batch_tokens), only_predicts=True)
        finder = EntityFinder(tagger=named_tagger(ner, runtime))
    extractor = Extractor(
        [loaded],
        language=language or "",
        entities=finder,
        threshold=threshold,
        known=given.facts if facts else None,
        questions=review_size if to_review else 0,
    )
    seen = EntityPool()
    found = extractor.pooled_facts(documents, seen)
    for output, write in writers.items():
        write(output, found)
    if found_entities:
        seen.write(found_entities)
    if to_review:
        write_questions(to_review, map(Question.about, extractor.uncertain))
    marks_new = facts or any(each.known is not None for each in extractor.finders)
    counts = {
        "articles": len(documents),
        "articles_left_out": len(extractor.unread),
        "ambiguous_names": len(extractor.ambiguous),
        "sentences_left_out": len(extractor.long_sentences),
        "entities": len(seen),
        "bags": sum(each.pairs for each in extractor.finders),
        "facts": len(found),
        "new_facts": sum(not fact.known for fact in found) if marks_new else None,
    }
    if not as_json:  # a program gets the same keys from every model
        del counts["bags"]
        counts = {key: count for key, count in counts.items() if count is not None}
    show(counts, as_json)
