from factloom.text.document import Document
from factloom.text.sentences import split_sentences


def found_in(finder, *paragraphs, language="en"):
    """The mentions that a finder gives, by sentence."""
    document = Document("a", "\n\n".join(paragraphs), language)
    document.sentences = split_sentences(document)
    document.mentions = finder.find(document)
    return document.mentions_by_sentence()
