#include "commands/finding.h"

#include <array>

namespace tilewright {

std::string_view name_of(Resource resource) {
  constexpr std::array<std::string_view, 3> kNames{"bandwidth", "size", "array"};
  return kNames[static_cast<std::size_t>(resource)];
}

const Doubling* Finding::best_for(double Reached::*figure) const {
  const Doubling* best = nullptr;
  double least = base.*figure * (1 - kLeastGain);
  for (const Doubling& doubling : doublings) {
    if (!doubling.reached || (*doubling.reached).*figure >= least) continue;
    least = (*doubling.reached).*figure;
    best = &doubling;
  }
  return best;
}

}  // namespace tilewright
