"""Long work leaves other threads running, and stops on Ctrl-C."""

import os
import signal
import threading
import time
import warnings
from collections.abc import Callable

import pytest

import tilewright as tw

LONG = 600  # Seconds. Work that ignored the signal would pass the limit of the test.

SIZES = {"c": 509, "y": 113, "x": 113, "r": 5, "s": 5}
HARD = tw.Workload(
    layers=[
        tw.Layer("O[k,y,x] += W[k,c,r,s] * I[c,y+r,x+s]", SIZES | {"k": k}, bits=16)
        for k in (499, 503, 521)
    ]
)
OPEN = tw.Chip.load("eyeriss") | {"constraints": {"bypass": False}}


def search() -> object:
    return tw.map(HARD, OPEN, time_limit=LONG)


def schedule() -> object:
    return tw.schedule("resnet50", "eyeriss", time_limit=LONG)


def walk() -> object:
    layer = tw.Layer("O[m,n] += W[m,k] * I[k,n]", {"m": 1500, "n": 1500, "k": 1500})
    chip = tw.Chip(levels=[{"memory": "dram"}, {"compute": "mac"}])
    return tw.simulate(layer, chip, tw.map(layer, chip))


def interrupt(work: Callable[[], object]) -> KeyboardInterrupt:
    # The timer is Python code, so it fires only if the work has let go of the interpreter.
    timer = threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT))
    start = time.process_time()
    timer.start()
    try:
        with pytest.raises(KeyboardInterrupt) as raised:
            work()
    finally:
        timer.cancel()
    assert time.process_time() - start < 30
    assert tw.inspect("resnet18").total.macs == 1_814_073_344
    return raised.value


def test_a_search_keeps_its_best_so_far() -> None:
    error = interrupt(search)
    assert type(error) is KeyboardInterrupt  # Or an uncaught one would not end a shell's loop.
    assert "best_so_far" in error.__notes__[0]
    best = tw.best_so_far()
    assert best.total.search.lower_bound <= best.total.search.value
    assert best.total.search.cut_off
    assert tw.eval(HARD, OPEN, best).total.energy_pj == best.total.energy_pj

    tw.map("resnet18", "edge", layers="head.fc")
    assert tw.best_so_far() is None


def test_notices_wait_for_the_best_so_far() -> None:
    with warnings.catch_warnings():
        warnings.simplefilter("error", tw.Notice)
        interrupt(schedule)
    with pytest.warns(tw.Notice, match="keeps its own 8 bits"):
        assert tw.best_so_far().total.macs >= 4_089_184_256


def test_a_walk_has_nothing_to_keep() -> None:
    assert not hasattr(interrupt(walk), "__notes__")
    assert tw.best_so_far() is None
