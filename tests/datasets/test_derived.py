"""ECB+ and MEANTIME, from miniature files in their upstream formats."""

import csv
import json
import zipfile

import pytest

from factloom.datasets.catalog.derived import from_chains, join_tokens
from factloom.datasets.catalog.fetch import fetch
from factloom.errors import InputError
from factloom.settings.datasets import DatasetSettings

TEXTS = dict(enumerate("abcde"))

ECB_SENTENCES = [
    "http : / / flood",
    "A two - day flood hit .",
    "It rose .",
    "Mara left .",
    "Rain .",
]
ECB_LABELS = """
<Markables>
  <ACTION_OCCURRENCE m_id="1"><token_anchor t_id="0.4"/></ACTION_OCCURRENCE>
  <ACTION_OCCURRENCE m_id="2"><token_anchor t_id="1.4"/></ACTION_OCCURRENCE>
  <NEG_ACTION_STATE m_id="3"><token_anchor t_id="2.1"/></NEG_ACTION_STATE>
  <HUMAN_PART_PER m_id="4"><token_anchor t_id="3.0"/></HUMAN_PART_PER>
  <ACTION_OCCURRENCE m_id="5"><token_anchor t_id="3.1"/></ACTION_OCCURRENCE>
  <ACTION_OCCURRENCE m_id="6"><token_anchor t_id="4.0"/></ACTION_OCCURRENCE>
  <ACTION_OCCURRENCE m_id="7"/>
</Markables>
<Relations>
  <CROSS_DOC_COREF r_id="1" note="ACT1">
    <source m_id="1"/><source m_id="2"/><source m_id="3"/><target m_id="7"/>
  </CROSS_DOC_COREF>
  <CROSS_DOC_COREF r_id="2" note="HUM1"><source m_id="4"/></CROSS_DOC_COREF>
  <INTRA_DOC_COREF r_id="3"><source m_id="6"/></INTRA_DOC_COREF>
</Relations>
"""


@pytest.fixture
def derive(tmp_path, monkeypatch):
    monkeypatch.setenv("FACTLOOM_DATA_MIRROR", str(tmp_path / "mirror"))
    (tmp_path / "data").mkdir()

    def run(name):
        out = tmp_path / "raw"
        fetch("events", name, DatasetSettings(folder="data", catalog=name), tmp_path, out)
        texts = {path.stem: path.read_text(encoding="utf-8") for path in out.glob("*.jsonl")}
        return {split: list(map(json.loads, text.splitlines())) for split, text in texts.items()}

    return run


@pytest.mark.parametrize(
    ("chains", "clusters"),
    [
        ({"short": {0, 1}, "long": {1, 2, 4}}, ((1,), (2, 3, 5))),
        ({"a": {1, 2}, "b": {0, 1}}, ((1, 2), (3,))),
        ({"b": {0, 1}, "a": {0, 2}}, ((1, 3), (2,))),
    ],
    ids=["most sentences", "earliest start", "first id"],
)
def test_which_chain_a_sentence_joins(chains, clusters):
    assert from_chains(1, TEXTS, chains, "en", "").clusters == clusters


def test_an_article_needs_two_event_sentences():
    assert from_chains(1, TEXTS, {"a": {3}, "b": {3}}, "en", "") is None


@pytest.mark.parametrize(
    ("tokens", "text"),
    [
        ("`` It is n't ours , '' Mara 's aide said .", "\"It isn't ours,\" Mara's aide said."),
        ("$ 1 , 200 ( 4 . 5 % ) at 6 : 15 p . m .", "$1,200 (4.5%) at 6:15 p.m."),
        ("¿ Cuesta 3 $ hoy ?", "¿Cuesta 3 $ hoy?"),
    ],
)
def test_tokens_become_running_text(tokens, text):
    assert join_tokens(tokens.split()) == text


def test_ecbplus(derive, tmp_path):
    tokens = "".join(
        f'<token t_id="{number}.{place}" sentence="{number}">{word}</token>'
        for number, sentence in enumerate(ECB_SENTENCES)
        for place, word in enumerate(sentence.split())
    )
    with zipfile.ZipFile(tmp_path / "data/ECB+.zip", "w") as archive:
        for name in ("1/1_3ecb", "2/2_10ecbplus", "36/36_1ecb"):
            archive.writestr(f"ECB+/{name}.xml", f"<Document>{tokens}{ECB_LABELS}</Document>")
        archive.writestr("__MACOSX/ECB+/1/._1_3ecb.xml", b"\0\5")
    splits = derive("ecbplus")
    assert splits["train"][0].pop("other_sentences") != []
    assert splits["train"] == [
        {
            "other_sentence_no": [4],  # the first is a URL
            "id": 101003,
            "sentence_no": [2, 3, 5],
            "sentences": ["A two-day flood hit.", "It rose.", "Rain."],
            "event_clusters": [[2, 3], [5]],
            "language": "en",
            "group": "ecb-1",
        }
    ]
    assert [article["id"] for article in splits["val"] + splits["test"]] == [102110, 136001]
    assert (tmp_path / "raw/ECB+.zip").is_file()


def test_meantime(derive, tmp_path):
    tokens = [
        (0, "Sales", "(ORG1| (OTH1"),
        (0, "fell", "OTH1)| ORG1)"),
        (1, "Acme", "(ORG1)"),
        (2, "Said", "(SPE2)"),
        (5, "Fall", "(OTH1)"),
        (6, "Late", "(OTH1)"),
    ]
    for story, split in enumerate(("train", "val", "test"), start=7):
        (tmp_path / "data" / split).mkdir()
        with (tmp_path / "data" / split / "conll.csv").open("w", newline="") as stream:
            table = csv.writer(stream)
            table.writerow(["topic/subtopic_name/doc", "sent_id", "token", "reference"])
            for language in ("english", "dutch", "spanish"):
                table.writerows((f"0/{story}/{language}{story}", *token) for token in tokens)
    english, spanish = derive("meantime")["val"]
    assert english == {
        "id": 10_000_008,
        "sentence_no": [1, 3, 6],
        "sentences": ["Sales fell", "Said", "Fall"],
        "event_clusters": [[1, 6], [3]],
        "language": "en",
        "group": "8",
    }
    assert spanish == english | {"id": 20_000_008, "language": "es"}


def test_a_damaged_archive(derive, tmp_path):
    (tmp_path / "data/ECB+.zip").write_text("<html>Not found</html>")
    with pytest.raises(InputError, match="Get a fresh copy"):
        derive("ecbplus")
    assert not (tmp_path / "raw").exists()
