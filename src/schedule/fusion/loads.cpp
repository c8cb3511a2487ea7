#include "schedule/fusion/loads.h"

#include <algorithm>

#include "schedule/fusion/layout.h"
#include "schedule/graph/copies.h"
#include "schedule/graph/lowering.h"

namespace tilewright::schedule {
namespace {

constexpr const char* kLoad = "Load";

bool could_stay(const StepGraph& graph, int id) {
  const Value& value = graph.values[id];
  return value.first == kNone && value.storage != Storage::variable && value.elements() > 0 &&
         std::ranges::any_of(value.hosts, [&](int memory) {
           return block_size(graph, id, memory) <= graph.arenas[memory];
         });
}

}  // namespace

StepGraph with_loads(StepGraph graph) {
  std::vector<int> reads(graph.values.size());
  for (const Step& step : graph.steps) {
    for (std::size_t o = 1; o < step.accesses.size(); ++o) ++reads[step.accesses[o].value];
    if (!step.opaque()) reads[step.accesses[0].value] = -kMaxSteps * kMaxOperands;
  }
  std::vector<int> copy_of(graph.values.size(), kNone);
  std::vector<Step> steps;
  for (Step& step : graph.steps) {
    for (Access& access : step.accesses) {
      const int id = access.value;
      if (reads[id] < 2 || !could_stay(graph, id)) continue;
      if (copy_of[id] == kNone) {
        Value copy = graph.values[id];
        copy.name += "/load";
        copy.storage = Storage::activation;
        copy.last = kNone;
        copy_of[id] = static_cast<int>(graph.values.size());
        steps.push_back({.layer = copy_layer(copy.name, kLoad, copy.shape),
                         .accesses = {{copy_of[id], copy.shape}, {id, copy.shape}}});
        graph.values.push_back(std::move(copy));
      }
      access.value = copy_of[id];
    }
    steps.push_back(std::move(step));
  }
  for (Value& value : graph.values) {
    if (value.last == graph.step_count()) value.last = static_cast<int>(steps.size());
  }
  graph.steps = std::move(steps);
  settle_values(graph);
  return graph;
}

bool has_loads(const StepGraph& graph) {
  return std::ranges::any_of(graph.steps, [](const Step& step) {
    return step.mapped == 0 && !step.opaque() && step.layer.op == kLoad;
  });
}

}  // namespace tilewright::schedule
