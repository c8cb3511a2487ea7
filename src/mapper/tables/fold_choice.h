#pragma once

// Unrollings that differ only in the order of an axis's loops, or in which of two like axes takes a
// factor, have the same mappings with the same traffic and time. Only the prices of their
// deliveries differ. So one is not searched if another is cheaper on some link, and dearer on none.

#include <map>
#include <span>
#include <vector>

#include "mapper/space/space.h"

namespace tilewright::mapper {

class FoldChoice {
 public:
  using Order = std::vector<NestLoop>;

  explicit FoldChoice(const Space& space);

  // The orders of the unrolled loops that are worth a search. `unrolling` is per dimension group.
  std::vector<Order> orders(std::span<const GroupUnrolling* const> unrolling,
                            const Order& unrolled);

 private:
  using Spread = std::vector<const DimensionUnrolling*>;  // Per dimension.
  struct Fold {
    Spread spread;
    std::size_t order = 0;  // Among those of fold_orders().
    std::vector<double> prices;
  };

  std::vector<Count> digits_of(const DimensionUnrolling& unrolling) const;
  const Spread& alike(int dimension, const DimensionUnrolling& own);
  bool fits(const Spread& spread) const;
  void list(const Spread& own, Spread& spread, std::vector<Fold>& front);
  void offer(const Spread& spread, std::vector<Fold>& front) const;

  const Space& space_;
  std::vector<std::pair<Link, bool>> flows_;  // Those with deliveries; true for upwards.
  std::vector<int> run_of_;                   // Per array group: the first that it is like.
  std::map<const DimensionUnrolling*, Spread> alike_;
  std::map<Spread, std::vector<Fold>> fronts_;  // By each dimension's first like unrolling.
};

}  // namespace tilewright::mapper
