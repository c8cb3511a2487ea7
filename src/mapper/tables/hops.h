#pragma once

// The price of a delivery across an array depends on the unrolling as a whole, so it joins the
// links' prices only once that is fixed. Until then it counts as 0.

#include <span>
#include <vector>

#include "mapper/bounds/unrolling_bound.h"

namespace tilewright::mapper {

bool has_hops(const Problem& problem);

// Fills UnrollingBound::repriced.
void price_hops(const Space& space, std::span<const NestLoop> unrolled,
                UnrollingBound& unrolling_bound);

}  // namespace tilewright::mapper
