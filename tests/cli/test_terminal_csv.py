"""CSV that may reach a terminal holds no control character of a name."""

import os

import pytest

from hatchio.cli import main

from ..counted_jobs import KIB, in_a_row, log_bytes, posix

NAME, SHOWN = "/é\x1b[2J\x9b\a", r"/é\x1b[2J\x9b\x07"


@pytest.fixture
def log(tmp_path):
    job = {"POSIX": [posix(NAME, 0, in_a_row("write", KIB, 2))]}
    (path := tmp_path / NAME[1:]).write_bytes(log_bytes(job, traced=True))
    return str(path)


@pytest.mark.parametrize(
    "words",
    [
        "stats --csv",
        "stats --csv --by file",
        "triage --csv",
        "export -o -",
        "export -o - --counters",
        "export -o - --format pipit",
    ],
)
def test_standard_output_is_escaped(words, log, capfd):
    assert main([*words.split(), log]) == 0
    printed = capfd.readouterr().out
    assert SHOWN[1:] in printed and printed.replace("\n", "").isprintable()


def test_a_terminal_is_escaped_and_a_file_is_exact(log, tmp_path):
    screen, terminal = os.openpty()
    with open(screen, "rb", buffering=0) as shown, open(terminal, "wb"):
        assert main(["export", log, "--format", "csv", "-o", os.ttyname(terminal)]) == 0
        assert SHOWN in shown.readline().decode() + shown.readline().decode()
    assert main(["export", log, "-o", str(tmp_path / "out.csv")]) == 0
    assert NAME in (tmp_path / "out.csv").read_text(encoding="utf-8")
