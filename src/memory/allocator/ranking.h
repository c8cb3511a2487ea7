#pragma once

#include <cstdint>
#include <random>

#include "memory/allocator/packing.h"

namespace tilewright::packing {

// Which items to place first.
enum class Ranking : std::uint8_t { largest, longest, most_area, earliest, latest };

std::vector<int> ranked(const Packing& packing, Ranking ranking);

// Its sequence is fixed by the standard, so results are the same everywhere.
using Random = std::minstd_rand;

// From 0 to count - 1.
inline int pick(Random& random, std::size_t count) { return static_cast<int>(random() % count); }

// What a search for a placement within some height comes to.
enum class Outcome : std::uint8_t { found, none, unknown };

}  // namespace tilewright::packing
