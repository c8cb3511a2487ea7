#pragma once

#include <optional>
#include <vector>

#include "core/mapping/nest.h"

namespace tilewright {

// Whether docs/mapper.md promises that the mapper does no worse than this nest.
bool is_in_space(const Problem& problem, const Nest& nest);

// Under `ports` timing, the space has one of the nests that differ only in the order of the loops
// between marks: one that stalls least. They have the same key. Empty where a dimension has two
// loops between the same marks.
std::optional<std::vector<Count>> key_without_order(const Problem& problem, const Nest& nest);

}  // namespace tilewright
