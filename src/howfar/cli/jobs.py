"""The options that say where a job runs, and in how much memory. They are `howfar.settings`."""

import functools
import inspect
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from howfar.cli.options import option, with_parameters
from howfar.config import settings
from howfar.errors import ClusterError

_CONNECT_SECONDS = 10
_OPTIONS = [
    option("memory", ["--memory"], str, "SIZE", "The most to work in, as in 500MB. [default: half of what is free]"),
    option("scheduler", ["--scheduler"], str, "ADDRESS", "Run on the workers of this Dask scheduler."),
]


def takes_job_options(command: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(command)
    def with_settings(*, memory: str | None, scheduler: str | None, **arguments: Any) -> None:
        with settings(memory=memory), _connected(scheduler) as client, settings(client=client):
            command(**arguments)

    return with_parameters(with_settings, [*inspect.signature(command).parameters.values(), *_OPTIONS])


def _connected(address: str | None) -> AbstractContextManager[Any]:
    if address is None:
        return nullcontext()
    try:
        import distributed
    except ImportError:
        raise ClusterError('--scheduler needs Dask. Install howfar with its extra: pip install ".[dask]".') from None
    try:
        client: AbstractContextManager[Any] = distributed.Client(address, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise ClusterError(
            f"Cannot reach a Dask scheduler at {address} ({error}). Start one with `dask scheduler`, and give the "
            "address that it prints."
        ) from None
    return client
