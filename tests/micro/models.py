"""The models that the real interpreter runs with and without a plan."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from builder import Graph, Model, options

Maker = Callable[[], bytes]
IMAGE = [1, 6, 6, 4]


def inverted_residuals(dtype: str) -> bytes:
    model = Model(dtype)
    g = model.main
    x = g.conv(g.input([1, 24, 24, 3]), 8, stride=2)
    for _ in range(2):
        x = g.add(x, g.conv(g.depthwise(g.op("RELU", [g.conv(x, 24, taps=1)])), 8, taps=1))
    x = g.pool(g.depthwise(x, multiplier=2, stride=2), "AVERAGE_POOL_2D", taps=3, stride=1)
    return model.finish(g.squash("SOFTMAX", g.dense(g.mean(x), 10)))


def branches() -> bytes:
    """All the wide tensors come first, which is the worst order."""
    model = Model()
    g = model.main
    x = g.input([1, 12, 12, 4])
    wide = [g.conv(x, filters) for filters in (16, 24, 20)]
    return model.finish(g.concatenate(*[g.conv(branch, 2, taps=1) for branch in wide]))


def padded(dtype: str) -> bytes:
    model = Model(dtype)
    g = model.main
    pads = g.constant([[0, 0], [1, 2], [2, 1], [0, 0]])
    x = g.op("PAD", [g.conv(g.input([1, 12, 12, 2]), 16), pads], [1, 15, 15, 16])
    return model.finish(g.depthwise(x, stride=2))


def encoder_decoder(dtype: str) -> bytes:
    model = Model(dtype)
    g = model.main
    skip = g.conv(g.input([1, 16, 16, 2]), 6)
    low = g.conv(g.pool(skip), 12, dilation=2)
    return model.finish(g.conv(g.concatenate(g.upsample(low, 4), skip), 1), low)


def keyword_spotter(dtype: str) -> bytes:
    """Its kernels' scratch is larger than its tensors."""
    model = Model(dtype)
    g = model.main
    x = g.input([1, 96])
    for units in (64, 48, 80):
        x = g.dense(g.svdf(x, units), 16)
    return model.finish(g.dense(g.svdf(x, 32), 4))


def recurrent(dtype: str) -> bytes:
    model = Model(dtype)
    g = model.main
    x = g.lstm(g.lstm(g.input([2, 5, 12]), 40), 16)
    return model.finish(g.flatten(x))


def attention() -> bytes:
    model = Model("float32")
    g = model.main
    x = g.input([2, 12, 16])
    scores = g.op(
        "BATCH_MATMUL",
        [g.dense(x, 16), g.dense(x, 16)],
        [2, 12, 12],
        options("BatchMatMul", adjY=True),
    )
    mixed = g.op(
        "BATCH_MATMUL",
        [g.squash("SOFTMAX", scores), g.dense(x, 16)],
        [2, 12, 16],
        options("BatchMatMul"),
    )
    return model.finish(g.add(mixed, x))


def loop(g: Graph, x: int, rounds: int) -> int:
    test, body = Graph(g.model), Graph(g.model)
    count, _ = test.input([1], "int32"), test.input(g.shape(x))
    test.returns(test.op("LESS", [count, test.constant([rounds])], dtype="bool"))
    count, value = body.input([1], "int32"), body.input(g.shape(x))
    update = body.conv(body.pool(body.upsample(value, 6)), g.shape(x)[3], taps=1)
    body.returns(body.add(count, body.constant([1])), body.add(update, value))
    outputs = [g.tensor([1], "int32"), g.tensor(g.shape(x))]
    settings = options("While", condSubgraphIndex=test.index, bodySubgraphIndex=body.index)
    g.run("WHILE", [g.constant([0]), x], outputs, settings)
    return outputs[1]


def choose(g: Graph, flag: int, x: int, yes: Graph, no: Graph) -> int:
    settings = options("If", thenSubgraphIndex=yes.index, elseSubgraphIndex=no.index)
    return g.op("IF", [flag, x], g.shape(x), settings, dtype=g.dtypes[x])


def control_flow() -> bytes:
    """A variable that CALL_ONCE sets, a loop in a branch, and branches that are called twice."""
    model = Model()
    g, start, yes, no = model.main, Graph(model), Graph(model), Graph(model)
    start.run("ASSIGN_VARIABLE", [start.handle("memory"), start.weights(IMAGE)], [])
    yes.returns(yes.op("RELU", [loop(yes, yes.input(IMAGE), 2)]))
    no.returns(no.reshape(no.conv(no.op("RELU", [no.conv(no.input(IMAGE), 12)]), 4), IMAGE))

    x, first, second = g.input(IMAGE), g.input([1], "bool"), g.input([1], "bool")
    g.run("CALL_ONCE", [], [], options("CallOnce", initSubgraphIndex=start.index))
    memory = g.handle("memory")
    remembered = g.op("READ_VARIABLE", [memory], IMAGE, dtype="int8")
    y = choose(g, first, loop(g, g.add(x, remembered), 3), yes, no)
    g.run("ASSIGN_VARIABLE", [memory, y], [])
    return model.finish(g.add(choose(g, second, y, yes, no), x))


