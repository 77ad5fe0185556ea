"""What `events predict` is given: whole articles, or their event sentences."""

from collections.abc import Iterable
from pathlib import Path

from factloom.datasets.readers.article_sheets import COLUMNS
from factloom.datasets.readers.articles import read_articles
from factloom.datasets.records import Article
from factloom.io import articles as documents
from factloom.io.articles import given_language, read_documents
from factloom.io.rows import OnFault
from factloom.io.sheets import SUFFIXES, has_header
from factloom.text.sentences import split_sentences

Places = list[tuple[int, int]]  # of an article's sentences in its text


def read_input(
    path: Path, language: str, on_fault: OnFault | None = None
) -> tuple[list[Article], list[Places] | None]:
    """There are places only for whole articles, whose sentences are then numbered from 1."""
    if not _is_whole(path):
        default = given_language(language)
        read = read_articles(path, labelled=False, on_fault=on_fault)
        return [article._replace(language=article.language or default) for article in read], None
    return in_sentences(read_documents(path, language, on_fault))


def in_sentences(whole: Iterable[documents.Document]) -> tuple[list[Article], list[Places]]:
    articles, places = [], []
    for document in whole:
        sentences = split_sentences(document)
        numbers, texts = range(1, len(sentences) + 1), (sentence.text for sentence in sentences)
        articles.append(Article(document.id, tuple(numbers), tuple(texts), None, document.language))
        places.append([(sentence.start, sentence.end) for sentence in sentences])
    return articles, places


def _is_whole(path: Path) -> bool:
    if path.suffix.lower() in SUFFIXES and path.is_file():
        return not has_header(path, COLUMNS)
    return documents.holds_articles(path)
