"""Each Python function, once imported, beside its command. It needs `make python`."""

import json
import os
import random
import statistics
import tempfile
from collections.abc import Iterator
from contextlib import chdir
from pathlib import Path

from measure import COMMAND, ROOT, Row, Run, ask

MOST_RATIO = 1.2
MOST_RUNS = 9
ENOUGH_SECONDS = 2.0
PYTHON = os.environ.get("TILEWRIGHT_PYTHON", str(ROOT / "build" / "venv" / "bin" / "python"))

# Times the first call in a process. Its peak is read from the kernel, since that of getrusage()
# starts from the parent's.
WORKER = """
import json, re, sys, time, warnings
sys.path.insert(0, sys.argv[1])
import tilewright as tw
warnings.simplefilter("ignore")
setup, call = json.load(sys.stdin)
exec(setup)
call = compile(call, "call", "eval")
wall, cpu = time.perf_counter(), time.process_time()
kept = eval(call)
wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
peak_kib = re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]
print(json.dumps([wall, cpu, int(peak_kib) * 1024 / 1e6]))
"""

PRODUCT = {"name": "fc", "einsum": "O[m,n] += W[m,k] * I[k,n]", "sizes": {"m": 16, "n": 8, "k": 32}}
# Per size: the workload, as the command and as Python name it.
WORKLOADS = {
    "one product": ("product.yaml", '"product.yaml"'),
    "resnet18": ("resnet18", '"resnet18"'),
    "320 llama": ("llama-decode --dim blocks=320", 'dims={"blocks": 320}, workload="llama-decode"'),
}

# Its name, the command's arguments, what Python does first, and the call with a look at its result.
Case = tuple[str, str, str, str]


def cases_on(size: str, words: str, workload: str) -> Iterator[Case]:
    on_edge, edge = f"{words} --arch edge --json", f'{workload}, arch="edge"'
    source = workload.replace("workload=", "source=")
    mapped = f"mapped = tw.map({edge})"
    Path("mapped.json").write_text(
        ask([COMMAND, "map", *on_edge.split(), "--save", "saved.yaml"], cwd=".")[0]
    )
    saved, native = f"{on_edge} --mapping saved.yaml", f"convert {words} --to native"
    ask([COMMAND, *native.split(), "-o", "native.yaml"], cwd=".")
    yield "inspect", f"inspect {words} --json", "", f"tw.inspect({workload}).total"
    yield "map", f"map {on_edge}", "", f"tw.map({edge}).total"
    yield "eval", f"eval {saved}", mapped, f"tw.eval({edge}, mapping=mapped).total"
    compare = "compare mapped.json mapped.json --json"
    yield "compare", compare, mapped, "tw.compare(mapped, mapped).total"
    yield "plan", f"plan {words} --json", "", f"tw.plan({workload}).arena_bytes"
    yield "schedule", f"schedule {on_edge}", "", f"tw.schedule({edge}).total"
    yield "dataflows", f"dataflows {on_edge}", "", f"tw.dataflows({edge})"
    yield "convert", native, "", f'tw.convert({source}, to="native")'
    yield "Workload.load", native, "", f"tw.Workload.load({source})"
    in_code = f'net = tw.Workload.load({source}); chip = tw.Chip.load("edge")'
    yield "map in code", "map native.yaml --arch edge --json", in_code, "tw.map(net, chip).total"
    sweep = f"explore {words} --space space.yaml --json"
    yield "explore", sweep, "", f'tw.explore({workload}, space="space.yaml").front'
    if size == "one product":
        yield "simulate", f"simulate {saved}", mapped, f"tw.simulate({edge}, mapping=mapped).total"


def other_cases() -> Iterator[Case]:
    yield "list", "list --json", "", "tw.list().chips"
    yield "Chip.load", "convert edge --to native", "", 'tw.Chip.load("edge")'
    levels = (
        "{memory: dram, bandwidth: 64}, {memory: sram}, {array: lanes, size: 16}, {compute: mac}"
    )
    Path("npu.yaml").write_text(f"{{unknown: [dram.bandwidth], levels: [{levels}]}}")
    dice = random.Random(1)
    for rows in (10, 2000):
        sizes = [(dice.randint(1, 64), dice.randint(1, 512)) for _ in range(rows)]
        lines = [f"{16 * k},{c},k{k} [sram] c{c} k16@lanes,{5 * k * c + 99}\n" for k, c in sizes]
        Path("runs.csv").write_text("k,c,mapping,cycles\n" + "".join(lines))
        call = 'tw.calibrate("runs.csv", "npu.yaml").fitted'
        yield f"calibrate {rows:,} rows", "calibrate runs.csv --arch npu.yaml --json", "", call


def beside_command(name: str, words: str, setup: str, call: str) -> Row:
    calls: list[list[float]] = []
    commands: list[float] = []
    while len(calls) < MOST_RUNS and sum(commands) < ENOUGH_SECONDS:
        commands.append(ask([COMMAND, *words.split()], cwd=".")[1])
        printed, _ = ask([PYTHON, "-c", WORKER, ROOT / "python"], [setup, call], cwd=".")
        calls.append(json.loads(printed))
    wall_s, cpu_s, peak_mb = map(statistics.median, zip(*calls, strict=True))
    ratio = cpu_s / statistics.median(commands)
    quality = f"{ratio:.2f}x its command, of {MOST_RATIO}x"
    return Row(name, Run(wall_s, cpu_s, peak_mb, None), quality, quality_met=ratio <= MOST_RATIO)


def functions() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        Path("product.yaml").write_text(json.dumps({"layers": [PRODUCT]}))
        Path("space.yaml").write_text("{arch: edge, vary: {buffer.size: [8 KiB, 16 KiB, 32 KiB]}}")
        for size, names in WORKLOADS.items():
            for name, *case in cases_on(size, *names):
                yield beside_command(f"{name} {size}", *case)
        for other in other_cases():
            yield beside_command(*other)
