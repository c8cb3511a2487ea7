#pragma once

// In an even mapping an unrolling stands at its array's level, so the loops below it, its block,
// may still be open when a mark is placed. Few counts depend on that. Those that do are bounded
// here by their least over all blocks.

#include <span>
#include <vector>

#include "mapper/tables/group_counter.h"

namespace tilewright::mapper {

// One dimension group's factor of a link, or a lower bound on it.
struct LeastCounts {
  Counts counts{-1, -1, -1};
  bool exact = false;
};

// Whether the chip and the rules let a link's mark slide.
bool may_slide_in(const Space& space, const Link& link);

class LevelCounter {
 public:
  LevelCounter(const Space& space, const DimensionGroup& group,
               std::span<const DimensionUnrolling* const> unrolling);

  // Of a mark above these extents. `slide` is a loop of the memory `level`.
  LeastCounts crossing(const Link& link, std::span<const Count> extents, Slide slide = {},
                       int level = 0);
  // No mark of this shape moves less in any even mapping.
  Counts lower_bound(const LinkShape& shape);

  // False where an instance serves an axis above it, which leaves gaps in its tile.
  bool knows_footprint(const FootprintShape& shape) const;
  // 0 where it is not known.
  double footprint(const FootprintShape& shape, std::span<const Count> extents);

 private:
  // The blocks that one unrolled digit can have: `first`, or with `open` its multiples too.
  struct Choice {
    std::size_t index = 0;  // In Blocks.
    Count first = 1;
    Count most = 1;
    bool open = false;
    bool follows = false;  // The choice before is a lower digit of the same dimension.
  };

  bool ignores(int operand, std::size_t member) const;
  bool divides(std::size_t member) const;
  bool overlaps(const Link& link, std::span<const Count> extents, Slide slide) const;
  bool loops_between(int dimension, int array_group, int end) const;
  double shared_lanes(const Link& link, bool upwards) const;
  LeastCounts ignored_part(const Link& link, std::span<const Count> extents) const;
  GroupCounter counter_for(int operand, std::span<const Count> extents);
  bool list_layouts(std::size_t next, Blocks& blocks);
  Counts least_over_layouts(GroupCounter& counter, const Link& link, Slide slide, bool exact);

  const Space& space_;
  const DimensionGroup& group_;
  std::span<const DimensionUnrolling* const> unrolling_;
  DimensionUnrolling absent_;
  std::vector<const DimensionUnrolling*> indexing_;  // With `absent_` for what is ignored.
  std::vector<Count> extents_;                       // With 1 for the same.
  std::vector<Choice> choices_;
  std::vector<Blocks> layouts_;
};

}  // namespace tilewright::mapper
