"""Sweeps of ResNet-18 on two threads, with and without skipping."""

from collections.abc import Iterator

from measure import Row, run_once

MOST_SECONDS = 60
# For each space, the fewest designs that a CPU second must settle.
LEAST_RATES = {"systolic": 0, "fixed": 400, "free": 12}


def sweeps() -> Iterator[Row]:
    for kind, least_rate in LEAST_RATES.items():
        arguments = ["explore", "resnet18", "--space", f"bench/{kind}_space.yaml", "--threads", "2"]
        skipping, whole = run_once(arguments), run_once([*arguments, "--no-skip"])
        same = skipping.result["front"] == whole.result["front"]
        counts = skipping.result["counts"]
        designs = len(whole.result["designs"])
        case = f"{designs} {kind} designs"
        quality = f"{counts['front']} on front, {counts['skipped']} skipped"
        yield Row(case, skipping, quality, MOST_SECONDS)
        rate = designs / skipping.cpu_s
        target = f", target {least_rate}" if least_rate else ""
        yield Row(
            f"{case} a CPU second", skipping, f"{rate:.1f}{target}", quality_met=rate >= least_rate
        )
        yield Row(
            f"{case}, no skipping", whole, "same front" if same else "other front", quality_met=same
        )
