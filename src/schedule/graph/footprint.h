#pragma once

#include "core/chip/architecture.h"
#include "core/workload/network.h"

namespace tilewright {

// Layer after layer, every tensor lies in its top memory: weights and state for good, and an
// activation from its writer to its last reader. Throws Infeasible, with the shortfall, where such
// a memory cannot hold them, unless the chip loads each layer anew.
void require_room(const Network& network, const Architecture& chip);

}  // namespace tilewright
