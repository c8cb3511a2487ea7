#include "schedule/fusion/loads.h"

#include <algorithm>

#include "schedule/fusion/layout.h"
#include "schedule/graph/copies.h"
#include "schedule/graph/lowering.h"

namespace tilewright::sched {
namespace {

constexpr const char* kLoad = "Load";

bool could_stay(const Dataflow& flow, int id) {
  const Value& value = flow.values[id];
  return value.first == kNone && value.storage != Storage::variable && value.elements() > 0 &&
         std::ranges::any_of(value.hosts, [&](int memory) {
           return block_size(flow, id, memory) <= flow.arenas[memory];
         });
}

}  // namespace

Dataflow with_loads(Dataflow flow) {
  std::vector<int> reads(flow.values.size());
  for (const Step& step : flow.steps) {
    for (std::size_t o = 1; o < step.accesses.size(); ++o) ++reads[step.accesses[o].value];
    if (!step.opaque()) reads[step.accesses[0].value] = -kMaxSteps * kMaxOperands;
  }
  std::vector<int> copy_of(flow.values.size(), kNone);
  std::vector<Step> steps;
  for (Step& step : flow.steps) {
    for (Access& access : step.accesses) {
      const int id = access.value;
      if (reads[id] < 2 || !could_stay(flow, id)) continue;
      if (copy_of[id] == kNone) {
        Value copy = flow.values[id];
        copy.name += "/load";
        copy.storage = Storage::activation;
        copy.last = kNone;
        copy_of[id] = static_cast<int>(flow.values.size());
        steps.push_back({.layer = copy_layer(copy.name, kLoad, copy.shape),
                         .accesses = {{copy_of[id], copy.shape}, {id, copy.shape}}});
        flow.values.push_back(std::move(copy));
      }
      access.value = copy_of[id];
    }
    steps.push_back(std::move(step));
  }
  for (Value& value : flow.values) {
    if (value.last == flow.step_count()) value.last = static_cast<int>(steps.size());
  }
  flow.steps = std::move(steps);
  settle_values(flow);
  return flow;
}

bool has_loads(const Dataflow& flow) {
  return std::ranges::any_of(flow.steps, [](const Step& step) {
    return step.mapped == 0 && !step.opaque() && step.layer.op == kLoad;
  });
}

}  // namespace tilewright::sched
