#pragma once

#include <vector>

#include "model/rules.h"
#include "model/traffic/link.h"

namespace tilewright::mapper {

// What one level's rules, and those of the levels above it, ask of one dimension.
struct LevelFactor {
  FactorRange range;
  // Of the trips that the level leaves:
  Count most_left = 1;
  Count least_left = 1;  // Binds unless every loop so far was demanded.
  Count left_multiple = 1;

  // `spare`: some level below, or an array, has a loop over the dimension that no rule demands.
  bool allows(Count factor, Count trips, bool spare) const {
    const Count left = ceil_div(trips, factor);
    if (range.least > range.most || factor > range.most || left > most_left) return false;
    if (factor < range.least && (left > 1 || spare)) return false;
    if (left_multiple > 1 && left % left_multiple != 0) return false;
    return left >= least_left || !(spare || is_spare(factor));
  }
  bool is_spare(Count factor) const { return factor > 1 && range.least == 1; }
};

struct LevelRule {
  std::vector<LevelFactor> factors;  // Per dimension.
  std::vector<DimensionSet> inside;  // Those whose loops must stand inside its loop.
  std::vector<DimensionSet> outside;
};

// The rules of an even mapping's levels.
struct LevelRules {
  std::vector<LevelRule> of;  // Per memory.
  DimensionSet dividing = 0;  // Every factor in time divides what is left of these.
  DimensionSet whole = 0;     // So does the unrolling.
};

LevelRules resolve_levels(const Problem& problem, const Constraints& constraints,
                          const ResolvedRules& rules, bool divisors_in_time);

}  // namespace tilewright::mapper