def state_in_a_branch() -> bytes:
    """The branch's variable has the number of an activation of the main subgraph."""
    model = Model()
    g, yes, no = model.main, Graph(model), Graph(model)
    yes.returns(yes.svdf(yes.input([1, 32]), 32))
    no.returns(no.dense(no.input([1, 32]), 32))
    x, flag = g.input([1, 32]), g.input([1], "bool")
    for _ in range(6):
        x = g.add(x, x) if x == 0 else g.op("RELU", [x])
    return model.finish(choose(g, flag, x, yes, no))


def random_graph(seed: int) -> bytes:
    model = Model(seed=seed)
    g, random = model.main, model.random
    made = [g.input([1, 8, 8, 3])]

    def grow(x: int) -> int:
        filters = int(random.integers(1, 12))
        peers = [t for t in made if g.shape(t) == g.shape(x)]
        choices: list[Callable[[], int]] = [
            lambda: g.conv(
                x, filters, taps=int(random.choice([1, 3])), stride=int(random.integers(1, 3))
            ),
            lambda: g.depthwise(x),
            lambda: g.pool(x, taps=3, stride=1),
            lambda: g.upsample(x, filters) if g.shape(x)[1] <= 8 else g.pool(x),
            lambda: g.add(x, int(random.choice(peers))),
            lambda: g.add(x, g.mean(x)),
            lambda: g.reshape(x, g.shape(x)),
            lambda: g.concatenate(x, int(random.choice(peers))),
        ]
        return choices[random.integers(len(choices))]()

    for _ in range(random.integers(4, 16)):
        made.append(grow(int(random.choice(made[-3:]))))
    read = {t for op in g.table.operators for t in op.inputs}
    return model.finish(*[t for t in made if t not in read])


def in_place(dtype: str, kind: str, operands: int) -> bytes:
    """Without sharing, the peak is at this operator."""
    model = Model(dtype)
    g = model.main
    inputs = [g.input(IMAGE) for _ in range(operands)]
    if kind in ("SOFTMAX", "LOGISTIC"):
        return model.finish(g.squash(kind, inputs[0]))
    if kind == "TANH":
        return model.finish(g.op(kind, inputs, scale=1 / 128 if dtype == "int8" else 1 / 32768))
    return model.finish(
        g.op(
            kind,
            inputs,
            settings=options("LeakyRelu", alpha=0.25) if kind == "LEAKY_RELU" else None,
        )
    )


def detection() -> bytes:
    model = Model("float32")
    g = model.main
    inputs = [
        g.input([1, 40, 4]),
        g.input([1, 40, 4]),
        g.constant(model.random.uniform(0.1, 1, [40, 4]), "float32"),
    ]
    outputs = [g.tensor(shape) for shape in ([1, 3, 4], [1, 3], [1, 3], [1])]
    settings: dict[str, Any] = {f"{axis}_scale": 10.0 for axis in "xywh"}
    settings |= {"max_detections": 3, "max_classes_per_detection": 1, "num_classes": 3}
    settings |= {"nms_score_threshold": -9.0, "nms_iou_threshold": 0.9}
    g.run("TFLite_Detection_PostProcess", inputs, outputs, settings)
    return model.finish(*outputs)


NETWORKS: dict[str, Maker] = {
    "branches": branches,
    "attention": attention,
    "control_flow": control_flow,
    "state_in_a_branch": state_in_a_branch,
    "detection": detection,
    **{f"random_{seed}": partial(random_graph, seed) for seed in range(20)},
}
for element in ("int8", "int16", "float32"):
    NETWORKS[f"residuals_{element}"] = partial(inverted_residuals, element)
    NETWORKS[f"padded_{element}"] = partial(padded, element)
    NETWORKS[f"decoder_{element}"] = partial(encoder_decoder, element)
for element in ("int8", "float32"):
    NETWORKS[f"keywords_{element}"] = partial(keyword_spotter, element)
    NETWORKS[f"recurrent_{element}"] = partial(recurrent, element)

UNARY = ["ABS", "LEAKY_RELU", "LOGISTIC", "RELU", "RELU6", "SOFTMAX", "TANH"]
BINARY = ["ADD", "MAXIMUM", "MINIMUM", "MUL", "SQUARED_DIFFERENCE", "SUB"]
FLOAT_UNARY = [
    "CEIL",
    "COS",
    "EXP",
    "FLOOR",
    "LOG",
    "NEG",
    "ROUND",
    "RSQRT",
    "SIN",
    "SQRT",
    "SQUARE",
]
IN_PLACE: dict[str, Maker] = {
    f"{kind}_{element}": partial(in_place, element, kind, operands)
    for kinds, operands, elements in [
        (UNARY, 1, ["int8", "int16", "float32"]),
        (BINARY, 2, ["int8", "int16", "float32"]),
        (["ELU", "HARD_SWISH"], 1, ["int8", "float32"]),
        (["PRELU"], 2, ["int8", "float32"]),
        (FLOAT_UNARY, 1, ["float32"]),
        (["DIV", "FLOOR_DIV", "FLOOR_MOD"], 2, ["float32"]),
    ]
    for kind in kinds
    for element in elements
}
