"""How time and memory grow with the layers of a network, and with the size of its file."""

import random
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from measure import Row, measure
from onnx_file import write_residual_blocks

# Ten times the layers may cost so many times the CPU time or memory: n log n, and some noise.
MOST_GROWTH = 13
MOST_LLAMA_CPU_S = 0.016
# No search ends for lack of time, which would hide its growth.
SEARCH = ("--arch", "edge", "--objective", "energy", "--threads", "1", "--time-limit", "600")

# Writes a network of so many blocks into a folder, and returns the arguments that name it.
Family = Callable[[Path, int], list[str]]


def llama(_: Path, blocks: int) -> list[str]:
    return ["llama-decode", "--dim", f"blocks={blocks}"]


def equal_blocks(folder: Path, blocks: int) -> list[str]:
    return [write_residual_blocks(folder / "equal.onnx", 64, 128, [512] * blocks)]


def different_blocks(folder: Path, blocks: int) -> list[str]:
    hidden = random.Random(1).sample(range(128, 1024), blocks)
    return [write_residual_blocks(folder / "different.onnx", 64, 128, hidden)]


# The command, the family, and the blocks of the smaller network.
CASES: list[tuple[str, Family, int]] = [
    ("inspect", llama, 32),
    ("inspect", equal_blocks, 500),
    ("map", llama, 32),
    ("map", equal_blocks, 200),
    ("map", different_blocks, 50),
    ("schedule", llama, 32),
    ("schedule", equal_blocks, 100),
    ("schedule", different_blocks, 4),
    ("plan", llama, 100),
    ("plan", equal_blocks, 1000),
    ("plan", different_blocks, 80),
]


def more_layers() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        for command, family, blocks in CASES:
            flags = SEARCH if command in ("map", "schedule") else ()
            few, many = (
                measure(command, *family(Path(folder), n), *flags) for n in (blocks, 10 * blocks)
            )
            time, memory = many.cpu_s / few.cpu_s, many.peak_mb / few.peak_mb
            case = f"{command} {10 * blocks:,} {family.__name__.replace('_', ' ')}"
            quality = f"{time:.1f}x time, {memory:.1f}x memory"
            yield Row(case, many, quality, quality_met=max(time, memory) <= MOST_GROWTH)


def equal_layers() -> Iterator[Row]:
    """Equal layers are posed, searched and written once."""
    run = measure("map", "llama-decode", "--arch", "edge")
    layers = f"{len(run.result['layers']):,} layers"
    met = run.cpu_s <= MOST_LLAMA_CPU_S
    quality = f"{layers}, {run.cpu_s * 1e3:.1f} of {MOST_LLAMA_CPU_S * 1e3:g} CPU ms"
    yield Row("map llama-decode", run, quality, quality_met=met)
    run = measure("map", "llama-decode", "--arch", "edge", "--dim", "blocks=320")
    yield Row("map 320 llama", run, f"{len(run.result['layers']):,} layers", most_mb=60)


def large_file() -> Iterator[Row]:
    """Just under the 2 GiB that a protobuf message may have."""
    tokens, width, hidden = 128, 2048, [8192] * 15
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "large.onnx"
        run = measure("inspect", write_residual_blocks(path, tokens, width, hidden))
        case = f"inspect {path.stat().st_size / 1e9:.2f} GB of ONNX"
    macs = run.result["total"]["macs"]
    met = macs == 2 * tokens * width * sum(hidden)
    yield Row(case, run, f"{macs:,} MACs", most_mb=200, quality_met=met)
