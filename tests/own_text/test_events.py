import csv
import json
import unicodedata
import zipfile

import pytest

import factloom
from factloom.datasets.readers.events import read_articles
from factloom.errors import InputError
from factloom.events.detector import Detector
from factloom.files import write_json_lines
from factloom.learning import saved
from tests.projects import cli, read_lines, settings

EVENTS = ["The police made an arrest.", "The workers began a strike.", "A fire broke out."]
OTHER = "Read more here today."
TEXT = f"{EVENTS[0]} {OTHER}\n\n{EVENTS[1]}  {EVENTS[0]}"
SHEET = "article,sentence,event\n007,Él llegó.,NA\n007,Nada.,\n007,Se fue.,NA\nb,Otro.,1\n"


@pytest.fixture(scope="module")
def models(encoder, tmp_path_factory):
    """Trained from a sheet: `whole` has all sentences and so a detector, and `bare` has not."""
    folder = tmp_path_factory.mktemp("events")
    rows = [("article", "sentence", "event")]
    for n in range(45):
        order = [n % 3, (n + n // 3) % 3, (n + 1) % 3]
        own = [(n, EVENTS[event], event + 1) for event in order]
        rows += [*own[: n % 4], (n, OTHER, ""), *own[n % 4 :]]
    rows += [(f"none {n}", OTHER, "") for n in range(6) for _ in range(n + 1)]
    for name, kept in (("whole", rows), ("bare", [row for row in rows if row[2]])):
        with (folder / f"{name}.csv").open("w", newline="") as stream:
            csv.writer(stream).writerows(kept)
        done = cli(
            "events",
            "train",
            folder / f"{name}.csv",
            "-o",
            folder / name,
            *settings(encoder=encoder),
        )
        assert done.status == 0, done.err
    return folder


@pytest.fixture
def predict(models, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "news").mkdir()
    (tmp_path / "news/a.txt").write_text(TEXT)
    (tmp_path / "news/none.txt").write_text(OTHER)
    return lambda source, out, *more, model="whole": cli(
        "events", "predict", models / model, source, "-o", out, *more
    )


def test_event_sentences_are_found_grouped_and_traced_to_their_place(predict):
    assert predict("news", "out.jsonl").status == 0
    article, nothing = read_lines("out.jsonl")
    assert (article["id"], article["pred_clusters"]) == ("a.txt", [[1, 4], [3]])
    assert [each["event"] for each in article["sentences"]] == [1, None, 2, 1]
    assert all(TEXT[each["start"] : each["end"]] == each["text"] for each in article["sentences"])
    assert nothing["pred_clusters"] == []


def test_every_form_of_article_gives_the_same_events(predict, tmp_path):
    write_json_lines(tmp_path / "in.jsonl", [{"ID": "a.txt", "Text": TEXT}])
    (tmp_path / "in.csv").write_text(f'id;text\na.txt;"{TEXT}"\n')
    results = []
    for source in ("news/a.txt", "in.jsonl", "in.csv"):
        assert predict(source, "out.jsonl").status == 0
        results += read_lines("out.jsonl")
    assert results == [results[0]] * 3


def test_an_output_of_an_unknown_kind_is_refused(predict):
    assert "cannot tell what to write" in predict("news", "out.xlsx").err


def test_extract_gives_what_the_command_writes(predict, models):
    predict("news", "out.jsonl")
    model, written = factloom.load(models / "whole"), read_lines("out.jsonl")
    records = [{"id": "a.txt", "text": TEXT}, {"id": "none.txt", "text": OTHER}]
    assert model.extract(records) == written
    assert written[0]["model"] == saved.fingerprint(models / "whole")[:12]
    for texts in (TEXT, [TEXT], records[0]):
        assert [each["sentences"] for each in model.extract(texts)] == [written[0]["sentences"]]
    assert model.extract(TEXT, threshold=1 - 1e-9)[0]["pred_clusters"] == [[1], [3], [4]]
    assert model.extract([]) == []
    with pytest.raises(InputError, match="threshold: found 50"):
        model.extract(TEXT, 50)


@pytest.mark.parametrize(("partly", "late"), [(False, []), (True, [9, 12])])
def test_labels_that_stop_at_the_lead_still_teach_what_follows_it(partly, late, encoder, tmp_path):
    texts = [EVENTS[0], OTHER, EVENTS[1], *[OTHER] * 5, EVENTS[0], OTHER, OTHER, EVENTS[1]]
    rows = [
        f"{n},{text},{place + 1 if place in (0, 2) else ''}"
        for n in range(10)
        for place, text in enumerate(texts)
    ]
    rows += [f"same,{EVENTS[0]},1"] * 2
    (sheet := tmp_path / "labels.csv").write_text("\n".join(["article,sentence,event", *rows]))
    options = settings(encoder=encoder, partly_labelled=partly)
    assert cli("events", "train", sheet, "--val", sheet, "-o", tmp_path / "m", *options).status == 0
    (record,) = factloom.load(tmp_path / "m").extract(" ".join(texts))
    assert [each["sentence_no"] for each in record["sentences"] if each["event"]] == [1, 3, *late]


def test_with_no_detector_all_sentences_are_grouped_and_it_says_so(predict, tmp_path):
    assert "no detector" in predict("news", "out.jsonl", model="bare").err
    assert all(each["event"] for each in read_lines("out.jsonl")[0]["sentences"])
    (tmp_path / "long.txt").write_text("It rained today. " * 501)
    refused = predict("long.txt", "out.jsonl", model="bare")
    assert (refused.status, "The limit is 500" in refused.err) == (2, True)


def test_of_too_many_event_sentences_the_likeliest_are_grouped(predict, tmp_path, monkeypatch):
    monkeypatch.setattr("factloom.events.predictor.MAX_SENTENCES", 2)
    done = predict("news/a.txt", "out.jsonl")
    assert (done.status, "has 3 event sentences" in done.err) == (0, True)
    assert sum(map(len, read_lines("out.jsonl")[0]["pred_clusters"])) == 2


def test_a_model_keeps_no_word_of_its_training_text(models):
    fitted = (models / "whole" / saved.FITTED).read_text(encoding="utf-8").lower()
    assert not [
        word
        for word in ("poli", "arre", "work", "stri", "fire")
        if word in fitted.replace("network", "")
    ]


def test_a_detector_of_an_earlier_format_reads_only_its_own_columns(models):
    model = factloom.load(models / "whole")
    earlier = Detector([1.0, *[0.0] * (14 + model.embedder.encoder.width)], -0.5)
    assert earlier.scores([EVENTS], model.embedder)[0].tolist() == [0.5, -0.5, -0.5]


def test_the_sheet_trains_again_and_text_stays_text(predict, tmp_path):
    (tmp_path / "news/=x.txt").write_text(f"{TEXT}\n\n=cmd() <script>alert(1)</script>")
    assert predict("news", "out.csv", "-o", "out.html").status == 0
    assert "<script>alert" not in (tmp_path / "out.html").read_text()
    assert '"=' not in (tmp_path / "out.csv").read_text()
    odd, article, nothing = read_articles(tmp_path / "out.csv")
    assert (nothing.sentences, nothing.others) == ((), ((1, OTHER),))
    assert (odd.id, article.clusters, article.others) == ("=x.txt", ((1, 4), (3,)), ((2, OTHER),))


def test_event_sentences_give_a_submission_and_a_strange_language_a_warning(predict, tmp_path):
    write_json_lines(
        tmp_path / "test.txt", [{"id": 9, "sentence_no": [3, 8], "sentences": EVENTS[:1] * 2}]
    )
    assert "articles in es" in predict("test.txt", "out.zip", "--language", "es").err
    stored = zipfile.ZipFile(tmp_path / "out.zip").read("submission.json")
    assert json.loads(stored) == {"id": 9, "pred_clusters": [[3, 8]]}


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + SHEET.replace("\n", "\r\n\r\n"),
        SHEET.replace("Se fue.,NA", "Se fue.,na"),
        "Labels\n" + SHEET.replace(",", " ; ").replace("article", "Article"),
        unicodedata.normalize("NFD", SHEET.replace("\n", ",note\n")),
    ],
)
def test_a_label_sheet_as_people_save_it(saved, tmp_path):
    (tmp_path / "s.csv").write_text(saved, encoding="utf-8", newline="")
    first, second = read_articles(tmp_path / "s.csv")
    assert first[:4] == ("007", (1, 3), ("Él llegó.", "Se fue."), ((1, 3),))
    assert (first.others, second.others) == (((2, "Nada."),), ())


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("s.csv", SHEET + ",Sin artículo.,1\n", "line 6: the article is empty"),
        (
            "s.csv",
            "article,sentence,event,sentence_no\na,b,1,two\n",
            "line 2: sentence_no is 'two'",
        ),
        (
            "s.jsonl",
            '{"id": 1, "sentences": ["a"], "other_sentences": ["b"], "other_sentence_no": [1]}',
            "of its own",
        ),
    ],
)
def test_bad_labels_name_their_cause(name, text, cause, tmp_path):
    (tmp_path / name).write_text(text, encoding="utf-8")
    with pytest.raises(InputError, match=cause):
        list(read_articles(tmp_path / name, labelled=False))


def test_numbers_from_a_data_frame_are_read_and_a_slip_in_a_name_is_pointed_out(tmp_path, capsys):
    (tmp_path / "s.csv").write_text(
        "article,sentence,event,sentence_no\nport,a,1,4.0\nPort,b,1,7.0"
    )
    assert [article.sentence_no for article in read_articles(tmp_path / "s.csv")] == [(4,), (7,)]
    assert "differ only in spelling" in capsys.readouterr().err
