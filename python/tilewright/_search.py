"""Runs a search, and keeps what it had when Ctrl-C came."""

import threading
from typing import Any, TypeVar

from ._call import Call, warn
from ._records import Report

Answer = TypeVar("Answer", bound=Report)

_latest = threading.local()


def search(kind: type[Answer], command: str, call: Call, **options: object) -> Answer:
    _latest.stopped = None
    try:
        return kind._of(call.run(command, **options))
    except KeyboardInterrupt as interrupt:
        # No subclass takes its place: Python would then exit with 1 and not by the signal, and a
        # shell's loop would go on.
        if call.output.texts:
            _latest.stopped = (kind, call.output, call.notices)
            interrupt.add_note("tilewright.best_so_far() gives what the search had found.")
        raise


def best_so_far() -> Any:
    """The result of the latest search, if Ctrl-C stopped it and it had one; or else None."""
    stopped = getattr(_latest, "stopped", None)
    if stopped is None:
        return None
    kind, output, notices = stopped
    warn(notices)
    return kind._of(output)
