#pragma once

#include <span>
#include <vector>

#include "mapper/space/interleaving.h"
#include "mapper/space/space.h"

namespace tilewright::mapper {

// A nest as the search sees it: marks among loops in time, with the unrolling apart.
struct NestOutline {
  struct Mark {
    int operand = 0;
    int memory = 0;
    int loops_below = 0;
    bool slides = false;
  };
  std::vector<NestLoop> loops;  // Innermost first.
  std::span<const NestLoop> unrolled;
  // Per dimension. Where there are none, all lanes stand innermost.
  std::vector<Interleaving> interleavings;
  std::vector<Mark> marks;  // Each operand's from the bottom up, without its top memory's.
};

Nest write_nest(const Space& space, const NestOutline& outline);

}  // namespace tilewright::mapper
