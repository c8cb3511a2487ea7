#pragma once

#include "memory/allocator/packing.h"
#include "search/budget.h"

namespace tilewright::packing {

// Builds upwards: the lowest stretch of the skyline takes the first item in `order` whose life lies
// within it, or else is raised to its lower neighbour. Where a fixed item is in the way, a smaller
// item is tried, or else the stretch is raised over it. The cost does not depend on how many items
// are live together. Items count as whole rectangles, so gaps and permissions go unused.
// Empty if the budget ran out.
std::optional<Offsets> fill_valleys(const Packing& packing, std::span<const int> order,
                                    Budget& budget);

}  // namespace tilewright::packing
