"""Turn the ways in which a Dask cluster fails into one error that says what to do."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from howfar.errors import ClusterError, HowfarError

_START_AGAIN = "Start the cluster again, connect a new client, and repeat the call. No output was changed."


@contextmanager
def talking_to(client: Any) -> Iterator[None]:
    """What a task itself raises, such as a remote store's ConnectionError, is passed on. There may be no client."""
    if client is None:
        yield
        return
    import distributed

    if client.status != "running":
        raise ClusterError(f"The Dask scheduler has stopped, or the client is closed. {_START_AGAIN}")
    try:
        yield
    except HowfarError:
        raise
    except distributed.KilledWorker as error:
        raise ClusterError(
            "Every worker that took one part of the job died, most likely for lack of memory. Lower the budget "
            "with settings(memory=...), or give Dask collections smaller chunks."
        ) from error
    except Exception as error:
        is_cut_off = isinstance(error, distributed.CancelledError | distributed.comm.CommClosedError)
        if not is_cut_off and client.status == "running":
            raise
        raise ClusterError(f"The Dask scheduler has stopped, or has cancelled the job. {_START_AGAIN}") from error
