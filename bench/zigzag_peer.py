"""Runs inside ZigZag's own environment, and prints its answer as JSON.

package                                      its version, and the folder of its input files
search WORKLOAD HARDWARE MAPPING OBJECTIVE   its best mappings' total energy and cycles
score  WORKLOAD HARDWARE MAPPING             its figures for the result on standard input
"""

import contextlib
import importlib
import importlib.metadata
import json
import logging
import math
import sys
import tempfile
from typing import Any

ROLES = {"W": "weight", "I": "input", "O": "output"}


def peer(path: str) -> Any:
    """A name from ZigZag, which only its own environment has."""
    module, name = path.rsplit(".", 1)
    return getattr(importlib.import_module(f"zigzag.{module}"), name)


def package() -> dict[str, str]:
    installed = importlib.metadata.distribution("zigzag-dse")
    return {"version": installed.version, "inputs": str(installed.locate_file("zigzag/inputs"))}


def search(workload: str, hardware: str, mapping: str, objective: str) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        energy_pj, cycles, _ = peer("api.get_hardware_performance_zigzag")(
            workload,
            hardware,
            mapping,
            opt=objective,
            dump_folder=folder,
            loma_show_progress_bar=False,
        )
    return {"energy_pj": energy_pj, "cycles": cycles}


def loops_by_level(nest: list[dict[str, Any]], role: str) -> list[list[tuple[Any, int]]]:
    """Levels and loops, both innermost first."""
    levels: list[list[tuple[Any, int]]] = []
    for entry in nest:
        levels += [[] for roles in entry.get("keep", {}).values() if role in roles]
        for name, factor in entry.get("for", {}).items():
            levels[-1].insert(0, (peer("datatypes.LayerDim")(name), factor))
    return levels[::-1]


def unrolling_of(nest: list[dict[str, Any]], axes: list[str]) -> dict[str, dict[str, int]]:
    unrolling: dict[str, dict[str, int]] = {axis: {} for axis in axes}
    for entry in nest:
        for axis, factors in entry.get("unroll", {}).items():
            for name, factor in factors.items():
                unrolling[axis][name] = unrolling[axis].get(name, 1) * factor
    return unrolling


def score_layer(layer: Any, chip: Any, nest: list[dict[str, Any]]) -> dict[str, float] | None:
    """None for a mapping that ZigZag cannot state: a ragged one, or one whose marks it raises."""
    sizes = chip.operational_array.dimension_sizes
    unrolling = unrolling_of(nest, [axis.name for axis in sizes])
    loops = {op: loops_by_level(nest, ROLES[op.name]) for op in layer.layer_operands}
    factors = [factor for level in loops[layer.output_operand] for _, factor in level]
    factors += [factor for on_axis in unrolling.values() for factor in on_axis.values()]
    if math.prod(factors) != layer.total_mac_count:
        return None
    uneven = peer("mapping.temporal_mapping.TemporalMappingType").UNEVEN
    temporal = peer("mapping.temporal_mapping.TemporalMapping")(loops, layer, uneven)
    if temporal.mapping_dic_stationary != loops:
        return None

    single_axis = peer("mapping.spatial_mapping.MappingSingleOADim")
    dimension = peer("datatypes.LayerDim")
    layer.spatial_mapping = peer("mapping.spatial_mapping.SpatialMapping")(
        {
            axis: single_axis({dimension(name): n for name, n in unrolling[axis.name].items()})
            for axis in sizes
        }
    )
    layer.spatial_mapping.initialize_oa_dims(sizes)
    costing = peer("stages.evaluation.cost_model_evaluation.CostModelStage")
    stage = peer("stages.mapping.spatial_mapping_conversion.SpatialMappingConversionStage")(
        [costing], accelerator=chip, layer=layer, temporal_mapping=temporal
    )
    cost, _ = next(stage.run())
    return {
        "energy_pj": cost.energy_total,
        "stalled_cycles": cost.latency_total0,
        "cycles": cost.latency_total2,
    }


def score(workload: str, hardware: str, mapping: str) -> dict[str, dict[str, float]]:
    ours = {layer["name"]: layer["mapping"]["nest"] for layer in json.load(sys.stdin)["layers"]}
    chip_parser = peer("stages.parser.accelerator_parser.AcceleratorParserStage")
    chip = chip_parser.parse_accelerator(hardware)
    if workload.endswith(".onnx"):
        graph = peer("parser.onnx.onnx_model_parser.ONNXModelParser")(workload, mapping).run()
    else:
        parser = peer("stages.parser.workload_parser.WorkloadParserStage")
        graph = parser([chip_parser], workload=workload, mapping=mapping).parse_workload()
    scores = {
        layer.name: score_layer(layer, chip, ours[layer.name])
        for layer in graph.topological_sort()
        if isinstance(layer, peer("workload.layer_node.LayerNode"))
    }
    return {name: figures for name, figures in scores.items() if figures is not None}


def main() -> None:
    tasks: dict[str, Any] = {"package": package, "search": search, "score": score}
    logging.disable(logging.WARNING)
    with contextlib.redirect_stdout(sys.stderr):
        answer = tasks[sys.argv[1]](*sys.argv[2:])
    print(json.dumps(answer))


if __name__ == "__main__":
    main()
