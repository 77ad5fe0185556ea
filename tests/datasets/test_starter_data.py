"""The model-written part of the relation starter's training data."""

from random import Random

from factloom.datasets.catalog.starter import articles, news
from factloom.datasets.readers.docred import DocRedParser

ARTICLE = """[O1 Tellby] names a chief
The [L1 Leeds] firm hired [P1 Mira Osk] on [T Monday]. [P1 Osk] left [L2 Britain] at [N 19].
=> O1 ceo P1; O1 hq L1; L1 lies L2"""


def names_of(document):
    words = document["sents"]
    return [
        [" ".join(words[each["sent_id"]][slice(*each["pos"])]) for each in entity]
        for entity in document["vertexSet"]
    ]


def test_marks_become_mentions_and_short_relations_their_facts():
    document = articles.as_document("a", ARTICLE)
    names = names_of(document)
    assert names == [["Tellby"], ["Leeds"], ["Mira Osk", "Osk"], ["Monday"], ["Britain"], ["19"]]
    assert {(names[f["h"]][0], f["r"], names[f["t"]][0]) for f in document["labels"]} == {
        ("Tellby", "chief executive officer", "Mira Osk"),
        ("Mira Osk", "employer", "Tellby"),
        ("Tellby", "headquarters location", "Leeds"),
        ("Tellby", "country", "Britain"),
        ("Leeds", "country", "Britain"),
        ("Leeds", "located in the administrative territorial entity", "Britain"),
    }


def test_a_renamed_person_has_one_new_name_and_nothing_else_changes():
    renamed, *_ = articles.renamed([ARTICLE, *articles.read_marked()[:9]], Random(0))
    before, after = (names_of(articles.as_document("a", each)) for each in (ARTICLE, renamed))
    (full, short), _ = after.pop(2), before.pop(2)
    assert (after, full.split()[1]) == (before, short)
    assert full != "Mira Osk"


def test_every_article_and_the_grammar_give_documents_that_can_be_read():
    written = [articles.as_document(str(n), each) for n, each in enumerate(articles.read_marked())]
    for document in written[:50]:  # which the grammar takes its names from
        for entity, names in zip(document["vertexSet"], names_of(document), strict=True):
            for mention, name in zip(entity, names, strict=True):
                mention["name"] = name
    for document in written + list(news.write_articles(200, written[:50])):
        DocRedParser("", "en", True).parse(document, 0)
        assert not {"[", "]", "<", "{", "|"} & {w for words in document["sents"] for w in words}
