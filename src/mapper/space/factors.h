#pragma once

#include <vector>

#include "core/base/count.h"
#include "model/rules.h"

namespace tilewright::mapper {

// A factor is tight when no smaller one leaves as few of the trips.
constexpr bool is_tight(Count factor, Count trips) {
  return factor == ceil_div(trips, ceil_div(trips, factor));
}

// The factors worth trying for so many trips, ascending: the tight ones in the range, or those
// that divide. The least of the range stands in for the tight ones that it rules out.
std::vector<Count> factors_of(Count trips, FactorRange range, bool divisors);

}  // namespace tilewright::mapper
