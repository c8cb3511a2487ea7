"""Sweeps of chips, on local threads or on Dask."""

import functools
import sys
import time
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Unpack

from . import _dask
from ._call import Call, LoadOptions, Path, Sources
from ._search import search
from .results import Exploration

if TYPE_CHECKING:
    from distributed import Client


def explore(
    workload: Sources,
    space: Path | Mapping[str, Any],
    arch: Sources | None = None,
    *,
    record: Path | None = None,
    scheduler: "Client | str | None" = None,
    no_skip: bool = False,
    progress: bool = True,
    threads: int | None = None,
    time_limit: float | None = None,
    **load: Unpack[LoadOptions],
) -> Exploration:
    """Sweeps the designs of a space for the Pareto front of energy, latency and area.

    Each workload of a list is a network of its own. `scheduler` is a Dask client or a scheduler's
    address. With `record`, a sweep that was stopped or killed goes on where it was.
    """
    if isinstance(space, Mapping) and isinstance(space.get("arch"), Mapping):
        arch = space["arch"] if arch is None else arch
        space = {key: value for key, value in space.items() if key != "arch"}
    call = Call(workload, arch, None, None, load)
    call.keywords["space"] = call.names(space, "space")[0]
    if scheduler is not None:
        call.cluster = functools.partial(_dask.sweep_on, scheduler)
    line = _ProgressLine()
    call.progress = line.show if progress else None
    options = {"record": record, "no_skip": no_skip, "threads": threads, "time_limit": time_limit}
    try:
        return search(Exploration, "explore", call, **options)
    finally:
        line.end()


class _ProgressLine:
    """Rewrites one line each second, and is silent in the first."""

    def __init__(self) -> None:
        self.text = ""
        self.shown = False
        self.last = time.monotonic()

    def show(self, state: str) -> None:
        self.text = f"\r{state} "
        if time.monotonic() - self.last >= 1:
            self.shown, self.last = True, time.monotonic()
            print(self.text, end="", file=sys.stderr, flush=True)

    def end(self) -> None:
        if self.shown:
            print(self.text, file=sys.stderr)
