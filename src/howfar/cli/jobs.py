"""The option that runs a command on a Dask cluster."""

import functools
import inspect
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from howfar.cli.options import option, with_parameters
from howfar.config import settings
from howfar.errors import ClusterError

_CONNECT_SECONDS = 10
_OPTION = option("scheduler", ["--scheduler"], str, "ADDRESS", "Run on the workers of this Dask scheduler.")


def takes_scheduler(command: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(command)
    def with_settings(*, scheduler: str | None, **arguments: Any) -> None:
        with _connected(scheduler) as client, settings(client=client):
            command(**arguments)

    return with_parameters(with_settings, [*inspect.signature(command).parameters.values(), _OPTION])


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
