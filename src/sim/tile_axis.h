#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "sim/element_set.h"
#include "sim/walk.h"

namespace tilewright::sim {

// Where a level holds its tiles of one operand.
struct Placement {
  int position = 0;  // How many loops stand above the mark.
  AxisSet serves = 0;
  int slides_along = -1;  // The depth of the loop along which a window slides, if one does.
  StridedTile traffic = StridedTile::exact;
  StridedTile space = StridedTile::exact;

  bool inside(const Digit& digit) const {
    return digit.in_time() ? digit.depth >= position : digit.on(serves);
  }
  bool tells_instances_apart(const Digit& digit) const {
    return !digit.in_time() && !digit.on(serves);
  }
};

// The indices from `first` up to, but without, `end`.
struct Interval {
  Count first = 0;
  Count end = 0;
  Count size() const { return end > first ? end - first : 0; }
};

// The instances that have the same indices on one axis of an operand.
struct Lane {
  std::vector<Count> offsets;  // Per term: what their position adds to its dimension.
  std::vector<Count> held;     // Ascending.
  std::vector<Count> arrived;  // Those of `held` that this visit brought.
  Interval held_box;           // From the least index to the greatest, padding included.
  Interval arrived_box;
};

// The indices that the tiles of one level have on one axis of an operand.
// No dimension is on two axes, so a tile is every combination of its indices.
class TileAxis {
 public:
  TileAxis(Walk& walk, const Index& index, const Placement& placement);

  // Brings the lanes to the walk's step, which must start a visit.
  void visit() {
    if (walk_.moved() <= innermost_loop_above_) refill();
  }

  const std::vector<Term>& terms() const { return index_.terms; }
  const std::vector<Lane>& lanes() const { return lanes_; }
  Count bound() const { return bound_; }  // Above every index.

  // The indices that are paid for, under the assumptions about strides and padding.
  Count paid_held(const Lane& lane) const { return paid(lane.held, lane.held_box); }
  Count paid_arrived(const Lane& lane) const { return paid(lane.arrived, lane.arrived_box); }
  Count paid_shared(std::span<const Lane* const> sharers);
  // Those indices themselves, ascending. Where padding moves, they count as adjacent.
  void list_shared(std::span<const Lane* const> sharers, std::vector<Count>& indices);

  // The indices for which a tile needs room, once every visit has been made.
  Count room() const;

 private:
  void make_lanes(Walk& walk);
  void refill();
  void touch(Lane& lane, Count index);
  void gather(Lane& lane, std::size_t term, Count sum);
  bool counts(Count index) const { return index >= counted_.first && index < counted_.end; }
  Count counted(Interval box) const {
    return Interval{std::max(box.first, counted_.first), std::min(box.end, counted_.end)}.size();
  }
  Count paid(const std::vector<Count>& indices, Interval box) const {
    return std::min(most_paid_,
                    placement_.traffic == StridedTile::box ? counted(box) : std::ssize(indices));
  }

  const Walk& walk_;
  Index index_;
  Placement placement_;
  Interval counted_;  // Leaves out the padding, unless that moves too.
  Count most_paid_ = kUnlimited;
  Count bound_ = 1;
  int innermost_loop_above_ = -1;           // Among those in time that move this axis.
  std::vector<std::vector<Count>> inside_;  // Per term: the offsets within a tile.
  std::vector<Lane> lanes_;
  std::vector<Count> before_;
  Interval reached_;
  ScratchSet seen_;
  Count most_held_ = 0;
};

}  // namespace tilewright::sim
