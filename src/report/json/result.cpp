
#include <cmath>
#include <set>

#include "commands/job/totals.h"
#include "report/json/json.h"
#include "report/reports.h"
#include "report/sections.h"
#include "report/text/explain.h"

namespace tilewright {
namespace {

void add_loop(const Loop& loop, Json& nest) {
  if (loop.array.empty()) {
    nest.emplace_back()["for"][loop.dimension] = loop.factor;
    if (!loop.level.empty()) nest.back()["level"] = loop.level;
    return;
  }
  // The order of the loops counts, and readers of JSON need not keep that of keys.
  nest.emplace_back()["unroll"][loop.array][loop.dimension] = loop.factor;
}

void add_mark(const Mark& mark, Json& nest) {
  const bool joins_last = !nest.empty() && nest.back().contains("keep") &&
                          nest.back().value("slide", true) == mark.slides;
  if (!joins_last) nest.emplace_back();
  nest.back()["keep"][mark.memory].push_back(mark.operand);
  if (!mark.slides) nest.back()["slide"] = false;
}

template <class Value>
Json by_direction(const PerDirection<FlowTotal>& flows, Value FlowTotal::*figure) {
  Json json = json_object(kDirections.size() + 2);
  for (const Direction direction : kDirections) json[name_of(direction)] = flows[direction].*figure;
  return json;
}

Json level_json(const LevelTotals& level) {
  Json json = json_object(16);
  json["name"] = level.name;
  for (const Role role : kRoles) {
    Json flows = by_direction(level.flows[role], &FlowTotal::elements);
    flows["accesses"] = by_direction(level.flows[role], &FlowTotal::accesses);
    flows["energy_pj"] = by_direction(level.flows[role], &FlowTotal::energy_pj);
    json[name_of(role)] = std::move(flows);
  }
  json["energy_pj"] = level.energy_pj();
  return json;
}

// The keys that a layer and a total share.
void add_totals(const Totals& totals, double clock_mhz, Json& json) {
  json["macs"] = totals.macs;
  json["energy_pj"] = totals.energy_pj;
  json["cycles"] = totals.cycles;
  json["utilization"] = totals.utilization();
  json["compute_cycles"] = totals.compute_cycles;
  json["compute_pj"] = totals.compute_pj;
  json["interconnect_pj"] = totals.interconnect_pj;
  json["leakage_pj"] = totals.leakage_pj;
  if (const std::optional<Rates> rates = rates_of(totals, clock_mhz)) {
    json["time_ms"] = rates->milliseconds;
    json["power_mw"] = rates->milliwatts;
  }
  add_timing_totals(totals, json);
  Json& levels = json["levels"] = Json::array();
  for (const LevelTotals& level : totals.levels) levels.push_back(level_json(level));
}

void add_memory_use(const LayerResult& layer, Json& levels) {
  for (int m = 0; m < std::ssize(layer.problem.memories); ++m) {
    const std::optional<double> occupancy = layer.occupancy(m);
    levels[m]["instances"] = layer.cost.traffic.instances[m];
    levels[m]["used_bits"] = layer.bits_used(m);
    levels[m]["occupancy"] = occupancy ? Json(*occupancy) : Json();
    levels[m]["tiles"] = Json::array();
  }
  for (std::size_t o = 0; o < layer.cost.traffic.operands.size(); ++o) {
    const Operand& operand = layer.problem.layer.operands[o];
    for (const Holding& holding : layer.cost.traffic.operands[o]) {
      Json& tile = levels[holding.memory]["tiles"].emplace_back(json_object(6));
      tile["operand"] = operand.name;
      tile["role"] = name_of(operand.role);
      tile["elements"] = holding.tile;
      tile["bits"] = holding.bits;
    }
  }
}

Json ports_json(const LayerResult& layer) {
  Json ports = Json::array();
  for (const PortLoad& load : layer.cost.timing.loads) {
    const Memory& memory = layer.problem.memories[load.memory];
    Json& port = ports.emplace_back(json_object(4));
    port["memory"] = memory.name;
    port["port"] = memory.ports[load.port].name;
    port["bandwidth"] = memory.ports[load.port].bandwidth;
    port["cycles"] = load.cycles;
  }
  return ports;
}

Json bypasses_json(const LayerResult& layer) {
  Json bypasses = Json::array();
  for (const Bypass& bypass : layer.bypasses()) {
    const Operand& operand = layer.problem.layer.operands[bypass.operand];
    Json& json = bypasses.emplace_back();
    json["memory"] = layer.problem.memories[bypass.memory].name;
    json["operand"] = operand.name;
    json["role"] = name_of(operand.role);
  }
  return bypasses;
}

Json memory_json(const Problem& problem, std::size_t m) {
  const Memory& memory = problem.memories[m];
  Count instances = 1;
  for (std::size_t a = 0; a < problem.arrays.size(); ++a) {
    if (!has(problem.serves[m], a)) instances *= problem.arrays[a].size;
  }
  Json json;
  json["memory"] = memory.name;
  json["instances"] = instances;
  if (memory.size != kUnlimited) {
    json[memory.size_in_elements ? "size_elements" : "size_bits"] = memory.size;
  }
  return json;
}

Json unit_json(const Problem& problem) {
  Json levels = Json::array();
  int listed = 0;
  const auto add_arrays = [&](int end) {
    for (; listed < end; ++listed) {
      Json& array = levels.emplace_back();
      array["array"] = problem.arrays[listed].name;
      array["size"] = problem.arrays[listed].size;
    }
  };
  for (std::size_t m = 0; m < problem.memories.size(); ++m) {
    add_arrays(problem.arrays_above[m]);
    levels.push_back(memory_json(problem, m));
  }
  add_arrays(static_cast<int>(problem.arrays.size()));
  Json json;
  json["name"] = problem.compute.name;
  json["operations_per_cycle"] = static_cast<double>(problem.units()) / problem.compute.cycles;
  json["levels"] = std::move(levels);
  return json;
}

// For each compute unit that runs a layer, the levels above it, outermost first.
Json units_json(const Result& result) {
  Json units = Json::array();
  std::set<std::string> seen;
  for (const LayerResult& layer : result.layers) {
    if (seen.insert(layer.problem.compute.name).second) units.push_back(unit_json(layer.problem));
  }
  return units;
}

// Adds a layer's unit, its operations, its overheads, and the bits that each of its levels moves.
void add_unit_use(const LayerResult& layer, Json& json) {
  json["unit"] = layer.problem.compute.name;
  json["operations"] = layer.problem.layer.points();
  json["pass_cycles"] = layer.cost.timing.pass_cycles;
  json["exposed_cycles"] = layer.cost.timing.exposed_cycles;
  json["start_cycles"] = layer.cost.timing.start_cycles;
  std::vector<double> moved(layer.problem.memories.size());
  for (const std::vector<Holding>& holdings : layer.cost.traffic.operands) {
    for (const Holding& holding : holdings) {
      for (const Flow& flow : holding.flows.values) {
        if (flow.accesses > 0)
          moved[holding.memory] += static_cast<double>(flow.elements) * flow.bits;
      }
    }
  }
  for (std::size_t m = 0; m < moved.size(); ++m) json["levels"][m]["moved_bits"] = moved[m];
}

Json layer_json(const LayerResult& layer, const ReportOptions& options) {
  Json json = json_object(48);
  json["name"] = layer.problem.layer.name;
  json["op"] = layer.problem.layer.op;
  json["kind"] = name_of(layer.problem.layer.kind);
  json["bottleneck"] = bottleneck_of(layer.problem, layer.cost.timing);
  if (layer.search) json["search"] = search_json(*layer.search);
  add_totals(totals_of(layer), layer.problem.clock_mhz, json);
  json["utilization"] = layer.cost.utilization;
  add_memory_use(layer, json["levels"]);
  add_figures(layer, json);
  add_unit_use(layer, json);
  json["ports"] = ports_json(layer);
  add_timing_detail(layer, json);
  add_effects(layer, json);
  json["bypasses"] = bypasses_json(layer);
  json["mapping"] = mapping_json(to_mapping(layer.problem, layer.nest));
  if (options.explain) json["explanation"] = explain(layer);
  return json;
}

Json total_json(const Totals& totals, double clock_mhz) {
  Json json = json_object(16);
  json["layers"] = totals.layers;
  add_totals(totals, clock_mhz, json);
  return json;
}

}  // namespace

// JSON is YAML, so the text of this is a native mapping file.
Json mapping_json(const Mapping& mapping) {
  Json nest = Json::array();
  for (const NestEntry& entry : mapping.nest) {
    if (const auto* loop = std::get_if<Loop>(&entry)) {
      add_loop(*loop, nest);
    } else {
      add_mark(std::get<Mark>(entry), nest);
    }
  }
  Json json;
  json["layer"] = mapping.layer;
  json["nest"] = std::move(nest);
  return json;
}

Json search_json(const Search& search) {
  Json json;
  json["objective"] = name_of(search.objective);
  const bool greatest = search.objective == Objective::wart;
  json["value"] = greatest ? 1 / search.value : search.value;
  json["lower_bound"] = lower_bound_of(search);
  if (greatest) json["upper_bound"] = 1 / search.lower_bound;
  json["gap"] = std::isfinite(search.gap()) ? Json(search.gap()) : Json();
  json["proven"] = search.proven;
  json["cut_off"] = search.cut_off;
  json["given"] = search.given;
  return json;
}

std::string to_json(const Result& result, const ReportOptions& options) {
  const double clock_mhz = result.chip.clock_mhz;
  const Totals totals = totals_of(result);
  Json total = total_json(totals, clock_mhz);
  if (result.batch) total["batch"] = *result.batch;
  if (!why_incomplete(result.not_modelled).empty()) {
    total.erase("power_mw");
  } else if (const std::optional<Rates> rates = rates_of(totals, clock_mhz)) {
    total["runs_per_second"] = rates->per_second;
    if (result.batch) {
      total["inferences_per_second"] = rates->per_second * static_cast<double>(*result.batch);
    }
  }
  if (const std::optional<Search> search = total_search(result)) {
    total["search"] = search_json(*search);
  }
  Json document = json_document();
  document["network"] = result.network;
  document["arch"] = result.chip.name;
  document["clock_mhz"] = clock_mhz > 0 ? Json(clock_mhz) : Json();
  if (result.deadline) document["deadline_cycles"] = result.deadline->cycles;
  document["total"] = std::move(total);
  document["products"] = total_json(totals_of(result, LayerKind::product), clock_mhz);
  document["not_modelled"] = not_modelled_json(result.not_modelled);
  document["units"] = units_json(result);
  add_finding(result.finding, document);
  return json_text(std::move(document), "layers", result.layers.size(),
                   [&](std::size_t i) { return layer_json(result.layers[i], options); });
}

}  // namespace tilewright
