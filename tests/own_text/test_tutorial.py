import json
import os
import re
import shlex
import subprocess
from pathlib import Path

from factloom.corpus.tables import load_mentions
from factloom.relations.text import choosing
from tests.projects import aliases, answer, cli, repro, set_params
from tests.serving import serving

TUTORIAL = (Path(__file__).parents[2] / "docs/tutorial.md").read_text(encoding="utf-8")


def sides():
    corpus = Path("outputs/corpus/relations/mine")
    rows = {table.stem: list(load_mentions(table)) for table in corpus.glob("*.parquet")}
    return {split: {frozenset(m[:2]) for m in own} for split, own in rows.items()}, rows


def test_the_tutorial(encoder, tagger, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(choosing, "DEFAULT_MODEL", tagger)
    lines = "".join(re.findall(r"```sh\n(.*?)```", TUTORIAL, re.DOTALL)).splitlines()
    runs = []
    for line in lines[:-3]:
        words = shlex.split(line)
        if words[0] == "cd":
            os.chdir(words[1])
            model = "relations.models.pare"
            set_params(Path(), {f"{model}.encoder": encoder, f"{model}.train.epochs": 1})
            Path("new_articles/asked.txt").write_text("Tom Osk founded Tellby in Varnholt.")
        elif words[0] == "cp":
            answered = answer(Path("data/mine/reviews/first.csv"), "correct", lambda _: "Yes")
            with Path("data/mine/facts.csv").open("a") as facts:
                facts.write("Ida Lun,founded,Orvex\n")
            Path("new_articles/more.txt").write_text("Ida Lun founded Orvex.")
            subprocess.run(line, shell=True, check=True)
        elif words[1] == "run":
            repro(Path())
            runs.append(sides())
        else:
            assert (done := cli(*words[1:])).status == 0, done.err
    (before, _), (after, rows) = runs
    assert all(before[split] <= after[split] for split in ("train", "val", "test"))
    assert sum(map(len, after.values())) == len(set().union(*after.values()))
    assert any(
        row.article == "more.txt" and not row.reviewed for own in rows.values() for row in own
    )
    assert {split for split, own in rows.items() if any(row.reviewed for row in own)} == {"train"}
    taught = {(row.head, name) for row in rows["train"] if row.reviewed for name in row.relations}
    assert taught & {(row["head"], row["relation"]) for row in answered}
    assert len(aliases()) == 2
    assert "Extracted facts" in Path("found.html").read_text(encoding="utf-8")

    _, serve, curl = map(shlex.split, lines[-3:])
    with serving(Path.cwd(), serve[serve.index("-m") + 1]) as post:
        (prediction,) = post(json.loads(curl[-1])).json()["predictions"]
    assert (prediction["head"], "founded" in prediction["scores"]) == ("Mira Osk", True)
