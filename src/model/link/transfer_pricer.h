#pragma once

#include <span>

#include "model/link/access_rule.h"
#include "model/link/link_prices.h"
#include "model/link/link_summary.h"

namespace tilewright {

// What crosses one link, with each transfer rounded.
struct LinkFlows {
  Counts counts;
  PerDirection<double> elements;  // Reads and updates are the parent's, the others the child's.
  PerDirection<double> accesses;
  bool partial = false;        // The parent stores partial sums.
  bool partial_below = false;  // The child moves them.
};

// Prices one link from the bins of its factors, for any tile below its mark.
//
// Where a first accumulation reads nothing, the sums that come back over a link depend on the
// marks above it. They are then left out of the flows, and priced linearly, which is a bound.
class TransferPricer {
 public:
  // What the unrolling decides.
  struct Unrolled {
    std::span<const double> instances;  // Per memory.
    double outputs = 0;                 // Counts above this carry partial sums.
    Fraction down_share;                // What `diagonal` sharing leaves of the reads,
    Fraction up_share;                  // and of the updates.
  };

  // The arguments must outlive their use here.
  void bind(const Problem& problem, const std::vector<PortId>& ports, const LinkPrices& link,
            const Unrolled& unrolled);

  LinkFlows flows(std::span<const LinkTraffic* const> factors);
  CostVector cost(const LinkFlows& flows) const;
  double energy(const LinkFlows& flows) const;  // The energy of cost(), sooner.
  // Without its runs.
  LinkSummary summary(const LinkFlows& flows, double visits, double tile) const;

 private:
  // One direction of the link.
  struct Way {
    AccessRule rule;            // Free at the compute unit.
    CostVector price;           // Of one access.
    std::array<int, 2> bits{};  // Of an element, final and partial.
    std::array<double, 2> packed{};
    Count instances = 1;
  };

  int memory_of(Direction direction) const { return side_of(link_->link, direction); }
  void follow(const std::vector<PortId>& ports, const LinkPrices& link);
  void gather(Transfers LinkTraffic::*side, Transfers& product) const;
  void set(Direction direction, const Transfers& transfers, Count elements, LinkFlows& flows) const;

  const Problem* problem_ = nullptr;
  const LinkPrices* link_ = nullptr;
  PerDirection<Way> ways_;
  bool by_accesses_ = false;  // Its cost is no more than its accesses at their prices.
  Unrolled unrolled_;
  std::span<const LinkTraffic* const> factors_;
  LinkTraffic traffic_;
};

}  // namespace tilewright
