import io
import sys
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest

from howfar.cli.app import run


@pytest.fixture
def examples():
    return Path(__file__).parents[2] / "examples"


@pytest.fixture
def howfar_command(capsys, monkeypatch, tmp_path):
    """Run a command in this process, in a folder that has people.csv."""
    monkeypatch.chdir(tmp_path)
    Path("people.csv").write_text("id,age,city\nann,30,Oslo\n-5,32,Oslo\n007,50,Lima\n@cy,61,Pune\n")

    def command(*arguments, status=0, terminal=False):
        monkeypatch.setattr(sys.stdout, "isatty", lambda: terminal)
        found = run([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        assert found == status, err
        as_text = dict.fromkeys(("id", "neighbor", "other"), str)
        frame = pd.read_csv(io.StringIO(out), dtype=as_text, keep_default_na=False) if out and not terminal else None
        return SimpleNamespace(out=out, err=err, frame=frame)

    return command
