"""Each kernel's memory and output shapes, against the real interpreter."""

from __future__ import annotations

from typing import Any

import pytest
from builder import Model, options, pack, unpack
from harness import AMPLE, Bench, bench_fixture, starts_in  # noqa: F401
from kernels import KERNELS, circular_buffer, repeated, simple
from models import NETWORKS, detection
from tflite_micro.python.tflite_micro.runtime import Interpreter
from tflite_micro.tensorflow.lite.micro.python import schema_py_generated as schema

BUILTINS = {code: kind for kind, code in vars(schema.BuiltinOperator).items() if kind.isupper()}


@pytest.mark.parametrize("copies", [1, 24])
@pytest.mark.parametrize("name", KERNELS)
def test_a_kernel_has_the_needs_that_we_count(bench: Bench, name: str, copies: int) -> None:
    model = repeated(name, copies)
    bench.check(model, bench.run(model))


def test_every_builtin_kernel_is_tested(capfd: pytest.CaptureFixture[str]) -> None:
    models = [repeated(name, 1) for name in KERNELS] + [NETWORKS["control_flow"]()]
    tested = {code.builtinCode for model in models for code in unpack(model).operatorCodes}
    for code in BUILTINS.keys() - tested:
        model = Model()
        model.main.run(BUILTINS[code], [], [])
        with pytest.raises(RuntimeError):
            Interpreter.from_bytes(model.finish(), arena_size=4096)
        assert "Didn't find op for builtin opcode" in capfd.readouterr().err, BUILTINS[code]


@pytest.mark.parametrize("name", [name for name in KERNELS if name != "circular_buffer"])
def test_an_output_stored_too_small_is_refused(bench: Bench, name: str) -> None:
    """By the command, or else by the runtime, with a plan or without."""
    table = unpack(repeated(name, 1))
    main = table.subgraphs[0]
    output = main.tensors[main.outputs[0]]
    output.shape = [1] * len(output.shape)
    done = bench.command(pack(table), "plan")
    if done.returncode == 0:
        assert not starts_in(pack(table), AMPLE)
    else:
        assert done.returncode == 2
        assert f"'{output.name.decode()}' is stored with shape" in done.stderr


def test_an_output_stored_too_narrow_is_refused(bench: Bench) -> None:
    model = Model("float32")
    y = simple("GATHER", [0, 1], settings=options("Gather"), dtype="int8")
    refusal = bench.refusal(model.finish(y(model.main, model.main.input([2, 8]))))
    assert "'g0/t2' is stored as INT8, but its GATHER writes FLOAT32" in refusal


def test_inputs_that_disagree_are_refused(bench: Bench) -> None:
    model = Model()
    g = model.main
    refusal = bench.refusal(model.finish(g.add(g.input([4, 8]), g.input([3, 8]))))
    assert "the inputs of the ADD that writes tensor 'g0/t2'" in refusal


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("conv", [1, 6, 6, 8]),
        ("depthwise", [1, 6, 6, 1]),
        ("average_pool", [1, 6, 1, 4]),
        ("fourier_int16", [2, 65]),
        ("inverse_fourier_int16", [2, 64]),
        ("window", [2, 30]),
        *[(name, [8]) for name in ("stacker", "energy", "filter_bank", "noise")],
    ],
)
def test_an_input_that_does_not_suit_its_kernel_is_refused(
    bench: Bench, name: str, shape: list[int]
) -> None:
    table = unpack(repeated(name, 1))
    main = table.subgraphs[0]
    main.tensors[main.inputs[0]].shape = shape
    assert main.tensors[main.outputs[0]].name.decode() in bench.refusal(pack(table))


@pytest.mark.parametrize("output", range(3))
def test_detections_without_a_shape_are_refused(bench: Bench, output: int) -> None:
    table = unpack(detection())
    tensor = table.subgraphs[0].tensors[table.subgraphs[0].outputs[output]]
    tensor.shape = []
    assert tensor.name.decode() in bench.refusal(pack(table))
    assert bench.command(pack(table), "inspect").returncode == 0


def dilated_by_batches(batch: int) -> bytes:
    """With an open batch, the converter stores 1 where SPACE_TO_BATCH_ND makes 2."""
    model = Model()
    g = model.main
    blocks = [g.constant([2]), g.constant([[0, 0]])]
    x = g.op("SPACE_TO_BATCH_ND", [g.input([1, 32, 4]), *blocks], [batch, 16, 4])
    x = g.conv(g.op("EXPAND_DIMS", [x, g.constant(-3)], [batch, 1, 16, 4]), 8)
    x = g.op("RESHAPE", [x, g.constant([-1, 16, 8])], [batch, 16, 8])
    return model.finish(g.dense(g.op("BATCH_TO_SPACE_ND", [x, *blocks], [1, 32, 8]), 5))


def test_an_open_batch_is_refused_a_plan_and_counted_in_full(bench: Bench) -> None:
    def macs(model: bytes) -> Any:
        return bench.report(model, "inspect")["total"]["macs"]

    wrong, right = dilated_by_batches(1), dilated_by_batches(2)
    assert "[1, 16, 4], but its SPACE_TO_BATCH_ND yields [2, 16, 4]" in bench.refusal(wrong)
    assert macs(wrong) == macs(right) == 32 * 9 * 4 * 8 + 32 * 8 * 5
    bench.check(right, bench.run(right))


def test_a_circular_buffer_must_be_a_variable(bench: Bench) -> None:
    table = unpack(repeated("circular_buffer", 1))
    table.subgraphs[0].tensors[1].isVariable = False
    assert "'g0/t1' holds the state of a CIRCULAR_BUFFER" in bench.refusal(pack(table))


def test_nothing_moves_past_a_circular_buffer(bench: Bench) -> None:
    """It may end a run early. The peak would be lower with it before the first convolution."""
    model = Model()
    g = model.main
    x = g.input([1, 1, 6, 4])
    wide = g.conv(x, 64)
    history = g.conv(circular_buffer(g, x), 32)
    narrow = g.conv(wide, 1)
    steps = bench.plan(model.finish(g.conv(history, 1), narrow), "--reorder")[1]["steps"]
    assert steps[:3] == ["inputs", "conv_2d_0", "circular_buffer_1"]
