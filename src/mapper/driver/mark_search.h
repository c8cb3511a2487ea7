#pragma once

#include <span>

#include "mapper/bounds/capacity_bound.h"
#include "mapper/uneven/trail.h"

namespace tilewright::mapper {

// A search over loops and marks under one unrolling. ChainSearch, LatticeSearch and LevelSearch
// are the three, and choose_strategy() picks one.
class MarkSearch {
 public:
  using Unrolling = std::span<const GroupUnrolling* const>;  // Per dimension group.

  virtual ~MarkSearch() = default;

  // The arguments must outlive the runs. False if the space lacks this unrolling.
  virtual bool set_unrolling(Unrolling unrolling, std::span<const NestLoop> unrolled,
                             const UnrollingBound& unrolling_bound, Pruner& pruner) = 0;

  // Whether a bound of its own leaves these bypass choices wanted, at a node of the tree. Open
  // dimension groups have null.
  virtual bool admits(Unrolling /*unrolling*/, const UnrollingBound& /*unrolling_bound*/,
                      std::span<const int> /*bypasses*/, const CostVector& /*lower_bound*/,
                      Pruner& /*pruner*/) {
    return true;
  }

  // Offers the pruner every mapping with these bypass choices that the bounds cannot rule out.
  virtual void run(std::span<const int> bypasses, const CapacityExcess& excesses) = 0;

  // During a run: how far it has come. A search that keeps no trail starts over.
  virtual Bookmark bookmark() const { return {}; }
  // As run(), without what lies before the bookmark of a run under no lower cutoff.
  virtual void resume(std::span<const int> bypasses, const CapacityExcess& excesses,
                      const Bookmark& /*from*/) {
    run(bypasses, excesses);
  }
};

}  // namespace tilewright::mapper
