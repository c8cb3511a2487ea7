#pragma once

#include <functional>
#include <optional>

#include "memory/allocator/packing.h"
#include "search/budget.h"

// Choosing items of the most worth, such that no section's load is above a capacity. Every set that
// can be placed is such a choice, so these give bounds, and candidates to place.
namespace tilewright::packing {

struct Knapsack {
  const Packing& packing;
  std::vector<Count> worth;  // For each item; kNone for one that cannot be chosen.
  Count capacity = 0;
};

// Lagrangian relaxation: with a rent on each section's bytes, no choice is worth more than the rent
// of the whole capacity plus the profits of the items that pay their way.
struct Rents {
  Count bound = 0;
  std::vector<double> yields;  // Each item's worth over its rent.
};
Rents find_rents(const Knapsack& knapsack, Budget& budget);

// Sweeps time, and drops the item of least yield whenever the load passes `capacity`.
std::vector<bool> choose_by_yield(const Knapsack& knapsack, std::span<const double> yields,
                                  Count capacity);

// All choices, as paths through a table of which live items are chosen.
class ChoiceTable {
 public:
  // Empty where too many items are live together.
  static std::optional<ChoiceTable> build(const Knapsack& knapsack, Budget& budget);

  Count bound() const { return nodes_.front().best; }

  // Visits the choices worth more than `beaten`, the best first; a visit may raise `beaten`.
  // False if the budget ran out before all were seen.
  bool enumerate(const Count& beaten, Budget& budget,
                 const std::function<void(const std::vector<bool>&, Count worth)>& visit) const;

 private:
  struct Node {
    int skip = -1;  // The node for the next item; -1 where the load forbids it.
    int take = -1;
    Count best = 0;  // The most that this item and the later ones can add.
  };

  std::vector<Node> nodes_;
  std::vector<Count> worth_;
};

}  // namespace tilewright::packing
