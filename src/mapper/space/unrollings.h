#pragma once

#include <vector>

#include "mapper/space/space.h"

namespace tilewright::mapper {

// Every unrolling of one dimension that the rules allow. It is tight, so that on no axis would a
// smaller factor leave as few trips, but where spare lanes can pay.
std::vector<DimensionUnrolling> unroll_dimension(const Space& space, int dimension);

// Every combination of its members' unrollings that could fit the arrays.
std::vector<GroupUnrolling> unroll_group(const Space& space, const DimensionGroup& group);

// Whether any cost or rule follows the order of dimensions or of a tensor's axes.
bool follows_order(const Space& space);

// Where nothing does, swapping two dimension groups that every operand and rule treats alike turns
// a mapping into one of the same cost. So only one of each such pair of unrollings is searched. The
// result is Space::twins. The rows and the columns of a square convolution are the usual pair.
std::vector<int> find_twins(const Space& space);

}  // namespace tilewright::mapper
