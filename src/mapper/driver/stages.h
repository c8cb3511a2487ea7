#pragma once

#include <vector>

#include "mapper/driver/score.h"
#include "mapper/space/space.h"

namespace tilewright::mapper {

struct Stage {
  Pass pass;
  std::int64_t work = 0;  // After so much it gives way to the next; 0 for no limit.
  bool opening = false;   // Only for as long as nothing has been found.
  bool attempt = false;   // It soon gives way when the search is pressed.

  bool waits = false;  // It closes a gap so small that other layers come first.
};

// The passes of one layer's search, in their order. Nothing costs less than `lower_bound`.
std::vector<Stage> plan_stages(const Space& space, const MapOptions& options, double lower_bound);

}  // namespace tilewright::mapper
