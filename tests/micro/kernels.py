"""One use of each kernel that the runtime ships."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from builder import Graph, Model, Shape, options
from models import BINARY, FLOAT_UNARY, IMAGE
from tflite_micro.tensorflow.lite.micro.python import schema_py_generated as schema

Layer = Callable[[Graph, int], int]


def repeated(name: str, copies: int) -> bytes:
    """With many copies, an error in an operator's needs outweighs the spare room."""
    dtype, shape, layer = KERNELS[name]
    model = Model(dtype)
    x = model.main.input(shape)
    return model.finish([layer(model.main, x) for _ in range(copies)][-1])


def simple(
    kind: str, *constants: Any, shape: Shape | None = None, settings: Any = None, **tensor: Any
) -> Layer:
    return lambda g, x: g.op(kind, [x, *map(g.constant, constants)], shape, settings, **tensor)


def twice(kind: str, shape: Shape | None = None, settings: Any = None, **tensor: Any) -> Layer:
    return lambda g, x: g.op(kind, [x, x], shape, settings, **tensor)


def several(
    kind: str, inputs: Callable[[Graph, int], Shape], *outputs: Any, settings: Any
) -> Layer:
    """Each output is a shape and a type. The first one is the result."""

    def layer(g: Graph, x: int) -> int:
        made = [g.tensor(shape, dtype) for shape, dtype in outputs]
        g.run(kind, inputs(g, x), made, settings)
        return made[0]

    return layer


def alone(_: Graph, x: int) -> Shape:
    return [x]


def circular_buffer(g: Graph, x: int) -> int:
    state = g.state([1, 5, 6, 4])
    g.run("CIRCULAR_BUFFER", [x], [state], {"cycles_max": 1})
    return g.op("RELU", [state])


def filter_bank(g: Graph, x: int) -> int:
    weights = [g.constant(np.arange(32) + start, "int16") for start in (1, 9)]
    layout = [g.constant(values, "int16") for values in (range(0, 32, 4), range(0, 32, 4), [4] * 8)]
    return g.op(
        "SignalFilterBank", [x, *weights, *layout], [7], {"num_channels": 7}, dtype="uint64"
    )


PADS = [[0, 0], [1, 1], [1, 1], [0, 0]]
PADDED = [1, 8, 8, 4]
REDUCED = {"shape": [1, 4], "settings": options("Reducer")}
LAYERS: dict[str, Layer] = {
    "conv": lambda g, x: g.conv(x, 21),
    "depthwise": lambda g, x: g.depthwise(x, 3),
    "upsample": lambda g, x: g.upsample(x, 5),
    "dense": lambda g, x: g.dense(x, 9, axis=0),
    "svdf": lambda g, x: g.svdf(g.flatten(x), 9),
    "lstm": lambda g, x: g.lstm(g.reshape(x, [1, 6, 24]), 9),
    "max_pool": lambda g, x: g.pool(x),
    "average_pool": lambda g, x: g.pool(x, "AVERAGE_POOL_2D"),
    "concatenate": lambda g, x: g.concatenate(x, x),
    "concatenate_many": lambda g, x: g.concatenate(*[x] * 9),
    "matmul": lambda g, x: g.op(
        "BATCH_MATMUL", [x, x], [1, 6, 4, 4], options("BatchMatMul", adjX=True)
    ),
    "mean": simple("MEAN", [1, 2], **REDUCED),
    "sum": simple("SUM", [1, 2], **REDUCED),
    "max": simple("REDUCE_MAX", [1, 2], **REDUCED),
    "arg_max": simple("ARG_MAX", [3], shape=[1, 6, 6], dtype="int32"),
    "pad": simple("PAD", PADS, shape=PADDED),
    "mirror_pad": simple("MIRROR_PAD", PADS, shape=PADDED, settings=options("MirrorPad")),
    "transpose": simple("TRANSPOSE", [0, 2, 1, 3]),
    "slice": simple("SLICE", [0, 0, 0, 0], IMAGE),
    "strided_slice": simple(
        "STRIDED_SLICE", [0] * 4, IMAGE, [1] * 4, settings=options("StridedSlice")
    ),
    "gather": simple("GATHER", [0], settings=options("Gather")),
    "resize": simple("RESIZE_BILINEAR", [8, 8], shape=PADDED, settings=options("ResizeBilinear")),
    "to_depth": simple(
        "SPACE_TO_DEPTH", shape=[1, 3, 3, 16], settings=options("SpaceToDepth", blockSize=2)
    ),
    "to_batch": simple("SPACE_TO_BATCH_ND", [2, 2], [[0, 0], [0, 0]], shape=[4, 3, 3, 4]),
    "squeeze": simple("SQUEEZE", shape=IMAGE[1:], settings=options("Squeeze", squeezeDims=[0])),
    "expand": simple("EXPAND_DIMS", [0], shape=[1, *IMAGE]),
    "cumsum": simple("CUMSUM", [1], settings=options("Cumsum")),
    "normalise": simple("L2_NORMALIZATION", settings=options("L2Norm"), scale=1 / 128),
    "log_softmax": simple("LOG_SOFTMAX", scale=1 / 16, zero=127),
    "quantize": simple("QUANTIZE", dtype="int16"),
    "dequantize": simple("DEQUANTIZE", dtype="float32"),
    "cast": simple("CAST", dtype="int32"),
    "add_n": twice("ADD_N"),
    "less": twice("LESS", dtype="bool"),
    "pack": twice("PACK", [2, *IMAGE], options("Pack", valuesCount=2)),
    "softmax": lambda g, x: g.squash("SOFTMAX", x),
    "logistic": lambda g, x: g.squash("LOGISTIC", x),
    "tanh": simple("TANH", scale=1 / 128),
    "leaky_relu": simple("LEAKY_RELU", settings=options("LeakyRelu", alpha=0.25)),
    **{kind.lower(): simple(kind) for kind in ("ABS", "ELU", "HARD_SWISH", "RELU", "RELU6")},
    **{
        kind.lower(): twice(kind)
        for kind in ("ADD", "SUB", "MUL", "PRELU", "MAXIMUM", "SQUARED_DIFFERENCE")
    },
}

