#pragma once

// What real hardware adds to counts of elements. Each default leaves a cost as it is.

#include <string>
#include <utility>
#include <vector>

namespace tilewright {

// What a memory charges, beyond their bits, for the transfers that it sends down or takes from
// below. A row is a stretch of adjacent addresses in one transfer.
struct TransferCosts {
  double setup_cycles = 0;  // Of each transfer.
  double row_cycles = 0;
  int burst_bits = 0;  // A row takes whole bursts; 0 for none.
  double latency_cycles = 0;
  int outstanding = 0;  // Bursts in flight at once; 0 for any number.

  bool follows_shape() const { return setup_cycles > 0 || row_cycles > 0 || burst_bits > 0; }
  bool operator==(const TransferCosts&) const = default;
};

// How a memory lays a tensor out. Axes go by the names or classes of their dimensions.
struct Layout {
  std::vector<std::string> order;  // The innermost axes, outermost first.
  std::vector<std::pair<std::string, int>> multiples;
  bool operator==(const Layout&) const = default;
};

// How a memory packs a tensor, on average. Partial sums are never packed.
struct Compression {
  double ratio = 1;  // Divides what the rest leaves.
  bool drops_zeros = false;
  double index_bits = 0;  // For each value that is stored.
  double mask_bits = 0;   // For each element, zero or not.
  bool operator==(const Compression&) const = default;
};

// The array works in passes: one for each tile that a memory takes in, or with `along`, one for
// each sweep of such a tile along those dimensions.
struct Passes {
  double load_cycles = 0;
  bool preloads = false;   // A load overlaps the pass before it.
  double fill_cycles = 0;  // To fill and drain the array, which nothing overlaps.
  std::vector<std::string> along;

  bool take_time() const { return load_cycles > 0 || fill_cycles > 0; }
  bool operator==(const Passes&) const = default;
};

// At most `kept` values are not zero in each run of `of`. Both are 0 where there is no pattern.
struct Pattern {
  int kept = 0;
  int of = 0;
  bool operator==(const Pattern&) const = default;
};

// The share of an operand's values that are not zero.
struct Density {
  double share = 1;
  Pattern pattern;
  bool operator==(const Density&) const = default;
};

// What a compute unit does with a zero in one factor. To gate saves energy, and to skip time too.
struct ZeroHandling {
  bool gates = false;
  bool skips = false;
  Pattern pattern;  // It skips only what this pattern leaves out.
  bool operator==(const ZeroHandling&) const = default;
};

}  // namespace tilewright
