"""Hands a sweep's designs to Dask, and their outcomes back.

The sweep keeps its books in the engine, at the other end of a socket; src/commands/explore_cluster.h
describes the lines. The command runs this module for --scheduler, with the socket as its input.
"""

import contextlib
import importlib
import logging
import queue
import select
import socket
import sys
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from ._call import Request
from ._errors import BadInput

if TYPE_CHECKING:
    from distributed import Client

_FEWEST_IN_FLIGHT = 8  # So that an adaptive cluster without workers sees work to do.
_HEARTBEAT_SECONDS = 0.1
_RECOUNT_SECONDS = 2


def assess(setup: bytes, task: bytes) -> bytes:
    """What a worker runs. The two lines hold all that it needs, so it reads no file."""
    request = Request()
    request.poll = _leave_if_cancelled
    return request.run("assess", setup=setup, task=task)["text"]


def _leave_if_cancelled() -> None:
    """Dask cannot end a running task. It marks one that nobody waits for, and lets it run on."""
    dask: Any = importlib.import_module("distributed")
    worker = dask.get_worker()
    task = worker.state.tasks.get(worker.get_current_task())
    if task is None or task.state == "cancelled":
        raise dask.Reschedule  # No failure, and right even if it is wanted again by now.


@contextlib.contextmanager
def connect(scheduler: "Client | str") -> Iterator[Any]:
    """The client itself, or one of our own for an address."""
    if not isinstance(scheduler, str):
        yield scheduler
        return
    try:
        dask: Any = importlib.import_module("distributed")
    except ImportError as error:
        raise BadInput("Dask is not installed\n  pip install 'tilewright[dask]'") from error
    try:
        dask.comm.get_address_host(scheduler)  # A client would try a malformed one for a minute.
        client = dask.Client(scheduler, set_as_default=False)
    except (OSError, ValueError) as error:
        raise BadInput(f"cannot reach the Dask scheduler at '{scheduler}': {error}") from error
    with client:
        yield client


class _Relay:
    """Asks for a design only when a worker is nearly free, as a later one meets a better front."""

    def __init__(self, client: Any, sweep: socket.socket) -> None:
        self.client = client
        self.sweep = sweep
        self.running: set[Any] = set()
        self.done: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self.window = 0
        self.counted = -float("inf")
        self.incoming = select.poll()  # select() takes no descriptor above 1,023.
        self.incoming.register(sweep, select.POLLIN)

    def has_room(self) -> bool:
        if time.monotonic() - self.counted > _RECOUNT_SECONDS:
            self.window = max(_FEWEST_IN_FLIGHT, 2 * sum(self.client.nthreads().values()))
            self.counted = time.monotonic()
        return len(self.running) < self.window

    def run(self) -> None:
        with self.sweep.makefile("rb") as lines:
            # A task and not scattered data, so that Dask can make it again when its holder dies.
            setup = self.client.submit(bytes, lines.readline())
            more, sent = True, 0
            while more or self.running:
                if more and self.has_room():
                    self.sweep.sendall(b"\n")
                    task = lines.readline()
                    more = len(task) > 1 and task.endswith(b"\n")
                    if more:
                        sent += 1
                        self.submit(setup, task, priority=-sent)
                elif self.incoming.poll(0):
                    return  # It speaks only when asked, so it has ended.
                else:
                    self.pass_on_reply()

    def submit(self, setup: Any, task: bytes, priority: int) -> None:
        future = self.client.submit(assess, setup, task, pure=False, priority=priority)
        self.running.add(future)
        future.add_done_callback(self.done.put)

    def pass_on_reply(self) -> None:
        with contextlib.suppress(queue.Empty):
            future = self.done.get(timeout=_HEARTBEAT_SECONDS)
            self.sweep.sendall(future.result() + b"\n")
            self.running.remove(future)


def serve(client: Any, sweep: socket.socket) -> None:
    """Returns when the sweep needs no more, and raises what a task raised."""
    relay = _Relay(client, sweep)
    try:
        with contextlib.suppress(BrokenPipeError, ConnectionResetError):
            relay.run()
    finally:
        sweep.shutdown(socket.SHUT_RDWR)
        for future in relay.running:
            future.release()


def main() -> None:
    logging.disable(logging.ERROR)  # Dask logs the traceback of what it then raises.
    try:
        with connect(sys.argv[1]) as client:
            serve(client, socket.socket(fileno=sys.stdin.fileno()))
    except Exception as error:  # The command's user wants the cause, and no traceback.
        sys.exit(f"error: {str(error) or type(error).__name__}")


if __name__ == "__main__":
    # Under its own name, by which workers find `assess`.
    from tilewright import _relay

    _relay.main()
