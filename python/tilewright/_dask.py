"""Has a sweep's designs assessed on Dask. The sweep keeps its books in the engine."""

import contextlib
import importlib
import logging
import os
import signal
import sys
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from . import _core
from ._errors import BadInput

if TYPE_CHECKING:
    from distributed import Client

_FEWEST_IN_FLIGHT = 8  # So that an adaptive cluster without workers sees work to do.
_HEARTBEAT_SECONDS = 0.05
_RECOUNT_SECONDS = 2


def _distributed() -> Any:
    try:
        return importlib.import_module("distributed")
    except ImportError as error:
        raise BadInput("Dask is not installed\n  pip install 'tilewright[dask]'") from error


def assess(setup: bytes, task: bytes) -> bytes:
    """What a worker runs. The two lines hold all that it needs, so it reads no file."""
    return _core.assess(setup, task, _leave_if_cancelled)


def _leave_if_cancelled() -> None:
    """Dask cannot end a running task. It marks one that nobody waits for, and lets it run on."""
    dask = _distributed()
    worker = dask.get_worker()
    task = worker.state.tasks.get(worker.get_current_task())
    if task is None or task.state == "cancelled":
        raise dask.Reschedule  # No failure, and right even if it is wanted again by now.


@contextlib.contextmanager
def _connect(scheduler: "Client | str") -> Iterator[Any]:
    """The client itself, or one of our own for an address."""
    if not isinstance(scheduler, str):
        yield scheduler
        return
    dask = _distributed()
    try:
        dask.comm.get_address_host(scheduler)  # A client would try a malformed one for a minute.
        client = dask.Client(scheduler, set_as_default=False)
    except (OSError, ValueError) as error:
        raise BadInput(f"cannot reach the Dask scheduler at '{scheduler}': {error}") from error
    with client:
        yield client


def sweep_on(scheduler: "Client | str", sweep: "_core.Sweep") -> None:
    """Takes a design only when a worker is nearly free, as a later one meets a better front."""
    running: set[Any] = set()
    with _connect(scheduler) as client, client.as_current():
        # A task and not scattered data, so that Dask can make it again when its holder dies.
        setup = client.submit(bytes, sweep.setup())
        sent, window, counted = 0, 0, -float("inf")
        try:
            while sweep.goes_on():
                if time.monotonic() - counted > _RECOUNT_SECONDS:
                    window = max(_FEWEST_IN_FLIGHT, 2 * sum(client.nthreads().values()))
                    counted = time.monotonic()
                while len(running) < window and (task := sweep.next_task()):
                    sent += 1
                    running.add(client.submit(assess, setup, task, pure=False, priority=-sent))
                if not running:
                    return
                with contextlib.suppress(TimeoutError):
                    _distributed().wait(running, _HEARTBEAT_SECONDS, "FIRST_COMPLETED")
                for future in [future for future in running if future.done()]:
                    sweep.finish(future.result())
                    running.remove(future)
        finally:
            for future in running:
                future.release()


def main() -> None:
    """The command, which hands over to this for --scheduler."""
    logging.disable(logging.ERROR)  # Dask logs the traceback of what it then raises.
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # The command sets its own handler.
    sys.exit(_core.run_program([os.fsencode(word) for word in sys.argv[1:]], sweep_on))
