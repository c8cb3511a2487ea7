#pragma once

// A layer's tiles with the arrays removed. Such a tile is known by the trips that it leaves, and
// counts as the cheapest and the smallest of all tiles that leave so many. That is what lets every
// real tile project onto one.

#include <span>
#include <vector>

#include "mapper/space/space.h"

namespace tilewright::mapper {

class PooledTiles {
 public:
  struct Entry {
    double traffic = 0;
    double footprint = 0;
  };
  // What one operand makes of one axis or one ignored dimension.
  struct Factor {
    const Index* index = nullptr;
    std::vector<int> dimensions;
    // By the dimensions' choices, the last one the fastest; just one for a window too large.
    // Traffic only falls and room only rises with a choice.
    std::vector<Entry> entries;
    DimensionSet set = 0;
    double distinct = 1;
  };

  explicit PooledTiles(const Space& space);

  // A choice is one of a dimension's tight extents, in ascending order.
  int choices(int dimension) const { return static_cast<int>(extents_[dimension].size()); }
  int choice_leaving(int dimension, Count trips) const;
  const std::vector<Factor>& factors(int operand);

 private:
  Entry measure(const Factor& factor, std::span<const int> choices) const;
  void fill(Factor& factor) const;

  const Space& space_;
  std::vector<Count> sizes_;
  std::vector<std::vector<Count>> extents_;   // Per dimension.
  std::vector<bool> movable_;                 // Some unrolling lets its tiles be other than runs.
  std::vector<std::vector<Factor>> factors_;  // Per operand.
};

}  // namespace tilewright::mapper
