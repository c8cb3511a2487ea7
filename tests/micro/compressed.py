"""The two forms in which TFLite Micro takes compressed constants."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import flatbuffers
import numpy as np
from builder import Graph, Model, Shape, pack, unpack
from tflite_micro.tensorflow.lite.micro.python import schema_py_generated as schema

TABLE, HUFFMAN, PRUNING = range(3)
VALUES = np.array([-70, 90], np.int8)


def random_bits(model: Model, count: int) -> Any:
    """A bit for each element, and two spare words, since a decoder may read ahead."""
    return model.random.integers(0, 256, count // 8 + 8, np.uint8)


def decode(g: Graph, scheme: int, *shapes: Shape) -> list[int]:
    """One TFLM_DECODE, with an output of int8 weights for each shape."""
    inputs, outputs = [], []
    for shape in shapes:
        count = int(np.prod(shape))
        header = [scheme, 1, 0, 0, 1, *([1, len(VALUES)] if scheme == TABLE else [0, 0])]
        found_in_one_bit = 0x8800
        body: dict[int, Any] = {
            TABLE: VALUES,
            HUFFMAN: VALUES.view(np.uint8).astype("<u2") | found_in_one_bit,
            PRUNING: np.resize(VALUES, count),
        }
        ancillary = list(bytes(header).ljust(16, b"\0") + body[scheme].tobytes())
        inputs += [g.constant(random_bits(g.model, count), "uint8"), g.constant(ancillary, "uint8")]
        outputs.append(g.tensor(shape, scale=1 / 400))
    g.run("TFLM_DECODE", inputs, outputs, {})
    return outputs


def tables_of(out: Any, items: Sequence[int]) -> Any:
    out.StartVector(4, len(items), 4)
    for item in reversed(items):
        out.PrependUOffsetTRelative(item)
    return out.EndVector()


def with_metadata(model: bytes, kinds: Sequence[str]) -> bytes:
    """Packs the constants that these operators read into one-bit indices, and lists them."""
    table, random = unpack(model), np.random.default_rng(3)
    codes = {getattr(schema.BuiltinOperator, kind) for kind in kinds}
    out = flatbuffers.Builder(64)

    def add_buffer(data: bytes) -> int:
        table.buffers.append(schema.BufferT())
        table.buffers[-1].data = np.frombuffer(data, np.uint8)
        return len(table.buffers) - 1

    def packed(graph: Any, index: int) -> Any:
        tensor = graph.tensors[index]
        count, data = int(np.prod(tensor.shape)), table.buffers[tensor.buffer].data
        pair = data[: 2 * len(data) // count].tobytes()
        tensor.buffer = add_buffer(random.bytes(count // 8 + 8))
        values = add_buffer(pair * len(tensor.quantization.scale))
        out.StartObject(3)
        out.PrependInt32Slot(0, index, 0)
        out.PrependUint32Slot(1, values, 0)
        out.PrependUint8Slot(2, 1, 0)
        return out.EndObject()

    subgraphs = []
    for graph in table.subgraphs:
        read = {
            int(index)
            for op in graph.operators
            if table.operatorCodes[op.opcodeIndex].builtinCode in codes
            for index in op.inputs
            if graph.tensors[index].buffer and graph.tensors[index].quantization
        }
        tensors = tables_of(out, [packed(graph, index) for index in sorted(read)])
        out.StartObject(1)
        out.PrependUOffsetTRelativeSlot(0, tensors, 0)
        subgraphs.append(out.EndObject())
    listed = tables_of(out, subgraphs)
    out.StartObject(2)
    out.PrependUOffsetTRelativeSlot(1, listed, 0)
    out.Finish(out.EndObject())
    entry = schema.MetadataT()
    entry.name, entry.buffer = "COMPRESSION_METADATA", add_buffer(bytes(out.Output()))
    table.metadata = [entry]
    return pack(table)
