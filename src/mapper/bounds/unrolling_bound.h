#pragma once

#include <span>
#include <vector>

#include "mapper/driver/score.h"
#include "mapper/space/space.h"
#include "model/energy/in_memory.h"

namespace tilewright::mapper {

// Bounds on every mapping under an unrolling, some of whose strands may still be open.
struct Outlook {
  Measures measures;  // Lower bounds on counts, rooms and steps; upper bounds on the rest.
  Pace pace;
  double fixed_energy = 0;  // Of the computation itself.
  // Per operand and path. A path whose smallest tiles overfill a memory has infinite energy.
  std::vector<std::vector<CostVector>> floors;
  std::vector<CostVector> least;  // Per operand: the least of each component over its paths.
  Score bound;
  // Per operand and path: whether it is still of interest. Empty for all.
  std::vector<std::vector<char>> open_paths;
  std::vector<std::vector<Path>> repriced;  // Paths::of with the interconnect, once that is known.

  const Path& path(const Space& space, int operand, int index) const {
    return (repriced.empty() ? space.paths.of : repriced)[operand][index];
  }
  FloorContext context_of(const Space& space, const PricedLink& link) const;
  CostVector floor_of(const Space& space, const PricedLink& link) const;
  CostVector rebate_of(const Path& path) const;
};

// Fixes strands in one order, and bounds what the rest can achieve.
class Forecaster {
 public:
  Forecaster(const Space& space, Objective objective);

  // The strands, in the order in which they are fixed.
  const std::vector<int>& order() const { return order_; }
  const Measures& nothing_fixed() const { return ones_; }

  // `fixed` is the product over the first `depth` strands, and `lanes_left` is per group.
  void forecast(const Measures& fixed, int depth, std::span<const double> lanes_left,
                Outlook& outlook) const;

  // With every strand fixed, adds what depends on the unrolling as a whole.
  void settle(std::span<const NestLoop> unrolled, Outlook& outlook) const;
  // Works out the floors and the bound from the rest of the outlook.
  void price(Outlook& outlook) const;

 private:
  // The extremes over the unrollings of the strands from some depth on.
  struct Open {
    Measures extreme;
    std::vector<Counts> unshared;  // Per shape: the least floor times the lanes that share it.
    std::vector<Counts> lanes_per_once;  // The least: so many lanes bound the rebate from above.
  };

  Open extremes_of(int strand) const;
  CostVector least_when_stuck(const Outlook& outlook, int operand) const;
  CostVector stuck_excess(const Outlook& outlook) const;
  double never_freed(const Outlook& outlook) const;
  double least_macro_energy(const Measures& measures) const;

  const Space& space_;
  Pace pace_;  // As far as no unrolling changes it.
  std::vector<int> order_;
  std::vector<std::uint32_t> indexed_;  // The sets of operands that an innermost loop can index.
  MacroFloor macro_;
  Measures ones_;
  std::vector<Open> open_;                                // Per depth.
  std::vector<std::array<std::vector<int>, 2>> sharing_;  // Per shape: groups, down and up.
};

void multiply(const Measures& a, const Measures& b, Measures& product);

}  // namespace tilewright::mapper
