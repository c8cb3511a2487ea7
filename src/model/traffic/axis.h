#pragma once

// Real points form a box, and no dimension indexes two axes of one operand. So every count of a
// link is a product: one factor for each axis, and one for each dimension that the operand
// ignores. This file gives those factors.

#include <cstdint>
#include <span>
#include <vector>

#include "core/base/small_vector.h"
#include "core/workload/layer.h"

namespace tilewright {

// What the values of a loop do to a transfer.
enum class Scope : std::uint8_t {
  apart,   // Each has a transfer of its own.
  slide,   // Each has a transfer, less what the value before it brought.
  lane,    // Each has a tile of its own, and one transfer serves them all.
  beside,  // Each has a read of its own, and all go in one transfer.
  tile,    // They lie inside a tile.
};

// A loop, as a digit of its dimension's index.
struct Digit {
  int dimension;
  Count factor;
  Count stride;
  Scope scope;
};

// So many transfers of one size.
struct Bin {
  Count elements;
  Count transfers;

  // Of two factors of a count. The caller checks their total for overflow.
  friend Bin operator*(const Bin& a, const Bin& b) {
    return {a.elements * b.elements, a.transfers * b.transfers};
  }
};

using Bins = SmallVector<Bin, 3>;

// The transfers of one side of a link, or one factor of them.
struct Transfers {
  Count elements = 1;  // In all of them together.
  Bins bins;           // By size; filled only on request. Empty transfers are left out.
};

struct AxisRules {
  bool box = false;
  bool moves_padding = false;
  bool binned = false;
};

// The loops of a nest, outermost first, and the sizes of its dimensions.
struct Digits {
  std::span<const Digit> digits;
  std::span<const Count> sizes;
};

// How many values the loops of one dimension that stand apart take at real points.
Count count_apart(const Digits& nest, int dimension);

// count_apart() as a factor of transfers, whose sizes tell how many values go beside one another.
Transfers count_ignored(const Digits& nest, int dimension, bool binned);

Transfers count_axis(const Digits& nest, const Index& index, const AxisRules& rules);

// What the transfers have on one axis, as far as their rows depend on it.
struct AxisShapes {
  Count transfers = 0;
  Count indices = 0;      // In all of them, each padded.
  Count wholes = 0;       // The transfers that have every index of the axis.
  std::vector<Bin> runs;  // Of adjacent indices, in the others. A padded axis has one in each.
};
AxisShapes count_shapes(const Digits& nest, const Index& index, const AxisRules& rules,
                        Count extent, Count multiple);

// The indices of one axis for which a tile needs room.
Count axis_footprint(const Digits& nest, const Index& index, const AxisRules& rules);

}  // namespace tilewright
