"""A sweep on Dask needs no low descriptor, and frees its workers when it stops."""

import contextlib
import os
import resource
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import distributed
import pytest
import yaml
from support import ROOT

import tilewright as tw

pytestmark = pytest.mark.filterwarnings("ignore::tilewright.Notice")

# One design, whose search would outlast the test by far.
ENDLESS = {
    "arch": "chip.yaml",
    "schedule": True,
    "search_seconds": 3600,
    "vary": {"rows.size": [14]},
}
OPEN_CHIP = """levels:
  - {memory: dram, read_pj: 100, write_pj: 100, bandwidth: 64}
  - {memory: sram, size: 1 MiB, read_pj: 9, write_pj: 9}
  - {array: rows, size: 14}
  - {memory: buffer, size: 16 KiB, read_pj: 3, write_pj: 3}
  - {array: cols, size: 12}
  - {memory: regs, size: 512 B, read_pj: 1, write_pj: 1}
  - {compute: mac, pj: 1}
"""


@pytest.fixture
def client() -> Iterator[Any]:
    dask: Any = distributed
    options = {"protocol": "tcp", "host": "127.0.0.1", "dashboard_address": None}
    with dask.Client(processes=False, n_workers=1, threads_per_worker=1, **options) as client:
        yield client


def wait_until(holds: Callable[[], bool]) -> None:
    deadline = time.monotonic() + 60
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_with_over_1024_open_files(client: Any) -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= hard < 2048:
        pytest.skip("needs a limit of 2,048 open files")
    layer = tw.Layer("O[m,n] += W[n,k] * I[m,k]", {"m": 64, "n": 64, "k": 64})
    space = {"arch": "gemmini", "vary": {"rows.size": [8, 16]}}
    with contextlib.ExitStack() as stack:
        stack.callback(resource.setrlimit, resource.RLIMIT_NOFILE, (soft, hard))
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 2048), hard))
        for _ in range(1100):
            stack.callback(os.close, os.open(os.devnull, os.O_RDONLY))
        assert tw.explore(layer, space, scheduler=client).front == tw.explore(layer, space).front


@pytest.mark.parametrize("killed", [False, True])
def test_a_stopped_sweep_ends_its_searches(
    client: Any, killed: bool, monkeypatch: pytest.MonkeyPatch
) -> None:
    Path("chip.yaml").write_text(OPEN_CHIP)
    Path("space.yaml").write_text(yaml.safe_dump(ENDLESS))
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "python"))
    state = client.cluster.workers[0].state

    def searching() -> bool:
        return any(task.key.startswith("assess") for task in state.executing.copy())

    words = [
        "explore",
        "resnet50",
        "--space",
        "space.yaml",
        "--scheduler",
        client.scheduler.address,
    ]
    with subprocess.Popen(["tilewright", *words]) as sweep:
        try:
            wait_until(searching)
        finally:
            sweep.send_signal(signal.SIGKILL if killed else signal.SIGINT)
    wait_until(lambda: not searching())
    # A search that ran to its end would have succeeded.
    assert "RescheduleEvent" in {type(event).__name__ for event in state.stimulus_log.copy()}
