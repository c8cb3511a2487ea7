#pragma once

#include "memory/allocator/neighbours.h"
#include "search/budget.h"

namespace tilewright::packing {

// Brings a long placement under `ceiling` where it rises above it. The items that start within
// `reach` places of one that is too high are placed again by exact search, while the rest stay.
// False if some window fails; the offsets are valid either way, and no higher than before.
bool repair_windows(const Packing& packing, const Neighbours& neighbours, Count ceiling, int reach,
                    Offsets& offsets, Budget& budget);

}  // namespace tilewright::packing
