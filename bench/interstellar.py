"""Even mappings with priced hops, on the chips that Interstellar ships."""

from collections.abc import Iterator

from mapping import MOST_MB, OBJECTIVES
from measure import Row, measure
from planning import shared_files

MOST_SECONDS = {"3_level_mem_baseline_asic": 1.0}
MOST_SECONDS_ELSEWHERE = 2.0


def shipped_chips() -> Iterator[Row]:
    """ResNet-18 on one thread. Every layer must be proven."""
    for chip in shared_files("peers/interstellar/arch/*.json"):
        most_seconds = MOST_SECONDS.get(chip.stem, MOST_SECONDS_ELSEWHERE)
        for objective in OBJECTIVES:
            arguments = ("--arch", str(chip), "--objective", objective, "--threads", "1")
            run = measure("map", "resnet18", *arguments)
            proofs = [layer["search"]["proven"] for layer in run.result["layers"]]
            quality = f"{sum(proofs)}/{len(proofs)} proven"
            yield Row(f"{chip.stem} {objective}", run, quality, most_seconds, MOST_MB, all(proofs))
