#pragma once

#include <optional>

#include "core/mapping/nest.h"
#include "core/mapping/traffic.h"

namespace tilewright {

// What the tiles in one instance of a memory need, in the unit of its size.
Count footprint_needed(const Problem& problem, const Traffic& traffic, int memory);

// The outermost memory that its tiles overfill.
std::optional<int> overfilled(const Problem& problem, const Traffic& traffic);

// "'sram' needs 3,072 B, has 1,024 B, and is 2,048 B short".
std::string describe_shortfall(const Memory& memory, Count needed);

// Throws Infeasible, with the memory and the shortfall.
void require_fit(const Problem& problem, const Nest& nest, const Traffic& traffic);

}  // namespace tilewright
