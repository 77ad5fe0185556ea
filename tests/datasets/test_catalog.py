import re
from pathlib import Path

import pytest

from factloom.datasets.catalog.entries import CATALOG, SHA256, entry
from factloom.errors import InputError

ENTRIES = {name: known for entries in CATALOG.values() for name, known in entries.items()}


def test_a_misspelt_name_gets_the_nearest():
    with pytest.raises(InputError, match=r"no relations dataset 'gidz'\. Did you mean 'gids'"):
        entry("relations", "gidz")


def test_a_dataset_belongs_to_one_task():
    with pytest.raises(InputError, match="Choose from: case2021, ecbplus, meantime"):
        entry("events", "gids")


@pytest.mark.parametrize("name", ENTRIES)
def test_every_file_has_a_source(name):
    known = ENTRIES[name]
    for file in (file for layout in known.layouts for file in layout):
        assert [bool(file.url), known.embedded, bool(known.obtain)].count(True) == 1
        assert file.url is None or file.url.startswith("https://")


def test_every_digest_is_used():
    used = {
        f"{name.removesuffix('_official')}/{file.name}": file.sha256
        for name, known in ENTRIES.items()
        for file in known.layouts[0]
        if file.sha256
    }
    assert used == SHA256
    assert all(re.fullmatch("[0-9a-f]{64}", digest) for digest in used.values())


def test_names_are_quoted_in_urls():
    assert entry("events", "ecbplus").layouts[0][0].url.endswith("/ECB%2B_LREC2014/ECB%2B.zip")


def test_the_docs_list_every_dataset():
    page = (Path(__file__).parents[2] / "docs" / "datasets.md").read_text(encoding="utf-8")
    assert [name for name in ENTRIES if f"`{name}`" not in page] == []
