"""The README's commands, as a shell runs them, with the shipped starters."""

import re
import subprocess
from pathlib import Path

import pytest

from factloom.environment import for_children
from tests.projects import cli, read_lines

README = (Path(__file__).parents[1] / "README.md").read_text(encoding="utf-8")


@pytest.mark.starters
def test_the_first_example_and_a_store(tmp_path):
    starts = "echo ", "factloom relations extract starter ", "factloom store add "
    script = [re.search(rf"^{start}.*", README, re.MULTILINE)[0] for start in starts]
    done = subprocess.run(
        ["sh", "-ec", "\n".join(script)],
        cwd=tmp_path,
        env=for_children() | {"HF_HUB_OFFLINE": "0"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    for name in ("facts.csv", "facts.html"):
        assert "chief executive officer" in (tmp_path / name).read_text(encoding="utf-8")
    done = cli("store", "export", tmp_path / "store.db", "facts", "-o", tmp_path / "stored.jsonl")
    assert done.status == 0, done.err
    stored = read_lines(tmp_path / "stored.jsonl")
    found = {(fact["head_name"], fact["relation"], fact["tail_name"]) for fact in stored}
    assert ("Tellby Systems", "chief executive officer", "Mira Osk") in found
