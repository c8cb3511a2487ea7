#include "all_schedules.h"

#include "schedule/fusion/layout.h"
#include "schedule/fusion/tiling.h"

namespace tilewright::schedule {
namespace {

// Memories are tried blindly; lay_out() refuses those that cannot serve.
std::vector<Decision> decisions_from(const StepGraph& graph, int first, bool on_chip) {
  std::vector<int> memories{kNone};
  for (int m = graph.values[0].offchip + 1; m < graph.memory_count() && on_chip; ++m) {
    if (graph.memories[m].holds[Role::input] && graph.memories[m].size != kUnlimited) {
      memories.push_back(m);
    }
  }
  std::vector<Decision> decisions;
  for (const int result : memories) {
    decisions.push_back({.first = first, .last = first, .result_memory = result});
    for (int last = first + 1; last < graph.step_count(); ++last) {
      if (!can_fuse(graph, first, last)) continue;
      for_each_tiling(graph, first, last, [&](const std::vector<const LoopCut*>& cuts) {
        Decision decision{first, last, {}, memories.back(), false, result};
        for (const LoopCut* cut : cuts) decision.loops.push_back(cut->loop);
        decisions.push_back(decision);
        decision.holds_weights = true;
        if (on_chip) decisions.push_back(decision);
      });
    }
  }
  return decisions;
}

}  // namespace

void for_each_schedule(const StepGraph& graph, bool on_chip,
                       const std::function<void(Schedule&)>& visit) {
  std::vector<Decision> decisions;
  const std::function<void(int)> extend = [&](int first) {
    if (first == graph.step_count()) {
      auto schedule = lay_out(graph, decisions, offchip_homes(graph), capacities_of(graph));
      if (schedule) visit(*schedule);
      return;
    }
    for (const Decision& decision : decisions_from(graph, first, on_chip)) {
      decisions.push_back(decision);
      extend(decision.last + 1);
      decisions.pop_back();
    }
  };
  extend(0);
}

}  // namespace tilewright::schedule
