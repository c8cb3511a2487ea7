"""Results are decoded on demand, and equal layers once. Neither may show."""

import copy
import pickle
from typing import Any

import pytest
from support import command_json

import tilewright as tw

pytestmark = pytest.mark.filterwarnings("ignore::tilewright.Notice")

NET: dict[str, Any] = {"workload": "llama-decode", "arch": "edge", "dims": {"blocks": 2}}
WORDS = ("llama-decode", "--arch", "edge", "--dim", "blocks=2")
FIRST, TWIN = "block.0.attention.query", "block.1.attention.query"


@pytest.mark.parametrize("explain", [False, True])
def test_each_way_to_a_figure_agrees_with_the_command(explain: bool) -> None:
    expected = command_json("map", *WORDS, *["--explain"] * explain)
    result = tw.map(**NET, explain=explain)
    names = [layer["name"] for layer in expected["layers"]]
    for _ in range(2):  # Before and after all is decoded.
        own = copy.copy(result)
        assert own.total.to_dict() == expected["total"]
        assert [layer.name for layer in own.layers] == names
        assert own.mapping["mappings"] == [layer["mapping"] for layer in expected["layers"]]
        assert list(own.to_pandas().cycles) == [layer["cycles"] for layer in expected["layers"]]
        assert own.layer(TWIN).to_dict() == expected["layers"][names.index(TWIN)]
        assert repr(result.to_dict()) == repr(expected)


def test_equal_layers_share_nothing_that_can_be_changed() -> None:
    result, fresh = tw.map(**NET), tw.map(**NET)
    mappings = {entry["layer"]: entry for entry in result.mapping["mappings"]}
    mappings[FIRST]["nest"].clear()
    assert mappings[TWIN]["nest"]
    result.layer(FIRST).levels[0].to_dict().clear()
    result.layer(FIRST).to_dict()["mapping"]["nest"].clear()
    assert result.layer(TWIN) == fresh.layer(TWIN)
    assert result != fresh
    assert pickle.loads(pickle.dumps(result)) == result


def test_a_pickle_does_all_that_its_result_does() -> None:
    result = tw.map(**NET)
    loaded = pickle.loads(pickle.dumps(result))
    assert pickle.loads(pickle.dumps(result.layer(TWIN))) == loaded.layer(TWIN)
    assert tw.eval(**NET, mapping=loaded).total.energy_pj == result.total.energy_pj
    rows = tw.compare(loaded, tw.results.Result(result.to_dict())).layers
    assert [row.name for row in rows] == [layer.name for layer in result.layers]
    assert all(row.same_mapping and row.energy_change == 0 for row in rows)
