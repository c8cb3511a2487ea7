#pragma once

#include <vector>

#include "mapper/space/space.h"

namespace tilewright::mapper {

// Every unrolling of one dimension that the rules allow. It is tight, so that on no axis would a
// smaller factor leave as few trips, but where spare lanes can pay.
std::vector<DimensionUnrolling> unroll_dimension(const Space& space, int dimension);

// Every combination of its members' unrollings that could fit the arrays.
std::vector<GroupUnrolling> unroll_group(const Space& space, const DimensionGroup& group);

}  // namespace tilewright::mapper
