import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("people.csv --ignore agee", "--ignore names 'agee', and there is no such column. Did you mean 'age'?"),
        ("people.csv --scale robst", "--scale robst is not known. Did you mean 'robust'?"),
        ("people.csv --for anne", "Did you mean 'ann'?"),
        ("people.csv --id city", "Pass --repeats rows to keep every row, --repeats aggregate to combine"),
        ("people.csv --weights age=-1", "The weight of 'age' is -1.0"),
        ("people.csv --weights age", "as in --weights age=2"),
        ("people.csv -k 1 --radius 2", "Keep one"),
        ("people.csv -o out.xls", "Did you mean '.xlsx'"),
        ("people.csv -o nowhere/out.csv", "there is no folder"),
        ("absent.csv", "There is no file"),
        (".", "has no .npy or Parquet files"),
    ],
)
def test_bad_input_gives_one_message(howfar_command, arguments, message):
    done = howfar_command("neighbors", *arguments.split(), "--quiet", status=2)
    assert (done.out, done.err.count("\n")) == ("", 1)
    assert message in done.err


def test_advice_is_given_as_options_that_work(howfar_command):
    Path("t.csv").write_text("unit price,day\n1,01/02/2024\n2,03/04/2024\nabout 3,05/06/2024\n")
    assert "--kinds 'unit price=number'" in howfar_command("inspect", "t.csv", status=2).err
    assert (
        "--dayfirst or --monthfirst" in howfar_command("inspect", "t.csv", "--kinds", "unit price=number", status=2).err
    )
    assert "Warning: Column" in howfar_command("inspect", "t.csv", "--kinds", "unit price=number", "--dayfirst").err


def test_inputs_and_earlier_outputs_survive(howfar_command):
    before = Path("people.csv").read_text()
    Path("link.csv").symlink_to("people.csv")
    Path("old.csv").write_text(before)
    for command in ("neighbors", "matrix", "inspect", "fit"):
        assert "is the input" in howfar_command(command, "people.csv", "-o", "link.csv", status=2).err
    howfar_command("neighbors", "people.csv", "--queries", "old.csv", "-o", "./old.csv", status=2)
    howfar_command("neighbors", "people.csv", "--for", "nobody", "-o", "old.csv", status=2)
    assert Path("people.csv").read_text() == Path("old.csv").read_text() == before


@pytest.mark.parametrize("terminal", [True, False])
def test_markup_and_control_characters_are_shown(howfar_command, terminal):
    Path("t.csv").write_text("id,x\x1b[2J\n[bold]a[/],1\n\x1b[31mb\x07,2\n:smile:,4\n")
    done = howfar_command("neighbors", "t.csv", terminal=terminal)
    assert not any(command in done.out + done.err for command in ("\x1b[31m", "\x1b[2J", "\x07"))
    assert all(text in done.out for text in ("[bold]a[/]", r"\x1b[31mb\x07", ":smile:"))


def test_a_terminal_gets_a_short_table(howfar_command, examples):
    for command in ("neighbors", "matrix"):
        done = howfar_command(command, examples / "penguins.csv", terminal=True)
        assert len(done.out.splitlines()) == 31
        assert "For all of it" in done.err


def start(*arguments):
    command = [sys.executable, "-m", "howfar", *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


@pytest.mark.skipif(os.name != "posix", reason="sends a POSIX signal")
def test_ctrl_c_leaves_no_traceback_and_no_file(tmp_path, rng):
    np.savetxt(tmp_path / "t.csv", rng.integers(2, 99, (80_000, 12)), "%d", ",")
    with start("neighbors", tmp_path / "t.csv", "--metric", "canberra", "-o", tmp_path / "out.csv") as process:
        process.stderr.readline()
        time.sleep(0.3)
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.communicate(timeout=30)[1]
    assert process.returncode == 130
    assert [file.name for file in tmp_path.iterdir()] == ["t.csv"]


def test_a_reader_may_stop_early(examples):
    with start("matrix", examples / "penguins.csv", "--quiet") as process:
        assert process.stdout.readline().startswith("id,0,1,2")
        process.stdout.close()
        assert process.stderr.read() == ""


def test_a_file_redirected_to_standard_input_is_not_overwritten(howfar_command, monkeypatch):
    before = Path("people.csv").read_text()
    with Path("people.csv").open() as redirected:
        monkeypatch.setattr("sys.stdin", redirected)
        assert "is the input" in howfar_command("neighbors", "-", "-o", "people.csv", status=2).err
    assert Path("people.csv").read_text() == before


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_disk_behind_standard_output_is_one_message(howfar_command, monkeypatch):
    with Path("/dev/full").open("w") as full, monkeypatch.context() as patch:
        patch.setattr("sys.stdout", full)
        assert "Cannot write to standard output" in howfar_command("neighbors", "people.csv", status=2).err
