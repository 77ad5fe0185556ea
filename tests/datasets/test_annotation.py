import json
from pathlib import Path
from unittest import mock

import pytest
import stanza

from factloom.datasets.annotation import Annotator
from factloom.datasets.word_vectors import locate, read_vectors
from factloom.errors import InputError

ARREST = "en", "Police arrested Mira Osk in Varnholt ."
HARBOUR = "es", "Mira salió del puerto de Varnholt ."
VISIT = "pt", "Mira Osk quer vê-la ."


@pytest.fixture(scope="module")
def annotator(taggers):
    return Annotator(taggers)


def test_words_have_lemmas_tags_and_heads(annotator):
    (analysis,) = annotator.annotate([ARREST])
    assert analysis.words[0][2:] == ("Police", "police", "NOUN", "nsubj", "arrested", 1)
    assert analysis.words[1] == (7, 15, "arrested", "arrest", "VERB", "root", "", -1)


def test_a_governor_is_found_after_a_blank_line(annotator):
    (analysis,) = annotator.annotate([("en", f"{ARREST[1]}\n\n{ARREST[1]}")])
    assert [word.governor for word in analysis.words if word.text == "Police"] == [1, 8]


@pytest.mark.parametrize(
    ("key", "token", "words"),
    [
        (HARBOUR, "del", ["de", "el"]),
        (VISIT, "vê-la", ["ver", "a"]),
        (("en", "Workers gonna strike ."), "gonna", ["gon", "na"]),
    ],
)
def test_the_words_of_a_contraction_share_its_place(annotator, key, token, words):
    (analysis,) = annotator.annotate([key])
    assert [w.text for w in analysis.words if key[1][w.start : w.end] == token] == words


def test_entities_have_the_same_types_in_every_language(annotator):
    keys = ARREST, HARBOUR, VISIT
    found = [
        [(text[start:end], kind) for start, end, kind in analysis.entities]
        for (_, text), analysis in zip(keys, annotator.annotate(keys), strict=True)
    ]
    assert found[0] == [("Mira Osk", "PERSON"), ("Varnholt", "GPE")]
    assert found[1] == [("Mira", "PERSON"), ("Varnholt", "GPE")]
    assert found[2] == [("Mira Osk", "")]  # Portuguese has no NER model


def test_a_missing_lemma_is_the_word_and_odd_text_has_words(annotator):
    texts = ["The police arrest two workers .", "🔥", "one\n\ntwo", "word " * 600]
    analyses = annotator.annotate(("en", text) for text in texts)
    assert analyses[0].words[4].lemma == "workers"
    assert all(analysis.words for analysis in analyses)


def test_each_distinct_sentence_is_tagged_once_and_a_kept_one_never(taggers, tmp_path):
    annotator, real = Annotator(taggers), stanza.Pipeline.bulk_process
    with mock.patch.object(stanza.Pipeline, "bulk_process", autospec=True, side_effect=real) as tag:
        first, again = annotator.annotate([ARREST, ARREST])
        annotator.annotate([ARREST])
    assert [call.args[1] for call in tag.call_args_list] == [[ARREST[1]]]
    annotator.save(tmp_path / "kept.jsonl")
    (kept,) = Annotator(str(tmp_path / "no taggers"), tmp_path / "kept.jsonl").annotate([ARREST])
    assert kept.words == first.words == again.words


def test_a_missing_tagger_names_the_command_that_fetches_it(taggers, tmp_path):
    for folder in (taggers, str(tmp_path)):
        with pytest.raises(InputError, match=r"stanza\.download\('de', model_dir="):
            Annotator(folder).annotate([("de", "Hallo")])


def test_an_alias_of_a_language_finds_its_tagger(taggers, annotator, tmp_path):
    index = json.loads(Path(taggers, "resources.json").read_text()) | {"no": {"alias": "en"}}
    (tmp_path / "resources.json").write_text(json.dumps(index))
    (tmp_path / "en").symlink_to(Path(taggers, "en"))
    [analysis] = Annotator(str(tmp_path)).annotate([("no", ARREST[1])])
    assert analysis.words == annotator.annotate([ARREST])[0].words


def test_word_vectors_as_people_save_them(tmp_path):
    path = tmp_path / "vectors.txt"
    path.write_bytes("\ufeff3 2\r\nNA 1 2 \r\n\r\n007\t3\t4\r\n. . . 5 6\r\nNA 7 8\r\n".encode())
    vectors = read_vectors(locate(str(path)))
    assert vectors.rows == {"NA": 0, "007": 1, ". . .": 2}
    assert vectors.table.tolist() == [[1, 2], [3, 4], [5, 6]]
    path.write_text("a 1 2\nb 1\n")
    with pytest.raises(InputError, match="line 2: expected a word and 2 numbers"):
        read_vectors(path)
    with pytest.raises(InputError, match="Did you mean 'glove'"):
        locate("GloVe".lower() + "s")
