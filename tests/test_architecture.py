"""The architecture page names only code that exists."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_every_path_of_the_two_tours_exists():
    page = (ROOT / "docs/architecture.md").read_text(encoding="utf-8")
    paths = re.findall(r"`([\w/]+(?:/|\.py))`", page.partition("## Adding an architecture")[0])
    assert len(paths) > 50
    assert [
        p for p in paths if not ((ROOT / "src/factloom" / p).exists() or (ROOT / p).exists())
    ] == []
