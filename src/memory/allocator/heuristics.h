#pragma once

// The quick ways to a placement, which prove nothing.

#include <optional>

#include "memory/allocator/neighbours.h"
#include "memory/allocator/packing.h"
#include "memory/allocator/ranking.h"
#include "search/budget.h"

namespace tilewright::packing {

// Builds upwards: the lowest stretch of the skyline takes the first item in `order` whose life lies
// within it, or else is raised to its lower neighbour. Where a fixed item is in the way, a smaller
// item is tried, or else the stretch is raised over it. The cost does not depend on how many items
// are live together. Items count as whole rectangles, so gaps and permissions go unused.
// Empty if the budget ran out.
std::optional<Offsets> fill_valleys(const Packing& packing, std::span<const int> order,
                                    Budget& budget);

// Gives each item in turn the lowest offset that is free. It honours every kind of constraint and
// uses every permission, at a cost that grows with the pairs that are live together.
class FirstFit {
 public:
  explicit FirstFit(const Packing& packing) : packing_(packing), neighbours_(packing) {}

  // Empty if the budget ran out. With `hinted`, an item takes its hint where that is free.
  std::optional<Offsets> place(std::span<const int> order, Budget& budget, bool hinted = false);

  // One step of that, among the items whose offset is not kNone.
  Count lowest_free(int item, const Offsets& offsets, bool hinted, Budget& budget);

  // Improves `best` by moving the items that rise above `target` forward in its order, and by
  // random moves of their neighbours.
  void climb(Offsets& best, Count target, std::int64_t effort, Budget& budget);

  const Neighbours& neighbours() const { return neighbours_; }

  // The work of one call to place().
  static std::int64_t cost(const Packing& packing);

 private:
  double excess(const Offsets& offsets, Count target) const;
  std::vector<int> disturbed(const Offsets& offsets, Count target);

  const Packing& packing_;
  Neighbours neighbours_;
  std::vector<Range> taken_;
  Random random_;
};

// Brings a long placement under `ceiling` where it rises above it. The items that start within
// `reach` places of one that is too high are placed again by exact search, while the rest stay.
// False if some window fails; the offsets are valid either way, and no higher than before.
bool repair_windows(const Packing& packing, const Neighbours& neighbours, Count ceiling, int reach,
                    Offsets& offsets, Budget& budget);

}  // namespace tilewright::packing
