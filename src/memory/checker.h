#pragma once

#include <optional>
#include <span>
#include <string>

#include "core/schedule/plan.h"

namespace tilewright {

// The first rule of a valid problem that the offsets break, in words; empty if they break none.
// It shares no code with the allocator, and takes O(n log n) time plus the pairs that overlap.
std::optional<std::string> find_violation(const AllocationProblem& problem,
                                          std::span<const Count> offsets, Count arena);

}  // namespace tilewright
