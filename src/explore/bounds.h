#pragma once

#include "mapper/mapper.h"
#include "schedule/fusion/pricing.h"

namespace tilewright::explore {

// No mapping of the layer takes less energy, and none fewer cycles, whatever its objective.
// Both are 0 where the bounds show that there is no mapping: the mapper then says why.
sched::Cost least_cost(const MapRequest& request);

}  // namespace tilewright::explore
