#pragma once

#include <span>
#include <vector>

#include "memory/allocator/allocator.h"

namespace tilewright {

// Buffers divided between a small fast memory and a large slow one.
struct Placement {
  std::vector<bool> fast;      // For each buffer.
  std::vector<Count> offsets;  // For each buffer, in its own memory.
  Count slow_traffic = 0;      // Of the buffers left in the slow memory.
  Count lower_bound = 0;       // No division leaves less traffic there.
  bool proven = false;
};

// Leaves the least traffic in the slow memory. `traffic` has each buffer's bytes read and written,
// and `options.capacity` is the size of the fast memory. Aliases stay together. A buffer with a
// fixed offset keeps it in whichever memory it gets.
Placement place_by_traffic(const AllocationProblem& problem, std::span<const Count> traffic,
                           const AllocateOptions& options);

}  // namespace tilewright
