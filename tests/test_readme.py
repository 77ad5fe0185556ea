"""The README's commands, as a shell runs them, with the shipped starters."""

import csv
import re
import subprocess
from pathlib import Path

import pytest

import factloom
from factloom.environment import for_children

README = (Path(__file__).parents[1] / "README.md").read_text(encoding="utf-8")
COLUMNS = "head_name", "relation", "tail_name", "status"


@pytest.mark.starters
def test_the_first_example_and_a_store_give_the_facts_that_it_shows(tmp_path):
    script = "".join(re.findall(r"```sh\n(.*?)```", README, re.DOTALL)[:2])
    done = subprocess.run(
        ["sh", "-ec", re.sub(r"(?m)^(pip install|factloom store serve) .*", "", script)],
        cwd=tmp_path,
        env=for_children() | {"HF_HUB_OFFLINE": "0"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    rows = re.findall(r"\| (.*) \| (.*) \| (.*) \| (.*) \| (\d\.\d\d) \|", README)
    shown = {row[:-1]: float(row[-1]) for row in rows}
    assert {"former", "planned"} <= {status for *_, status in shown}
    with (tmp_path / "facts.csv").open(encoding="utf-8-sig", newline="") as file:
        found = {tuple(map(row.get, COLUMNS)): float(row["score"]) for row in csv.DictReader(file)}
    assert found == pytest.approx(shown, abs=0.1)  # int8 rounds differently on each kind of CPU
    assert "chief executive officer" in (tmp_path / "facts.html").read_text(encoding="utf-8")
    stored = factloom.open_store(tmp_path / "store.db").facts()
    assert {tuple(map(fact.get, COLUMNS)) for fact in stored} == shown.keys()
    assert "Mira Osk" in done.stdout
