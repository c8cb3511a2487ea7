"""docs/chip.schema.json accepts the project's chips and catches slips."""

import json
from typing import Any

import pytest
import yaml
from jsonschema import Draft202012Validator
from manual import PAGES, examples_of
from support import ROOT

SCHEMA = json.loads((ROOT / "docs/chip.schema.json").read_text())
VALIDATOR = Draft202012Validator(SCHEMA)
FOLDERS = ("src/io/builtin/chips", "bench", "examples", "tests/cli/inputs", "tests/stored")


def chips() -> dict[str, Any]:
    """The chips in the project's files and in the manual, by where they stand."""
    texts = {
        str(path.relative_to(ROOT)): path.read_text()
        for folder in FOLDERS
        for path in sorted((ROOT / folder).rglob("*.yaml"))
    }
    for page in PAGES:
        texts |= {str(e): e.text for e in examples_of(page) if e.language == "yaml"}
    found = {
        place: yaml.safe_load(text) for place, text in texts.items() if "\nlevels:" in f"\n{text}"
    }
    # In a file of constraints, 'levels' is a map.
    return {place: chip for place, chip in found.items() if isinstance(chip["levels"], list)}


CHIPS = chips()


def test_the_schema_is_well_formed() -> None:
    Draft202012Validator.check_schema(SCHEMA)


def test_the_built_in_chips_and_the_manual_are_covered() -> None:
    built_in = {str(path.relative_to(ROOT)) for path in (ROOT / FOLDERS[0]).glob("*.yaml")}
    assert built_in
    assert built_in <= CHIPS.keys()
    assert any(".md:" in place for place in CHIPS)


@pytest.mark.parametrize("place", CHIPS)
def test_a_chip_is_valid(place: str) -> None:
    VALIDATOR.validate(CHIPS[place])


@pytest.mark.parametrize(
    ("text", "right", "wrong"),
    [
        ("{clock_mhz: 1 GHz, levels: []}", "clock_mhz", "clok_mhz"),
        ("{clock_mhz: 1 GHz, levels: []}", "1 GHz", "fast"),
        ("{precision: {weights: int8}, levels: []}", "weights", "wieghts"),
        ("{assume: {timing: ports}, levels: []}", "ports", "prots"),
        ("{constraints: {even: true}, levels: []}", "even", "evn"),
        ("levels: [{memory: m, size: 1 KiB}]", "size", "sise"),
        ("levels: [{memory: m, size: 1 KiB}]", "1 KiB", "[1, 2]"),
        ("levels: [{memory: m}]", "memory", "memroy"),
        ("levels: [{memory: m, transfer: {burst: 8 B}}]", "burst", "brust"),
        ("levels: [{memory: m, compression: {input: {ratio: 2}}}]", "ratio", "rate"),
        ("levels: [{memory: m, ports: [{width: 8}]}]", "8", "true"),
        ("levels: [{memory: m, parts: [{holds: [input]}]}]", "holds", "hold"),
        ("levels: [{array: a, size: 4, multicast: true}]", "true", "3"),
        ("levels: [{array: a, size: 4, multicast: true}]", "multicast", "overlap"),
        ("levels: [{compute: c, in_memory: {adc_bits: 4}}]", "adc_bits", "adc"),
        ("{levels: [], units: [{compute: c, below: m, lanes: 4}]}", "lanes", "lane"),
    ],
)
def test_a_misspelt_key_or_a_wrong_type_is_invalid(text: str, right: str, wrong: str) -> None:
    VALIDATOR.validate(yaml.safe_load(text))
    assert not VALIDATOR.is_valid(yaml.safe_load(text.replace(right, wrong)))
