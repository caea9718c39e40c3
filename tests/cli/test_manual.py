import re
import shlex
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
BLOCKS = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/command-line.md").read_text(), re.DOTALL)


@pytest.mark.parametrize("line", "".join(BLOCKS).splitlines())
def test_the_manuals_commands_give_a_result(howfar_command, line):
    arguments = [ROOT / word if word.startswith("examples/") else word for word in shlex.split(line)[1:]]
    assert len((howfar_command(*arguments).out or Path("similar.csv").read_text()).splitlines()) > 1
