"""Runs the command on a model, and the real TFLite Micro interpreter on the result."""

from __future__ import annotations

import faulthandler
import json
import multiprocessing
import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from builder import unpack
from tflite_micro.python.tflite_micro.runtime import Interpreter

ROOT = Path(__file__).parents[2]
COMMAND = os.environ.get("TILEWRIGHT_COMMAND", str(ROOT / "build/tilewright"))
SHARED = Path(os.environ.get("TILEWRIGHT_SHARED", ROOT.parent / "shared"))
SHARED_MODELS = [
    path for path in sorted(SHARED.glob("peers/tflite*/*.tflite")) if "vela" not in path.name
]
LEVELS = ["none", "alias", "in-place", "overlap"]
AMPLE = 8 << 20


@dataclass
class Run:
    outputs: list[bytes]
    head: int
    used: int


@dataclass
class Bench:
    folder: Path
    capture: pytest.CaptureFixture[str]

    def command(self, model: bytes, verb: str, *flags: str) -> subprocess.CompletedProcess[str]:
        source = self.folder / "model.tflite"
        source.write_bytes(model)
        words = [COMMAND, verb, str(source), *flags]
        return subprocess.run(words, capture_output=True, text=True, check=False)

    def report(self, model: bytes, verb: str, *flags: str) -> Any:
        done = self.command(model, verb, "--json", *flags)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    def plan(self, model: bytes, *flags: str) -> tuple[bytes, Any]:
        target = self.folder / "planned.tflite"
        report = self.report(model, "plan", "-o", str(target), *flags)
        return target.read_bytes(), report

    def refusal(self, model: bytes) -> str:
        done = self.command(model, "plan")
        assert done.returncode == 2
        return done.stderr

    def run(self, model: bytes, arena: int = AMPLE, rounds: int = 4, decompression: int = 0) -> Run:
        """Several rounds, so that state and every branch count."""
        interpreter = Interpreter.from_bytes(
            model, arena_size=arena, alt_decompression_memory_size=decompression
        )
        main = unpack(model).subgraphs[0]
        random = np.random.default_rng(1)
        outputs = []
        for turn in range(rounds):
            for index in range(len(main.inputs)):
                details = interpreter.get_input_details(index)
                values = random.integers(-127, 128, details["shape"]) | 1  # No divisor is 0.
                if details["dtype"] == np.bool_:
                    values = np.full(details["shape"], turn >> (index % 2) & 1)
                scale = {np.float32: 1 / 63.7, np.int16: 61}.get(details["dtype"], 1)
                interpreter.set_input((values * scale).astype(details["dtype"]), index)
            interpreter.invoke()
            outputs += [interpreter.get_output(o).tobytes() for o in range(len(main.outputs))]
        self.capture.readouterr()
        interpreter.print_allocations()
        figures = dict(re.findall(r"Arena allocation (\w+) (\d+)", self.capture.readouterr().err))
        return Run(outputs, int(figures["head"]), int(figures["total"]))

    def check(self, model: bytes, before: Run, *flags: str, rounds: int = 4) -> Any:
        planned, report = self.plan(model, *flags)
        declared = report["kernels"]["reference"]["declare_bytes"]
        assert report["unknown_needs"] == []
        assert starts_in(planned, declared)
        after = self.run(planned, declared, rounds)
        assert after.outputs == before.outputs
        assert after.head == report["kernels"]["reference"]["head_bytes"]
        assert after.head <= before.head
        too_little = min(int(declared / 1.15), declared - 768)
        assert too_little <= after.used or not starts_in(planned, too_little)
        return report


def starts_in(model: bytes, arena: int) -> bool:
    """In a process of its own, since the interpreter may crash in too small an arena."""

    def start() -> None:
        faulthandler.disable()  # Or each expected crash prints its stack.
        Interpreter.from_bytes(model, arena_size=arena)

    child = multiprocessing.get_context("fork").Process(target=start)
    child.start()
    child.join()
    return child.exitcode == 0


@pytest.fixture(name="bench")
def bench_fixture(tmp_path: Path, capfd: pytest.CaptureFixture[str]) -> Bench:
    return Bench(tmp_path, capfd)
