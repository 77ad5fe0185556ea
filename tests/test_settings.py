import pytest

from factloom.errors import InputError
from factloom.settings.params import load_params, overridden, parse_assignments

GOOD = """\
relations:
  datasets:
    d: {folder: data/d, train: a.jsonl}
  models:
    pare: {dataset: d, encoder: e, train: {learning_rate: 2e-5}}
promotion: {}
"""


def load(tmp_path, text, encoding="utf-8"):
    (tmp_path / "params.yaml").write_bytes(text.encode(encoding))
    return load_params(tmp_path / "params.yaml")


def test_a_file_saved_on_windows_reads_the_same(tmp_path):
    clean = load(tmp_path, GOOD)
    assert clean.relations.models["pare"].train.learning_rate == 2e-5
    assert load(tmp_path, GOOD.replace("\n", "\r\n"), "utf-8-sig") == clean


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("learning_rate", "learning_rat", "pare.train: unknown key 'learning_rat'. Did you mean"),
        ("2e-5", "-1", "train.learning_rate: found -1"),
        ("2e-5", "fast", "train.learning_rate: found 'fast'"),
        ("2e-5", ".nan", "train.learning_rate: found nan"),
        ("2e-5", "1, epochs: true", "train.epochs: found True"),
        ("2e-5", "1, nodes: 2", "Set `rendezvous"),
        ("encoder: e", "encoder: e, pad_slots: most", "pad_slots: found 'most'"),
        ("encoder: e", "encoder: e, epochs: 2", "Did you mean 'train.epochs'?"),
        ("encoder: e, ", "", "relations.models.pare.encoder is missing"),
        ("dataset: d", "dataset: x", "no dataset 'x'"),
        ("pare:", "'pare; rm':", "should match pattern"),
        ("train: a.jsonl", "test: a.jsonl", "Give `train` files"),
        ("promotion: {}", "promotion: {}\npromotion: {}", "line 7: found duplicate key"),
        ("  models:", "\tmodels:", "line 4"),
    ],
)
def test_a_bad_setting_is_named(tmp_path, old, new, message):
    with pytest.raises(InputError) as refusal:
        load(tmp_path, GOOD.replace(old, new))
    assert message in str(refusal.value)


def test_an_override_changes_one_place_of_a_shared_section():
    shared = {"epochs": 1}
    changed = overridden({"a": shared, "b": shared}, parse_assignments(["a.epochs=2", "c.d=all"]))
    assert changed == {"a": {"epochs": 2}, "b": {"epochs": 1}, "c": {"d": "all"}}
