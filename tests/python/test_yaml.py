"""The engine's own writing and reading of documents, against PyYAML."""

import random
from collections import OrderedDict
from typing import Any

import numpy
import pytest
import yaml

import tilewright as tw
from tilewright import _yaml

WORDS = ["a", "x.1", "/a/b-c", "No", "null", "~", "a: b", "a,b", "- a", "[a]", "#"]
WORDS += [
    '"',
    "'",
    "\\",
    "a\tb",
    "\x01",
    "\x7f",
    "é",
    "😀",
    " a",
    "a ",
    "a:b",
    "?",
    "*a",
    "{",
]
SCALARS = [*WORDS, "", 0, 1, -7, 1 << 70, 0.5, 1e-9, True, False, None]


def random_value(dice: random.Random, depth: int) -> Any:
    if depth == 0 or dice.random() < 0.4:
        return dice.choice(SCALARS)
    items = [random_value(dice, depth - 1) for _ in range(dice.randrange(4))]
    return items if dice.random() < 0.5 else {dice.choice(WORDS): item for item in items}


def test_a_document_prints_as_pyyaml_writes_it() -> None:
    dice = random.Random(1)
    for _ in range(300):
        keys = {"first": random_value(dice, 4), "second": random_value(dice, 4)}
        expected = yaml.dump(
            keys,
            Dumper=yaml.CSafeDumper,
            sort_keys=False,
            default_flow_style=None,
            allow_unicode=True,
            width=-1,
        )
        assert repr(tw.Mapping(keys)) == expected.rstrip()


def test_other_types_print_as_the_built_in_ones() -> None:
    ordered = OrderedDict(a=numpy.float32(2), b=(numpy.int64(1), range(2)))
    ordered.move_to_end("a")
    assert repr(tw.Mapping(x=ordered)) == repr(tw.Mapping(x={"b": [1, [0, 1]], "a": 2}))


def test_a_document_that_holds_itself_is_refused() -> None:
    workload = tw.Workload(layers=[])
    workload["layers"].append(workload)
    with pytest.raises(tw.BadInput, match="holds itself"):
        tw.inspect(workload)


def test_any_name_is_loaded_as_it_was_given() -> None:
    names = [*WORDS, "12", "010", "1.50", "-0", "1e3", "true", "a\nb", "\u2028", "\u2018a\u2019"]
    layers = [tw.Layer("O[m] += W[m,k] * I[k]", {"m": 2, "k": 3}, name=n, op=n) for n in names]
    loaded = tw.Workload.load(tw.Workload(layers=layers))
    assert [(layer["name"], layer["op"]) for layer in loaded["layers"]] == [(n, n) for n in names]


@pytest.mark.parametrize("name", ["resnet18", "bert-base", "edge", "eyeriss", "simba"])
def test_a_built_in_is_loaded_as_pyyaml_reads_it(name: str) -> None:
    text = tw.convert(name, to="native")
    assert _yaml.parse(text.encode()) == yaml.load(text, yaml.CSafeLoader)
