#include "mapper/space/factors.h"

#include <algorithm>

namespace tilewright::mapper {

std::vector<Count> factors_of(Count trips, FactorRange range, bool divisors) {
  const Count least = std::min(range.least, trips);
  const Count most = std::min(range.most, trips);
  std::vector<Count> factors;
  if (range.least > range.most) return factors;
  for (Count factor = least; factor <= most;) {
    if (!divisors || trips % factor == 0 || least == most) factors.push_back(factor);
    const Count left = ceil_div(trips, factor);
    if (left == 1) break;
    factor = ceil_div(trips, left - 1);
  }
  return factors;
}

}  // namespace tilewright::mapper