LAYERS |= {
    "arg_min": simple("ARG_MIN", [3], shape=[1, 6, 6], dtype="int32"),
    "min": simple("REDUCE_MIN", [1, 2], **REDUCED),
    "from_batch": lambda g, x: simple("BATCH_TO_SPACE_ND", [2, 2], [[0, 0]] * 2, shape=IMAGE)(
        g, g.reshape(x, [4, 3, 3, 4])
    ),
    "from_depth": simple(
        "DEPTH_TO_SPACE", shape=[1, 12, 12, 1], settings=options("DepthToSpace", blockSize=2)
    ),
    "broadcast": simple("BROADCAST_TO", [3, 6, 6, 4], shape=[3, 6, 6, 4]),
    "broadcast_shapes": lambda g, _: g.op(
        "BROADCAST_ARGS", [g.constant([1, 2, 3]), g.constant([3])]
    ),
    "update": lambda g, x: g.op(
        "DYNAMIC_UPDATE_SLICE", [x, g.weights([1, 2, 2, 4]), g.constant([0, 1, 1, 0])]
    ),
    "embedding": lambda g, x: g.op(
        "EMBEDDING_LOOKUP", [g.constant([0, 0]), x], [2, 6, 6, 4], dtype="int8"
    ),
    "fill": lambda g, _: g.op(
        "FILL", [g.constant(IMAGE), g.constant(3, "int8")], IMAGE, dtype="int8"
    ),
    "gather_columns": simple(
        "GATHER", [0, 3], shape=[1, 6, 2, 4], settings=options("Gather", axis=2)
    ),
    "gather_points": simple("GATHER_ND", [[0, 1], [0, 4], [0, 2]], shape=[3, 6, 4]),
    "pad_with": lambda g, x: g.op("PADV2", [x, g.constant(PADS), g.constant([3], "int8")], PADDED),
    "nearest": simple(
        "RESIZE_NEAREST_NEIGHBOR", [8, 8], shape=PADDED, settings=options("ResizeNearestNeighbor")
    ),
    "reshape": lambda g, x: g.flatten(x),
    "reshape_open": lambda g, x: g.op("RELU", [g.reshape(x, [-1, 8])], [18, 8]),
    "reverse": simple("REVERSE_V2", [1]),
    "select": lambda g, x: g.op(
        "SELECT_V2", [g.constant([1, 0, 0, 1], "bool"), x, g.weights(IMAGE)], IMAGE, dtype="int8"
    ),
    "shape": simple("SHAPE", shape=[4], dtype="int32"),
    "split": several(
        "SPLIT",
        lambda g, x: [g.constant(1), x],
        *[([1, 3, 6, 4], "")] * 2,
        settings=options("Split", numSplits=2),
    ),
    "split_unevenly": several(
        "SPLIT_V",
        lambda g, x: [x, g.constant([-1, 2]), g.constant(2)],
        ([1, 6, 4, 4], ""),
        ([1, 6, 2, 4], ""),
        settings=options("SplitV", numSplits=2),
    ),
    "unpack": several(
        "UNPACK", alone, *[([1, 6, 6], "")] * 4, settings=options("Unpack", num=4, axis=3)
    ),
    "zeros": simple("ZEROS_LIKE"),
    **{
        kind.lower(): twice(kind, dtype="bool")
        for kind in ("EQUAL", "GREATER", "GREATER_EQUAL", "LESS_EQUAL", "NOT_EQUAL")
    },
}

