"""What is written reads the same in PyYAML, and replaces nothing that its run read."""

import itertools
import re
import shutil
from pathlib import Path
from typing import Any

import pytest
import yaml
from support import ROOT

import tilewright as tw

pytestmark = pytest.mark.filterwarnings("ignore::tilewright.Notice")

TYPED = (
    "no No ON off yes true Null ~ 010 0x1F 0b1 0o7 09 1_000 1:30 -1 +.5 1e3 .inf 2001-12-14 = <<"
)
NAMES = TYPED.split() + [
    "".join(pair) for pair in itertools.product("a?:-# ,'“\u2028\x7f\n", repeat=2)
]


def layer(name: str) -> dict[str, Any]:
    return {"name": name, "einsum": "O[on] += W[on,no] * I[no]", "sizes": {"on": 2, "no": 3}}


def test_names_are_text_in_every_file() -> None:
    network = tw.Workload(name="off", layers=[layer(name) for name in NAMES])
    levels = [{"memory": "010", "read_pj": 1e-5, "write_pj": 1}, {"compute": "yes", "pj": 1}]
    chip = tw.Chip(name="1:30", levels=levels)

    workload = yaml.safe_load(tw.convert(network, to="native"))
    assert [entry["name"] for entry in workload["layers"]] == NAMES
    assert workload["layers"][0]["sizes"] == {"on": 2, "no": 3}
    written = yaml.safe_load(tw.convert(chip, to="native"))
    assert written["name"] == "1:30"
    assert levels[0].items() <= written["levels"][0].items()
    assert tw.Chip.load(chip).level("010")["read_pj"] == 1e-5

    tw.map(network, chip).save("mappings.yaml")
    mappings = yaml.safe_load(Path("mappings.yaml").read_text())["mappings"]
    assert [entry["layer"] for entry in mappings] == NAMES
    assert list(mappings[0]["nest"][0]["keep"]) == ["010"]

    tw.schedule(layer("no"), chip).save("schedule.yaml")
    step = yaml.safe_load(Path("schedule.yaml").read_text())["groups"][0]["steps"][0]
    assert (step["name"], step["kernels"][0]["sizes"]) == ("no", {"on": 2, "no": 3})
    assert tw.eval(layer("no"), chip, "schedule.yaml").total.macs == 6

    assert (
        yaml.safe_load(tw.convert(layer("no"), to="timeloop"))["problem"]["shape"]["name"] == "no"
    )


@pytest.mark.parametrize("name", ["no", "010", "09", "0o7", "1e3", "“a”"])
def test_python_quotes_what_any_reader_would_change(name: str) -> None:
    tw.Workload(layers=[layer(name)]).save("net.yaml")
    assert re.search(f"name: ['\"]{name}", Path("net.yaml").read_text())
    assert tw.inspect("net.yaml").layers[0].name == name


def test_no_output_replaces_a_file_of_its_run(monkeypatch: pytest.MonkeyPatch) -> None:
    shutil.copytree(ROOT / "tests/stored/v1", ".", dirs_exist_ok=True)
    table = Path("costs.csv").resolve()
    before = table.read_bytes()
    Path("link").symlink_to(table)
    job = ("workload.yaml", "typed_chip.yaml")
    with pytest.raises(tw.BadInput, match="already reads"):
        tw.simulate(*job, "mappings.yaml", trace="link")
    with pytest.raises(tw.BadInput, match="already reads"):
        tw.explore(job[0], "space.yaml", tw.Chip.load(job[1]), record="link")

    result, schedule = tw.map(*job), tw.schedule(*job)
    monkeypatch.chdir(table.parent.parent)
    for save in (result.save, schedule.save, result.report().save):
        with pytest.raises(tw.BadInput, match="already reads"):
            save(table)
    assert table.read_bytes() == before


def test_a_document_is_saved_where_it_came_from() -> None:
    tw.Chip.load("edge").save("chip.yaml")
    tw.Chip.load("chip.yaml").with_level("mac", pj=2).save("chip.yaml")
    assert tw.Chip.load("chip.yaml").level("mac")["pj"] == 2


def test_the_limits_of_a_space_take_units() -> None:
    def sweep(limits: dict[str, Any]) -> Any:
        space = {"arch": "edge", "vary": {"filters.size": [8]}, "limits": limits}
        return tw.explore(layer("a"), space).design(1)

    design = sweep({})
    for key, unit, figure in (
        ("area_mm2", "um2", design.area_mm2 * 1e6),
        ("power_mw", "W", design.power_mw / 1e3),
        ("latency_ms", "us", design.latency_ms * 1e3),
    ):
        assert sweep({key: f"{figure * 1.01} {unit}"}).status == "front"
        assert sweep({key: f"{figure * 0.5} {unit}"}).status == "over_limit"
