"""Whole networks through `map`, on two threads."""

import statistics
import tempfile
from collections.abc import Iterator
from pathlib import Path

from measure import Row, Run, measure, proof_of, run_once, write_network

OBJECTIVES = ("energy", "cycles", "edp")
MOST_MB = 100
LEAST_SPEEDUP = 1.7
START_UP_SECONDS = 0.0015


def map_rows(network: str, chip: str, most_seconds: float | None, *flags: str) -> Iterator[Row]:
    """A case with a target for time must also be proven."""
    for objective in OBJECTIVES:
        arguments = ("--arch", chip, "--objective", objective, "--threads", "2", *flags)
        run = measure("map", network, *arguments)
        proven = all(layer["search"]["proven"] for layer in run.result["layers"])
        case = f"{network} {Path(chip).stem} {objective}"
        yield Row(
            case, run, proof_of(run)[0], most_seconds, MOST_MB, proven or most_seconds is None
        )


def fixed_unrolling() -> Iterator[Row]:
    yield from map_rows("resnet18", "bench/fixed_unrolling.yaml", 0.05)


def free_unrolling() -> Iterator[Row]:
    chips = [chip["name"] for chip in run_once(["list"]).result["chips"]]
    for network, most_seconds in (("resnet18", 2), ("resnet50", 3), ("bert-base", 3)):
        for chip in chips:
            yield from map_rows(network, chip, most_seconds)


def even_mappings() -> Iterator[Row]:
    for chip in run_once(["list"]).result["chips"]:
        yield from map_rows("resnet18", chip["name"], 2, "--mapping", "bench/even.yaml")


def hard_case() -> Iterator[Row]:
    yield from map_rows("resnet18", "bench/no_bypass.yaml", None)


def nearly_proven(case: str, run: Run) -> Row:
    """A case of the depth-first driver. Beside a baseline, it may take a quarter of that's time."""
    quality, gap = proof_of(run)
    met = gap <= 0.01
    if baseline := run.baseline:
        change = run.result["total"]["energy_pj"] / baseline.result["total"]["energy_pj"] - 1
        quality += f"; baseline {proof_of(baseline)[0]}; energy {change:+.3%}"
        met = met and run.cpu_s <= baseline.cpu_s / 4
    return Row(case, run, quality, 10, 500, met)


def start_up() -> Iterator[Row]:
    """One small product, whose time is mostly that of any run."""
    layer = {"name": "product", "einsum": "O[m,n] += W[m,k] * I[k,n]"}
    with tempfile.TemporaryDirectory() as folder:
        layers = [layer | {"sizes": {"m": 512, "k": 256, "n": 256}}]
        run = measure("map", write_network(Path(folder) / "one.yaml", layers), "--arch", "gemmini")
    quality = f"{1000 * run.cpu_s:.2f} ms of {1000 * START_UP_SECONDS:g}"
    yield Row("one product gemmini", run, quality, quality_met=run.cpu_s <= START_UP_SECONDS)


def two_threads() -> Iterator[Row]:
    """Wall time on one thread over that on two. It needs two idle cores."""
    chips = [chip["name"] for chip in run_once(["list"]).result["chips"]]
    walls = []
    for chip in chips:
        for objective in OBJECTIVES:
            arguments = ("map", "resnet50", "--arch", chip, "--objective", objective, "--threads")
            one, two = measure(*arguments, "1"), measure(*arguments, "2")
            walls.append((one.wall_s, two.wall_s))
            same = one.result["total"] == two.result["total"]
            quality = f"{one.wall_s / two.wall_s:.2f}x" + ("" if same else ", another answer")
            yield Row(f"resnet50 {chip} {objective}", two, quality, quality_met=same)
    one_s, two_s = map(sum, zip(*walls, strict=True))
    typical = statistics.geometric_mean(alone / both for alone, both in walls)
    quality = f"{one_s / two_s:.2f}x of {LEAST_SPEEDUP}x; geometric mean {typical:.2f}x"
    met = one_s / two_s >= LEAST_SPEEDUP
    yield Row("all of them", Run(two_s, 0, 0, None), quality, quality_met=met)
