#pragma once

#include <span>

#include "mapper/uneven/partial_nest.h"
#include "model/link/access_rule.h"
#include "model/link/link_summary.h"

namespace tilewright::mapper {

// What crosses one link, with each transfer rounded.
struct LinkFlows {
  Counts counts;
  PerDirection<double> elements;  // Reads and updates are the parent's, the others the child's.
  PerDirection<double> accesses;
  bool partial = false;        // The parent stores partial sums.
  bool partial_below = false;  // The child moves them.
};

// Prices one slot of a draft from the strands' bins, for any tile below its mark.
//
// Where a first accumulation reads nothing, the sums that come back over a link depend on the
// marks above it. They are then left out of the flows, and priced linearly, which is a bound.
class TransferPricer {
 public:
  // The draft's unrolling must stay as it is.
  void bind(const Draft& draft, const Slot& slot);

  LinkFlows flows(std::span<Tile* const> tiles);
  CostVector cost(const LinkFlows& flows) const;
  double energy(const LinkFlows& flows) const;  // That of cost(), sooner.
  // Without its runs.
  LinkSummary summary(const LinkFlows& flows, double visits, double tile) const;

 private:
  // One direction of the link.
  struct Way {
    AccessRule rule;            // Free at the compute unit.
    CostVector price;           // Of one access.
    std::array<int, 2> bits{};  // Of an element, final and partial, as is the next.
    std::array<double, 2> packed{};
    Count instances = 1;
  };

  int memory_of(Direction direction) const { return side_of(link_->link, direction); }
  void follow(const PricedLink& link);
  void gather(Transfers LinkTraffic::*side, Transfers& product) const;
  void set(Direction direction, const Transfers& transfers, Count elements, LinkFlows& flows) const;

  const Draft* draft_ = nullptr;
  const Problem* problem_ = nullptr;
  const PricedLink* link_ = nullptr;
  PerDirection<Way> ways_;
  bool by_accesses_ = false;  // Its cost is no more than its accesses at their prices.
  Fraction down_share_;
  Fraction up_share_;
  std::vector<const LinkTraffic*> factors_;  // Per strand.
  LinkTraffic traffic_;
};

}  // namespace tilewright::mapper
