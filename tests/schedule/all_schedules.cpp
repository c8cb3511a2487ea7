#include "all_schedules.h"

#include "schedule/fusion/layout.h"
#include "schedule/fusion/tiling.h"

namespace tilewright::sched {
namespace {

// Memories are tried blindly; lay_out() refuses those that cannot serve.
std::vector<Decision> decisions_from(const Dataflow& flow, int first, bool on_chip) {
  std::vector<int> memories{kNone};
  for (int m = flow.values[0].offchip + 1; m < flow.memory_count() && on_chip; ++m) {
    if (flow.memories[m].holds[Role::input] && flow.memories[m].size != kUnlimited) {
      memories.push_back(m);
    }
  }
  std::vector<Decision> decisions;
  for (const int result : memories) {
    decisions.push_back({.first = first, .last = first, .result_memory = result});
    for (int last = first + 1; last < flow.step_count(); ++last) {
      if (!can_fuse(flow, first, last)) continue;
      for_each_tiling(flow, first, last, [&](const std::vector<const LoopCut*>& cuts) {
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

void for_each_schedule(const Dataflow& flow, bool on_chip,
                       const std::function<void(Schedule&)>& visit) {
  std::vector<Decision> decisions;
  const std::function<void(int)> extend = [&](int first) {
    if (first == flow.step_count()) {
      auto schedule = lay_out(flow, decisions, offchip_homes(flow), capacities_of(flow));
      if (schedule) visit(*schedule);
      return;
    }
    for (const Decision& decision : decisions_from(flow, first, on_chip)) {
      decisions.push_back(decision);
      extend(decision.last + 1);
      decisions.pop_back();
    }
  };
  extend(0);
}

}  // namespace tilewright::sched
