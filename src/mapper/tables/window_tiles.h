#pragma once

// Where a dimension's lanes stand among its loops in time decides which of its indices share a
// tile. Runs of adjacent indices mostly touch the fewest elements of a window. But indices a stride
// or a dilation apart can touch fewer, and so can tiles that lie in the padding.
//
// Sets of m and n numbers have at least m + n - 1 sums. Two terms part one another's indices into
// residues whose sums cannot meet, and the bounds here apply that to each pair of residues.

#include <array>
#include <span>

#include "model/traffic/axis.h"

namespace tilewright::mapper {

// The places of an axis from the first to the last that its sums reach, padding included.
Count reach_of(const Layer& layer, const Index& index);
// Whether any of them is padding.
bool is_clipped(const Layer& layer, const Index& index);

// How tiles part the indices of one dimension.
struct Partition {
  Count size = 1;
  Count extent = 1;      // The product of a tile's loops in time.
  Count inside = 1;      // The lanes that one tile spans.
  Count lanes = 1;       // All of them.
  bool movable = false;  // The lanes may stand anywhere.

  Count trips() const { return ceil_div(size, lanes); }
  Count largest() const { return std::min(size, std::min(extent, trips()) * inside); }
  Count fewest_parts() const { return ceil_div(size, largest()); }
  // Whether the parts are runs wherever the lanes stand.
  bool fixed() const { return !movable || largest() == 1 || largest() == size; }
};

// One axis of several terms, under every place of their lanes.
class WindowTiles {
 public:
  // `partitions` has one entry for each term.
  WindowTiles(const Index& index, std::span<const Partition> partitions, const AxisRules& rules);

  // Whether no tiles move less, or need less room, than runs do.
  bool runs_are_best() const;
  // Whether runs are best for tiles of any extent.
  bool runs_are_always_best() const;
  // Whether each term has all its indices clear of the padding, at some index of the other.
  bool is_centred() const;

  Count least_elements() const;  // In all tiles together. It may be below the axis's distinct ones.
  Count least_footprint() const;

 private:
  bool suits_runs(int term) const;
  bool is_centred(int term) const;
  Count residues(int term) const;
  Count most_alike(int term) const;
  Count clipped_in_all_tiles() const;

  int terms_ = 0;  // With more than one index. Only two are looked at.
  bool all_fixed_ = true;
  bool any_movable_ = false;
  std::array<Partition, 2> parts_;
  std::array<Count, 2> steps_{1, 1};  // The coefficients.
  Count unit_ = 1;                    // Their greatest common divisor.
  Count front_ = 0;                   // The places of padding that the sums reach.
  Count back_ = 0;
  Count cap_ = kUnlimited;  // Of a tile, where padding moves.
  bool box_;
};

}  // namespace tilewright::mapper
