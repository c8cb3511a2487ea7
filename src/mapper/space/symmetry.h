#pragma once

#include <vector>

#include "mapper/space/space.h"

namespace tilewright::mapper {

// As Space::twins. The rows and the columns of a square convolution are the usual pair.
std::vector<int> find_twins(const Space& space);

}  // namespace tilewright::mapper
