"""Compressed models, with and without a memory for decompression."""

from __future__ import annotations

from typing import Any

import pytest
from builder import Graph, Model, options
from compressed import HUFFMAN, PRUNING, TABLE, decode, with_metadata
from harness import LEVELS, Bench, bench_fixture  # noqa: F401
from models import IMAGE, NETWORKS

ROOM = 1 << 16
PRODUCTS = ["CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED", "TRANSPOSE_CONV"]


def dense(g: Graph, x: int, weights: int) -> int:
    shape = [g.shape(x)[0], g.shape(weights)[0]]
    return g.op("FULLY_CONNECTED", [x, weights, -1], shape, options("FullyConnected"))


def decoded_dense(g: Graph, x: int, units: int, scheme: int = TABLE) -> int:
    return dense(g, x, decode(g, scheme, [units, g.shape(x)[1]])[0])


def check(bench: Bench, model: bytes, *flags: str) -> Any:
    before = bench.run(model)
    assert len(set(before.outputs)) > 1
    report = bench.check(model, before, *flags)
    planned = bench.plan(model, *flags)[0]
    declared = report["kernels"]["reference"]["declare_bytes"]
    for room in (16, ROOM):  # The first holds nothing.
        after = bench.run(planned, declared, decompression=room)
        assert after.outputs == before.outputs
        assert after.used <= bench.run(model, decompression=room).used
    return report


@pytest.mark.parametrize("scheme", [TABLE, HUFFMAN, PRUNING])
def test_a_chain_of_decoders(bench: Bench, scheme: int) -> None:
    model = Model()
    x = model.main.input([1, 64])
    for units in [64, 16, 48] * 8:
        x = decoded_dense(model.main, x, units, scheme)
    check(bench, model.finish(x))


def test_a_decoder_stays_before_its_reader(bench: Bench) -> None:
    model = Model()
    g = model.main
    x = g.input([32, 8])
    wide = [decoded_dense(g, x, 32) for _ in range(3)]
    data = model.finish(g.concatenate(*[decoded_dense(g, branch, 4) for branch in wide]))
    for level in LEVELS:
        report = check(bench, data, "--reorder", "--reuse", level)
        assert report["order"]["peak_bytes"] < report["order"]["given_peak_bytes"]
        assert all(step.startswith("tflm_decode") for step in report["steps"][1:-1:2])


def test_a_decoded_output_is_decoded_last(bench: Bench) -> None:
    model = Model()
    g = model.main
    y = decoded_dense(g, decoded_dense(g, g.input([8, 8]), 64), 8)
    report = check(bench, model.finish(y, *decode(g, TABLE, [4, 8], [2, 8])), "--reorder")
    assert report["steps"][-1] == "tflm_decode_4"


def test_no_decoder_comes_between_another_and_its_late_reader(bench: Bench) -> None:
    model = Model()
    g = model.main
    x = g.input([32, 8])
    first, second = decode(g, TABLE, [64, 8], [2, 8])
    wide = dense(g, x, first)
    late = dense(g, g.dense(g.dense(x, 64), 8), second)
    check(bench, model.finish(late, decoded_dense(g, wide, 2)), "--reorder")


@pytest.mark.parametrize("name", ["residuals_int8", "decoder_int8", "decoder_int16", "branches"])
def test_compressed_weights_and_biases(bench: Bench, name: str) -> None:
    report = check(bench, with_metadata(NETWORKS[name](), PRODUCTS), "--reorder")
    assert list(report["kernels"]) == ["reference"]  # CMSIS-NN's cannot read them.


def test_compressed_constants_that_are_joined_or_assigned(bench: Bench) -> None:
    model = Model()
    g = model.main
    memory = g.handle("memory")
    g.run("ASSIGN_VARIABLE", [memory, g.weights([1, 6, 6, 40])], [])
    read = g.op("READ_VARIABLE", [memory], [1, 6, 6, 40], dtype="int8")
    constant = g.constant(model.random.integers(-99, 99, IMAGE), "int8")
    data = model.finish(g.concatenate(g.input(IMAGE), constant, read, constant))
    check(bench, with_metadata(data, ["ASSIGN_VARIABLE", "CONCATENATION"]))
