"""Planned models in the real TFLite Micro interpreter."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import pytest
from builder import pack, unpack
from harness import LEVELS, SHARED_MODELS, Bench, bench_fixture  # noqa: F401
from models import IN_PLACE, NETWORKS
from tflite_micro.python.tflite_micro.runtime import Interpreter


@pytest.mark.parametrize("name", NETWORKS)
def test_a_plan_changes_no_output(bench: Bench, name: str) -> None:
    model = NETWORKS[name]()
    before = bench.run(model)
    assert len(set(before.outputs)) > 1
    for level in LEVELS:
        bench.check(model, before, "--reuse", level)
    bench.check(model, before, "--reorder")
    bench.check(model, before, "--reorder", "--reuse", "overlap")


@pytest.mark.parametrize("name", IN_PLACE)
def test_a_kernel_works_in_place(bench: Bench, name: str) -> None:
    model = IN_PLACE[name]()
    report = bench.check(model, bench.run(model))
    assert report["buffers"][-1]["overwrites"]


@pytest.mark.parametrize("path", SHARED_MODELS, ids=lambda path: path.stem)
def test_a_shared_model(bench: Bench, path: Path) -> None:
    model = path.read_bytes()
    rounds = 1 if len(model) > 400_000 else 4
    before = bench.run(model, rounds=rounds)
    for level in LEVELS:
        bench.check(model, before, "--reuse", level, "--reorder", rounds=rounds)


def test_a_capacity_judges_the_size_to_declare(bench: Bench) -> None:
    model = NETWORKS["recurrent_int8"]()
    report = bench.plan(model)[1]
    declared = report["declare_bytes"]
    assert bench.plan(model, "--capacity", str(declared))[1]["fits"]
    assert bench.command(model, "plan", "--capacity", str(declared - 1)).returncode == 1
    short = bench.command(model, "plan", "--capacity", str(report["arena_bytes"]))
    assert short.returncode == 1
    assert f"It cannot fit {report['arena_bytes']:,} B: proven" in short.stdout


def test_no_proof_is_claimed_against_a_capacity_that_some_kernels_meet(bench: Bench) -> None:
    model = NETWORKS["residuals_int8"]()
    report = bench.plan(model)[1]
    capacity = report["kernels"]["reference"]["declare_bytes"]
    assert capacity < report["declare_bytes"]
    short = bench.command(model, "plan", "--capacity", str(capacity))
    assert short.returncode == 1
    assert f"It fits {capacity:,} B only with these kernels: reference" in short.stdout
    assert (
        '"proven": false'
        in bench.command(model, "plan", "--capacity", str(capacity), "--json").stdout
    )


def test_the_headline_is_enough_for_every_library(bench: Bench) -> None:
    report = bench.plan(NETWORKS["residuals_int8"]())[1]
    sizes = {name: row["declare_bytes"] for name, row in report["kernels"].items()}
    assert report["declare_bytes"] == max(sizes.values()) > sizes["reference"]


def test_overlap_declares_only_for_the_reference_kernels(bench: Bench) -> None:
    model, header = NETWORKS["residuals_int8"](), bench.folder / "arena.h"
    assert list(bench.plan(model, "--reuse", "overlap")[1]["kernels"]) == ["reference"]
    bench.command(model, "plan", "--reuse", "overlap", "-o", str(header))
    assert "DECLARE_BYTES_REFERENCE" in header.read_text()
    assert "CMSIS" not in header.read_text()


def test_weights_after_the_flatbuffer_come_within_reach(bench: Bench) -> None:
    model = NETWORKS["branches"]()
    table, end, after = unpack(model), 2 * len(model), b""
    for buffer in table.buffers[1:]:
        buffer.offset, buffer.size = end + len(after), len(buffer.data)
        after += buffer.data.tobytes()
        buffer.data = None
    bench.check(pack(table).ljust(end, b"\0") + after, bench.run(model))


def test_padding_overlaps_its_input(bench: Bench) -> None:
    model = NETWORKS["padded_int8"]()
    assert bench.plan(model, "--reuse", "overlap")[1]["arena_bytes"] < (12 * 12 + 15 * 15) * 16


def test_a_reordered_model_is_written_reordered(bench: Bench) -> None:
    model = NETWORKS["branches"]()
    assert bench.run(bench.plan(model, "--reorder")[0]).head < 0.6 * bench.run(model).head


@pytest.mark.parametrize(
    "name", ["keywords_int8", "decoder_int8", "residuals_int8", "recurrent_int8"]
)
def test_kept_inputs_survive_the_kernels_scratch(bench: Bench, name: str) -> None:
    """The planned model gets an extra output, which no operator touches, at its input's offset."""
    planned, report = bench.plan(NETWORKS[name](), "--keep-inputs")
    table = unpack(planned)
    main = table.subgraphs[0]
    source = main.tensors[main.inputs[0]]
    plan = table.buffers[table.metadata[-1].buffer]
    words = plan.data.view("<i4").tolist()
    words[2] += 1
    plan.data = np.array([*words, words[3 + main.inputs[0]]], "<i4").view(np.uint8)
    main.outputs = [*main.outputs, len(main.tensors)]
    main.tensors.append(source)
    interpreter = Interpreter.from_bytes(pack(table), arena_size=report["declare_bytes"] + 1024)
    values = np.random.default_rng(2).integers(-127, 128, source.shape, np.int8)
    interpreter.set_input(values, 0)
    interpreter.invoke()
    assert np.array_equal(interpreter.get_output(len(main.outputs) - 1), values)


def test_the_runtime_places_external_tensors(bench: Bench) -> None:
    model = NETWORKS["decoder_int8"]()
    planned, report = bench.plan(model, "--external-io")
    assert bench.run(planned, report["declare_bytes"]).outputs == bench.run(model).outputs


def test_control_flow_with_only_the_old_operator_code(bench: Bench) -> None:
    model = NETWORKS["control_flow"]()
    table = unpack(model)
    for code in table.operatorCodes:
        if code.builtinCode < 127:
            code.builtinCode = 0
    bench.check(pack(table), bench.run(model))


def test_all_else_in_the_model_is_preserved(bench: Bench) -> None:
    for model in [NETWORKS["control_flow"](), *[path.read_bytes() for path in SHARED_MODELS[:4]]]:
        table = unpack(bench.plan(model)[0])
        assert table.metadata.pop().name == b"OfflineMemoryAllocation"
        table.buffers.pop()
        original = unpack(model)
        original.metadata = original.metadata or []
        assert pack(table) == pack(original)


def test_the_comparison_sees_a_wrong_plan(bench: Bench) -> None:
    model = NETWORKS["residuals_int8"]()
    table = unpack(bench.plan(model)[0])
    plan = table.buffers[table.metadata[-1].buffer]
    words = plan.data.view("<i4").copy()
    words[3:] = np.minimum(words[3:], 0)
    plan.data = words.view(np.uint8)
    assert bench.run(pack(table)).outputs != bench.run(model).outputs
