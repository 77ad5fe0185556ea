"""The architecture page names only code that exists."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGE = (ROOT / "docs/architecture.md").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("start", "end", "folder"),
    [
        ("## The layers", "## Adding", ""),
        ("| PARE | In `relations/`", "| ESCI", "relations"),
        ("| ESCI | In `events/`", "\n\n", "events"),
    ],
)
def test_every_path_exists(start, end, folder):
    paths = re.findall(r"`([\w./]+(?:/|\.py))`", PAGE.partition(start)[2].partition(end)[0])
    code = ROOT / "src/factloom" / folder
    assert len(paths) > 5
    assert [each for each in paths if not ((code / each).exists() or (ROOT / each).exists())] == []
