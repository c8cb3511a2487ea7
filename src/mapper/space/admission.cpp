#include "mapper/space/admission.h"

#include <algorithm>

#include "model/traffic/capacity.h"

namespace tilewright::mapper {

bool admits(const Space& space, const Traffic& traffic) {
  const Problem& problem = space.problem;
  const auto is_met = [&](const FullnessRule& rule) {
    for (int m = 0; m < std::ssize(problem.memories); ++m) {
      if (has(rule.memories, m) &&
          static_cast<double>(footprint_needed(problem, traffic, m)) / space.capacities[m] >=
              rule.least) {
        return true;
      }
    }
    return false;
  };
  return !overfilled(problem, traffic) && std::ranges::all_of(space.rules.fullness, is_met);
}

Score score_of(const Space& space, Scorer scorer, const LayerCost& cost) {
  scorer.weight = space.weight_of_idling(static_cast<double>(cost.traffic.units));
  return scorer.score(cost.energy.total_pj, cost.timing.cycles);
}

}  // namespace tilewright::mapper
