"""The command line: arguments in, tables out.

Each command is a function in a module here, listed in app.py. They import the library inside the function, so that a
command pays only for what it uses.
"""

import gc
import os
import sys
from typing import NoReturn


def main() -> NoReturn:
    # A command is short and makes few cycles, so looking for them among the libraries' objects only takes time.
    gc.set_threshold(1_000_000)
    try:
        from howfar.cli.app import run

        status = run(sys.argv[1:])
        sys.stdout.flush()
    except KeyboardInterrupt:
        status = 130
    except BrokenPipeError:  # the reader has what it wanted, as with `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = 0
    gc.freeze()
    sys.exit(status)
