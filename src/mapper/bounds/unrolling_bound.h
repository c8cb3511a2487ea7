#pragma once

#include <span>
#include <vector>

#include "mapper/driver/score.h"
#include "mapper/space/space.h"
#include "model/energy/in_memory.h"

namespace tilewright::mapper {

// Bounds on every mapping under an unrolling, some of whose dimension groups may still be open.
struct UnrollingBound {
  Measures measures;  // Lower bounds on counts, rooms and steps; upper bounds on the rest.
  Scorer scorer;
  double fixed_energy = 0;  // Of the computation itself.
  // Per operand and bypass choice. A bypass choice whose smallest tiles overfill a memory has
  // infinite energy.
  std::vector<std::vector<CostVector>> lower_bounds;
  std::vector<CostVector> least;  // Per operand: each component's least over its bypass choices.
  Score bound;
  // Per operand and bypass choice: whether it is still of interest. Empty for all.
  std::vector<std::vector<char>> open_bypasses;
  std::vector<std::vector<BypassChoice>> repriced;  // With the interconnect, once that is known.

  const BypassChoice& bypass(const Space& space, int operand, int index) const {
    return (repriced.empty() ? space.bypasses.of : repriced)[operand][index];
  }
  BoundContext context_of(const Space& space, const PricedLink& link) const;
  CostVector lower_bound_of(const Space& space, const PricedLink& link) const;
  CostVector first_write_saving_of(const BypassChoice& bypass) const;
  // The most instances of a memory that hold different tiles of an operand.
  double distinct_lanes(const Space& space, int operand, int memory) const;
};

// Fixes dimension groups in one order, and bounds what the rest can achieve.
class UnrollingBounder {
 public:
  UnrollingBounder(const Space& space, Objective objective);

  // The dimension groups, in the order in which they are fixed.
  const std::vector<int>& order() const { return order_; }
  const Measures& nothing_fixed() const { return ones_; }

  // `fixed` is the product over the first `depth` dimension groups, and `lanes_left` is per array
  // group.
  void bound_node(const Measures& fixed, int depth, std::span<const double> lanes_left,
                  UnrollingBound& unrolling_bound) const;

  // A weaker bound than that of bound_node(), for a tenth of the work. `fixed` lacks the last of
  // the `depth` dimension groups, whose unrolling is `last`.
  Score glance(const Measures& fixed, const Measures& last, int depth) const;

  // With every dimension group fixed, adds what depends on the unrolling as a whole.
  void settle(std::span<const NestLoop> unrolled, UnrollingBound& unrolling_bound) const;
  // Works out the lower bounds and the bound from the rest of the unrolling bound.
  void price(UnrollingBound& unrolling_bound) const;

 private:
  // The extremes over the unrollings of the dimension groups from some depth on.
  struct Open {
    Measures extreme;
    std::vector<Counts> unshared;  // Per shape: the least bound times the lanes that share it.
    std::vector<Counts> lanes_per_once;  // The least, which caps the first write's saving.
  };

  Open extremes_of(int group) const;
  CostVector least_when_stuck(const UnrollingBound& unrolling_bound, int operand) const;
  CostVector stuck_excess(const UnrollingBound& unrolling_bound) const;
  double never_freed(const UnrollingBound& unrolling_bound) const;
  double least_macro_energy(const Measures& measures) const;

  const Space& space_;
  Scorer scorer_;  // As far as no unrolling changes it.
  std::vector<int> order_;
  std::vector<std::uint32_t> indexed_;  // The sets of operands that an innermost loop can index.
  MacroBound macro_;
  Measures ones_;
  std::vector<Open> open_;                                // Per depth.
  std::vector<std::array<std::vector<int>, 2>> sharing_;  // Per shape: array groups, down and up.
};

void multiply(const Measures& a, const Measures& b, Measures& product);

}  // namespace tilewright::mapper
