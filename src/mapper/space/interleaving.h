#pragma once

// A dimension's index is a number whose digits are its loops. An interleaving gives their order:
// where the lanes of each group of arrays stand among the loops in time. The product of the loops
// in time below some lanes is their block.

#include <array>
#include <functional>
#include <span>
#include <vector>

#include "mapper/space/dimension_group.h"

namespace tilewright::mapper {

struct Piece {
  Count factor = 1;
  int array_group = kInTime;
  int loop = -1;  // The dimension's loop in time that it is cut from, or the last one below it.
  bool operator==(const Piece&) const = default;
};
using Interleaving = std::vector<Piece>;  // Innermost first.

struct TimeLoop {
  Count factor = 1;
  bool splits = true;  // Lanes may stand inside it.
};

struct InterleavingRules {
  std::vector<TimeLoop> loops;  // Innermost first. Together they cover the trips.
  Count longest_block = 1;
  // Per array group. These and the next hold only where tiles are short.
  std::array<Count, kMaxArrays> longest_ragged_block{};
  Count sharing_block = 1;     // DimensionTraits::sharing_block.
  bool ragged_splits = false;  // The last loop may be cut into pieces that do not divide it.
  bool parts_lanes = false;    // Where all factors divide, lanes may stand at several places.
};

// Calls `visit` with each interleaving until it returns false. False if it did.
bool for_each_interleaving(const DimensionUnrolling& unrolling, const InterleavingRules& rules,
                           const std::function<bool(const Interleaving&)>& visit);

// Writes some dimensions' pieces as the loops of a nest, around a mark.
class InterleavedLoops {
 public:
  // `dimensions` and `interleavings` go side by side, and `sizes` is of all dimensions.
  InterleavedLoops(std::span<const ArrayGroup> array_groups, std::span<const int> dimensions,
                   std::span<const Interleaving> interleavings, std::span<const Count> sizes)
      : array_groups_(array_groups),
        dimensions_(dimensions),
        interleavings_(interleavings),
        sizes_(sizes) {}

  // `below` has how many of each dimension's loops in time stand below the mark, and `sliding` is
  // the place in it of the dimension along which the mark slides, or -1. Valid until the next call.
  Cut cut(std::span<const int> below, int sliding = -1);

 private:
  std::span<const ArrayGroup> array_groups_;
  std::span<const int> dimensions_;
  std::span<const Interleaving> interleavings_;
  std::span<const Count> sizes_;
  std::vector<NestLoop> loops_;
};

}  // namespace tilewright::mapper
