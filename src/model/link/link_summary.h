#pragma once

#include <vector>

#include "core/mapping/nest.h"
#include "core/mapping/traffic.h"

namespace tilewright {

// Stands for the parent of a top memory, and for the compute unit as a child.
inline constexpr int kNoMemory = -1;

// All that `ports` timing needs to know of one link. Where tiles differ in size (ragged, padded
// or sliding), the figures are exact totals divided by the count, so nothing is lost or added.
struct LinkSummary {
  int operand = 0;
  int parent = kNoMemory;
  int child = kNoMemory;
  double count = 1;  // Of transfers: the visits to the child's mark that have a real point.
  // What one instance moves in one transfer. Reads and updates are the parent's, fills and drains
  // the child's. An output's reads and fills are 0 where no partial sum comes back.
  PerDirection<double> bits;
  // The child's tile at the width with which it is filled or drained.
  double tile_elements = 0;
  double tile_bits = 0;
  // The loops in time directly below the child's mark and above the operand's next mark: the
  // product of the leading run that index the operand outside any window, or that it ignores.
  // At least one of the two is 1, and both are for the compute unit.
  double indexing_run = 1;
  double ignored_run = 1;
};

// Operand by operand, from the top down. Each operand starts with an entry that has no parent,
// for the tile in its top memory, and ends with one that has no child.
std::vector<LinkSummary> summarize_links(const Problem& problem, const Nest& nest,
                                         const Traffic& traffic);

}  // namespace tilewright
