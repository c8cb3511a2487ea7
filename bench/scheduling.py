"""Whole networks through `schedule`, on two threads."""

import json
import math
import os
import signal
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from measure import ROOT, Row, Run, children_cpu_s, run_once

SHARED = Path(os.environ.get("TILEWRIGHT_SHARED", ROOT.parent / "shared"))
ZIGZAG = SHARED / "peers" / "zigzag"
MODES = {"unfused": "layer_by_layer", "fused": "total"}
# From AccelForge's regression results at commit 1c1929c2: 16 bits, 2,048 tokens, least EDP.
RECORDED_PJ = {"unfused": 1.3358087807e12, "fused": 1.1751300276e12}
# AccelForge may take so many times our CPU time, and at most so long.
PEER_TIMES_OURS = 100
PEER_MOST_SECONDS = 120


def schedule(network: str | Path, chip: str | Path, *flags: str, objective: str = "energy") -> Run:
    search = ("--objective", objective, "--threads", "2")
    return run_once(["schedule", str(network), "--arch", str(chip), *search, *flags])


def gain(run: Run, figure: str) -> float:
    return float(run.result["layer_by_layer"][figure] / run.result["total"][figure])


def lacks_shared() -> bool:
    if not SHARED.exists():
        print(f"skipped: needs {SHARED}")
    return not SHARED.exists()


def speed() -> Iterator[Row]:
    for network in ("resnet50", "mobilenetv2", "bert-base"):
        for chip in ("edge", "eyeriss", "gemmini", "simba", "tpu"):
            run = schedule(network, chip)
            quality = f"{gain(run, 'energy_pj'):.2f}x less energy"
            yield Row(f"{network} {chip}", run, quality, 10, 1000)
    for blocks in (1, 32):
        run = schedule("llama-prefill", "tpu", "--dim", f"blocks={blocks}")
        quality = f"{gain(run, 'energy_pj'):.2f}x less energy"
        yield Row(f"llama-prefill tpu, {blocks} blocks", run, quality, 10, 1000)
    run = schedule("bert-base", "tpu", "--dim", "tokens=4096")
    yield scores_row("bert-base tpu, 4096 tokens", run, 12 * 4096 * 4096)
    if not lacks_shared():
        run = schedule(SHARED / "peers/onnx/albert_xxlarge.onnx", "tpu")
        yield scores_row("albert_xxlarge.onnx tpu", run, 4 * 64 * 512 * 512)


def scores_row(case: str, run: Run, scores_bytes: int) -> Row:
    """No other activation of these networks is as large as the scores of all heads."""
    offchip = [t for t in run.result["tensors"] if not t["on_chip"] and not t["constant"]]
    leaked = sum(t["size"] == scores_bytes for t in offchip)
    leaked += sum(not b["on_chip"] for group in run.result["groups"] for b in group["buffers"])
    quality = f"{leaked} scores off chip, {gain(run, 'energy_pj'):.1f}x less"
    return Row(case, run, quality, 10, 1000, quality_met=leaked == 0)


def traffic() -> Iterator[Row]:
    if lacks_shared():
        return
    run = schedule(SHARED / "peers/onnx/fsrcnn.onnx", ZIGZAG / "hardware/meta_prototype.yaml")
    less = gain(run, "energy_pj")
    yield Row("fsrcnn meta_prototype", run, f"{less:.2f}x less energy", quality_met=less >= 5)
    for network in ("resnet18", "mobilenetv2"):
        for chip in ("tpu_like", "edge_tpu_like", "meta_prototype"):
            run = schedule(ZIGZAG / f"workload/{network}.onnx", ZIGZAG / f"hardware/{chip}.yaml")
            over = (
                run.result["total"]["offchip_bytes"] / run.result["offchip_lower_bound_bytes"] - 1
            )
            yield Row(
                f"{network} {chip}", run, f"{over:.1%} over the least", quality_met=over <= 0.1
            )


def memory() -> Iterator[Row]:
    cases: list[tuple[str | Path, int]] = [("mobilenetv2", 300_000)]
    if not lacks_shared():
        models = json.loads((SHARED / "reference/memory/models.json").read_text())["models"]
        cases += [
            (SHARED / "peers/tflite" / name, model["vela_size_sram_bytes"])
            for name, model in models.items()
            if model.get("vela_size_sram_bytes") and model["vela_cpu_operators"] <= 1
        ]
    for network, most in cases:
        run = schedule(network, "edge", objective="memory")
        peak = run.result["total"]["peak_bytes"]
        yield Row(Path(network).stem, run, f"{peak:,} B, target {most:,}", quality_met=peak <= most)


def gpt3(bits: int, objective: str) -> Run:
    """AccelForge's sums are as wide as its operands. The search ends by itself, as there."""
    chip = (ROOT / "bench/tpu_v4i.yaml").read_text()
    with tempfile.NamedTemporaryFile("w", suffix=".yaml") as file:
        file.write(chip.replace("accumulator: 8", f"accumulator: {bits}"))
        file.flush()
        flags = ["--bits", str(bits), "--time-limit", "600"]
        return schedule("bench/gpt3.yaml", file.name, *flags, objective=objective)


def run_peer(python: str, mode: str, seconds: int) -> tuple[float, float | None]:
    """AccelForge's CPU seconds, and its energy unless the cap cut it off."""
    script = str(ROOT / "bench" / "accelforge_peer.py")
    command = ["prlimit", f"--cpu={seconds}", python, script, mode, "2048"]
    before = children_cpu_s()
    with tempfile.TemporaryDirectory() as folder:  # It draws its mapping there, with Graphviz.
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    cpu_s = children_cpu_s() - before
    if done.returncode == 0:
        return cpu_s, float(json.loads(done.stdout)["energy_pj"])
    if done.returncode in (-signal.SIGKILL, -signal.SIGXCPU) and cpu_s >= 0.95 * seconds:
        return cpu_s, None
    raise SystemExit(f"AccelForge failed:\n{done.stderr[-1000:]}")


def against_accelforge() -> Iterator[Row]:
    for objective in ("energy", "edp"):
        run = gpt3(16, objective)
        for mode, ours in MODES.items():
            energy = run.result[ours]["energy_pj"] / RECORDED_PJ[mode]
            quality = f"{energy:.4f}x its recorded energy"
            yield Row(f"gpt3 {mode} {objective}", run, quality, quality_met=round(energy, 4) <= 1)

    python = os.environ.get("ACCELFORGE_PYTHON")
    if python is None:
        print("skipped: set ACCELFORGE_PYTHON to a Python that has accelforge 1.0.467")
        return
    run = gpt3(8, "energy")  # The width of its example.
    cap = math.ceil(min(PEER_TIMES_OURS * run.cpu_s, PEER_MOST_SECONDS))
    for mode, ours in MODES.items():
        peer_s, peer_pj = run_peer(python, mode, int(os.environ.get("ACCELFORGE_CPU_SECONDS", cap)))
        sooner = math.floor(peer_s / run.cpu_s)
        quality, met = f"more than {sooner}x sooner", sooner >= 20
        if peer_pj is not None:
            energy = run.result[ours]["energy_pj"] / peer_pj
            quality, met = f"{energy:.4f}x energy, {sooner}x sooner", met and round(energy, 4) <= 1
        ended = "cut off at" if peer_pj is None else "done in"
        yield Row(f"gpt3 {mode}, {ended} {peer_s:.0f} CPU s", run, quality, quality_met=met)
