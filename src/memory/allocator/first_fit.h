#pragma once

#include <optional>

#include "memory/allocator/neighbours.h"
#include "memory/allocator/ranking.h"
#include "search/budget.h"

namespace tilewright::packing {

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

}  // namespace tilewright::packing