INT16 = {"T": schema.TensorType.INT16}
FLOAT = {"T": schema.TensorType.FLOAT32}
FLAG: tuple[Shape, str] = ([], "bool")
NOISE = {
    "alternate_one_minus_smoothing": 15401,
    "alternate_smoothing": 983,
    "clamping": False,
    "min_signal_remaining": 819,
    "num_channels": 40,
    "one_minus_smoothing": 15975,
    "smoothing": 409,
    "smoothing_bits": 10,
    "spectral_subtraction_bits": 14,
}
STACK = {
    "num_channels": 40,
    "stacker_left_context": 3,
    "stacker_right_context": 0,
    "stacker_step": 1,
}

# The type and shape of the input, and the layer.
KERNELS: dict[str, tuple[str, Shape, Layer]] = {
    **{name: ("int8", IMAGE, layer) for name, layer in LAYERS.items()},
    **{
        f"{name}_{dtype}": (dtype, IMAGE, LAYERS[name])
        for name in ("conv", "depthwise", "upsample", "dense", "matmul", "mean", "softmax")
        for dtype in ("int16", "float32")
    },
    **{f"{kind.lower()}_float": ("float32", IMAGE, simple(kind)) for kind in FLOAT_UNARY},
    **{
        f"{kind.lower()}_float": ("float32", IMAGE, twice(kind))
        for kind in (*BINARY, "DIV", "FLOOR_DIV", "FLOOR_MOD")
    },
    "l2_pool": ("float32", IMAGE, lambda g, x: g.pool(x, "L2_POOL_2D")),
    "and": ("bool", IMAGE, twice("LOGICAL_AND")),
    "or": ("bool", IMAGE, twice("LOGICAL_OR")),
    "not": ("bool", IMAGE, simple("LOGICAL_NOT")),
    "all": ("bool", IMAGE, simple("REDUCE_ALL", [1, 2], **REDUCED)),
    "circular_buffer": ("int8", [1, 1, 6, 4], circular_buffer),
    "delay": ("int16", [3, 50], simple("SignalDelay", settings={"delay_length": 70})),
    "no_delay": ("int16", [50], simple("SignalDelay", settings={"delay_length": 0})),
    "framer": (
        "int16",
        [3, 40],
        several(
            "SignalFramer",
            alone,
            ([3, 2, 50], ""),
            FLAG,
            settings={"frame_size": 50, "frame_step": 20, "prefill": True},
        ),
    ),
    "stacker": ("int16", [40], several("SignalStacker", alone, ([160], ""), FLAG, settings=STACK)),
    **{
        f"{name}_{dtype}": (dtype, given, simple(kind, shape=made, settings=typed | settings))
        for name, kind, given, made, settings in [
            ("overlap_add", "SignalOverlapAdd", [3, 2, 50], [3, 40], {"frame_step": 20}),
            ("fourier", "SignalRfft", [2, 60], [2, 66], {"fft_length": 64}),
            ("inverse_fourier", "SignalIrfft", [2, 66], [2, 64], {"fft_length": 64}),
        ]
        for dtype, typed in (("int16", INT16), ("float32", FLOAT))
    },
    "window": (
        "int16",
        [2, 40],
        lambda g, x: g.op("SignalWindow", [x, g.constant(range(40), "int16")], None, {"shift": 4}),
    ),
    "auto_scale": (
        "int16",
        [40],
        several("SignalFftAutoScale", alone, ([40], ""), ([], "int32"), settings={}),
    ),
    "energy": (
        "int16",
        [80],
        simple(
            "SignalEnergy", shape=[40], settings={"end_index": 40, "start_index": 0}, dtype="uint32"
        ),
    ),
    "filter_bank": ("uint32", [40], filter_bank),
    "square_root": (
        "uint64",
        [40],
        simple("SignalFilterBankSquareRoot", 1, settings={}, dtype="uint32"),
    ),
    "noise": (
        "uint32",
        [40],
        several("SignalFilterBankSpectralSubtraction", alone, *[([40], "")] * 2, settings=NOISE),
    ),
    "gain": (
        "uint32",
        [40],
        lambda g, x: g.op(
            "SignalPCAN", [x, x, g.constant(range(125), "int16")], None, {"snr_shift": 6}
        ),
    ),
    "logarithm": (
        "uint32",
        [40],
        simple(
            "SignalFilterBankLog",
            settings={"input_correction_bits": 3, "output_scale": 64},
            dtype="int16",
        ),
    ),
}
