#pragma once

#include <vector>

#include "mapper/space/space.h"

namespace tilewright::mapper {

// Whether any cost or rule follows the order of dimensions or of a tensor's axes.
bool follows_order(const Space& space);

// Where nothing does, swapping two dimension groups that every operand and rule treats alike turns
// a mapping into one of the same cost. So only one of each such pair of unrollings is searched. The
// result is Space::twins. The rows and the columns of a square convolution are the usual pair.
std::vector<int> find_twins(const Space& space);

}  // namespace tilewright::mapper
