#pragma once

// The allocator's own view of a problem. Aliases are merged into items, and time is reduced to
// sections: the moments at which a largest set of pieces is live together.

#include <span>
#include <vector>

#include "core/schedule/plan.h"

namespace tilewright::packing {

// Bytes [low, high) of an item, held during sections [first, last].
struct Piece {
  int first = 0;
  int last = 0;
  Count low = 0;
  Count high = 0;
  int item = 0;
};

inline constexpr Count kNone = -1;

struct Item {
  Count size = 0;
  Count alignment = 1;
  Count fixed = kNone;
  Count hint = kNone;
  int first = 0;  // The sections of all its pieces.
  int last = 0;
  int pieces_begin = 0;
  int pieces_end = 0;

  bool is_fixed() const { return fixed != kNone; }
  int length() const { return last - first + 1; }
};

// The integers from `low` to `high`, both included.
struct Range {
  Count low = 0;
  Count high = 0;
};

// Two items whose buffers may share. It replaces what their pieces would imply.
struct Link {
  int item = 0;
  int other = 0;
  std::vector<Range> forbidden;  // Values of the item's offset minus the other's; sorted.
};

// At most so many bytes of an item can lie on an earlier one during sections [first, last].
struct Saving {
  int item = 0;
  int other = 0;
  int first = 0;
  int last = 0;
  Count bytes = 0;
};

struct Packing {
  std::vector<Item> items;  // In order of their first section.
  std::vector<Piece> pieces;
  std::vector<Link> links;      // In both directions, sorted by item and other.
  std::vector<Saving> savings;  // Sorted by item.
  int sections = 0;

  int count() const { return static_cast<int>(items.size()); }
  std::span<const Piece> pieces_of(int item) const {
    return {pieces.data() + items[item].pieces_begin, pieces.data() + items[item].pieces_end};
  }
  std::span<const Link> links_of(int item) const;
};

using Offsets = std::vector<Count>;

struct Reduction {
  Packing packing;
  std::vector<int> item_of;  // For each buffer; -1 if neither it nor an alias ever holds a byte.
  Offsets pinned;            // For each buffer, its own or an alias's fixed offset, or kNone.
};

// For each buffer, the first of the buffers that are its aliases.
std::vector<int> alias_leaders(std::size_t buffers, std::span<const Sharing> constraints);

// Throws Infeasible where aliases cannot agree on an offset.
Reduction reduce(const AllocationProblem& problem);

// The end of the run of items from `begin` that meets no later item.
int part_end(const Packing& packing, int begin);

// Such a run as a problem of its own.
Packing part_of(const Packing& packing, int begin, int end);

Count height_of(const Packing& packing, const Offsets& offsets);

// Sorts ranges and joins those that touch.
void join(std::vector<Range>& ranges);

// The values of a's offset minus b's at which the two would collide.
template <class Bytes>
Range collisions(const Bytes& a, const Bytes& b) {
  return {b.low - a.high + 1, b.high - a.low - 1};
}

// For offset >= 0.
inline Count align_up(Count offset, Count alignment) {
  if ((alignment & (alignment - 1)) == 0) return (offset + alignment - 1) & -alignment;
  return ceil_div(offset, alignment) * alignment;
}

// No placement is lower than this: the heaviest section, with what alignment must waste there and
// less what sharing can save, or the top of the highest fixed item.
Count load_bound(const Packing& packing);

// Every offset is a multiple of this.
Count offset_granule(const Packing& packing);

// The cells of such a size whose first byte the piece covers. No two pieces cover the same one.
Count cells_of(const Piece& piece, Count cell);

// The least height is a multiple of this.
Count height_granule(const Packing& packing);

}  // namespace tilewright::packing
