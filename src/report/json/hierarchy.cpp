#include "report/json/hierarchy.h"

#include <set>

#include "report/json/json.h"

namespace tilewright {
namespace {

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

}  // namespace

Json units_json(const Result& result) {
  Json units = Json::array();
  std::set<std::string> seen;
  for (const LayerResult& layer : result.layers) {
    if (seen.insert(layer.problem.compute.name).second) units.push_back(unit_json(layer.problem));
  }
  return units;
}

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

}  // namespace tilewright
