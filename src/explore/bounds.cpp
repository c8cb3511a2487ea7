#include "explore/bounds.h"

#include <algorithm>

#include "mapper/driver/unrolling_tree.h"

namespace tilewright::explore {

// The branches cover the mapping space, and each bounds its energy and its cycles apart.
sched::Cost least_cost(const MapRequest& request) {
  const mapper::Space space(request);
  const auto none = [](const auto& unrollings) { return unrollings.empty(); };
  if (std::ranges::any_of(space.unrollings, none)) return {};
  const mapper::Forecaster forecaster(space, Objective::energy);
  sched::Cost least{mapper::kInfinity, mapper::kInfinity};
  for (const auto& [branch, bound] : mapper::UnrollingTree(space, forecaster).split()) {
    least = {std::min(least.energy_pj, bound.first), std::min(least.cycles, bound.second)};
  }
  if (least.energy_pj == mapper::kInfinity) return {};
  // On a tiny layer, what a floor allows for rounding can take it below zero.
  return {std::max(0.0, least.energy_pj), least.cycles};
}

}  // namespace tilewright::explore
