import io
import os
import stat
from contextlib import redirect_stdout
from pathlib import Path

import pytest

from factloom.cli import main
from factloom.files import files_under, replacing_file, replacing_folder, write_json_lines
from tests.projects import cli


@pytest.fixture(autouse=True)
def _here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(name, text="Ada met Bob."):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)
    return Path(name)


def test_two_writers_of_one_output_never_mix():
    with replacing_file(Path("out")) as first, first.open("w") as stream:
        print("first", file=stream, flush=True)
        write_json_lines(Path("out"), ["second"])
        assert Path("out").read_text() == '"second"\n'
        print("first", file=stream)
    with replacing_folder(Path("m")) as first:
        (first / "a").touch()
        with replacing_folder(Path("m")) as second:
            (second / "b").touch()
    assert Path("out").read_text() == "first\nfirst\n"
    assert sorted(map(str, Path().rglob("*"))) == ["m", "m/a", "out"]


def test_what_a_killed_writer_left_is_removed():
    saved(".factloom-partial-x/new")
    write_json_lines(Path("out"), [1])
    assert list(Path().iterdir()) == [Path("out")]


def test_links_and_modes_are_kept():
    saved("real").chmod(0o600)
    Path("link").symlink_to("real")
    write_json_lines(Path("link"), [1])
    assert (Path("link").is_symlink(), Path("real").read_text()) == (True, "1\n")
    Path("m").mkdir(0o700)
    with replacing_folder(Path("m")):
        pass
    assert [stat.S_IMODE(Path(name).stat().st_mode) for name in ("real", "m")] == [0o600, 0o700]


def test_redirected_standard_output_is_written_in_its_place(capfd):
    Path("stdout").symlink_to("/dev/fd/1")
    os.write(1, b"before\n")
    write_json_lines(Path("stdout"), [1])
    os.write(1, b"after\n")
    assert capfd.readouterr().out == "before\n1\nafter\n"


def test_linked_folders_are_followed_but_not_in_circles():
    saved("arts/a.txt"), saved("more/b.txt"), saved("arts/.git/c.txt")
    Path("arts/linked").symlink_to("../more")
    Path("more/back").symlink_to("../arts")
    assert list(map(str, files_under(Path("arts")))) == ["arts/a.txt", "arts/linked/b.txt"]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("events predict m arts -o arts/a.txt", "one of the articles"),
        ("events predict m arts -o arts/new.TXT", "one of the articles"),
        ("relations extract m arts -o linked.csv", "one of the articles"),
        ("relations label arts f.csv -o more/b.txt", "one of the articles"),
        ("relations predict m f.csv -o twin.csv", "replace the input"),
        ("relations predict m f.csv -o m/model.json", "change the model"),
        ("events translate f.csv -o m/encoder/config.json", "change the model"),
        ("models export m -o m/copy", "change the model"),
        ("models export m -o theirs", "would delete"),
        ("relations train f.csv -o theirs", "would delete"),
        ("events train f.csv -o f.csv/model", "cannot write f.csv/model"),
        ("relations predict m f.csv -o f.csv/p.jsonl", "cannot write f.csv/p.jsonl"),
        ("events predict m f.csv -o p.jsonl --to-review f.csv/r.csv", "cannot write f.csv/r.csv"),
        ("relations extract m arts -o o.csv --to-review r.csv --found-entities r.csv", "two out"),
        ("relations extract m arts -o o.csv --found-entities e.txt", "End its name in .csv"),
        ("relations predict m f.csv -o p.jsonl --to-review r.xlsx", "End its name in .csv"),
        ("events predict m arts -o p.xlsx", "cannot tell what to write"),
        ("relations predict m f.csv -o r.csv --to-review r.csv", "two outputs"),
        ("events predict m arts -o p.jsonl --to-review f.csv", "may hold answers"),
        ("relations train f.csv -o caf\udce9", "is not UTF-8"),
    ],
)
def test_every_command_checks_its_outputs_first(command, message):
    saved("arts/a.txt"), saved("more/b.txt"), saved("f.csv")
    saved("m/model.json", '{"format_version": 3}'), saved("theirs/model.json", '{"layers": 2}')
    Path("arts/linked").symlink_to("../more")
    Path("linked.csv").symlink_to("arts/a.txt")
    Path("twin.csv").hardlink_to("f.csv")
    done = cli(*command.split())
    assert (done.status, message in done.err) == (2, True), done.err


def test_names_that_are_not_utf8_reach_the_output_escaped():
    saved("caf\udce9.jsonl", '{"text": "Ada met Bob.", "language": "en"}')
    saved("f.csv", "head,relation,tail\nAda,met,Bob")
    assert (
        cli("relations", "label", "caf\udce9.jsonl", "f.csv", "--sheets-only", "-o", "out").status
        == 0
    )
    assert r'"article": "caf\\udce9.jsonl#1"' in Path("out").read_text()


def test_a_locale_that_lacks_a_letter_prints_its_escape():
    model = Path(__file__).parent / "formats/1/events"
    saved("a.txt", "Dockers struck.")
    with redirect_stdout(io.TextIOWrapper(io.BytesIO(), "ascii")) as narrow:
        with pytest.raises(SystemExit, match="0"):
            main(["events", "predict", str(model), "a.txt", "-o", "año.jsonl"])
        narrow.seek(0)
    assert r"a\xf1o.jsonl" in narrow.read()
