#pragma once

#include <cmath>
#include <vector>

#include "mapper/even/level_rules.h"
#include "mapper/mapper.h"
#include "mapper/space/dimension_group.h"
#include "mapper/space/short_tiles.h"

namespace tilewright::mapper {

// Where a dimension sits among the strands.
struct Seat {
  int strand = 0;
  int member = 0;
};

// The mapping space of one request, and all that the search derives from it once.
struct Space {
  explicit Space(const MapRequest& request, const MapOptions& options = {});
  Space(const Space&) = delete;
  Space& operator=(const Space&) = delete;

  const Problem& problem;
  const Constraints& constraints;
  Rules rules;
  Paths paths;
  // Some cost depends on the size of each transfer, and not only on their sum.
  bool by_transfer = false;
  bool divisors_in_time = false;
  bool pipelined = false;  // A warm-up can make more traffic the faster choice.
  // The compute unit holds sums, but those that it lets go early are narrower than final ones.
  bool spills_to_gain = false;
  // A larger tile may be better even where it saves no traffic.
  bool any_loop_counts = false;
  LevelRules levels;                // Of an even mapping.
  double utilization_exponent = 0;  // In the objective.
  double least_leakage = 0;         // Per cycle, under any unrolling.
  // The components of a cost that the objective follows, the most telling first. Others only break
  // its ties, so they get no bound beyond their floors.
  std::vector<int> followed;
  std::vector<double> capacities;     // Per memory; infinite where there is no limit.
  std::vector<DimensionSet> ignored;  // Per operand, as is the next.
  std::vector<DimensionSet> windowed;
  // Outside its windows, where `moves_padding` caps a tile at an extent: a longer one moves less.
  std::vector<DimensionSet> capped;
  std::vector<AxisGroup> groups;
  std::vector<Strand> strands;
  // Per strand: an earlier one that it can change places with in any mapping, or -1.
  std::vector<int> twins;
  std::vector<Seat> seats;          // Per dimension, as are the next three.
  std::vector<int> window_operand;  // The one operand with a window on it, or -1.
  std::vector<DimensionTraits> traits;
  std::vector<std::vector<DimensionUnrolling>> dimension_unrollings;
  std::vector<std::vector<StrandUnrolling>> unrollings;  // Per strand.

  int operands() const { return static_cast<int>(problem.layer.operands.size()); }
  int dimensions() const { return static_cast<int>(problem.layer.dimensions.size()); }
  bool timed_by_ports() const { return problem.assume.timing == TimingModel::ports; }
  double weight_of_idling(double units_in_use) const {
    if (utilization_exponent == 0) return 1;
    return std::pow(static_cast<double>(problem.units()) / units_in_use, utilization_exponent);
  }
  bool serves(int memory, int group) const {
    return memory != kComputeUnit && ((problem.serves[memory] >> groups[group].first) & 1U) != 0;
  }
  // Whether instances of a memory differ in a dimension.
  bool in_lanes(const DimensionUnrolling& unrolling, int memory) const {
    for (int g = 0; g < std::ssize(groups); ++g) {
      if (unrolling.factors[g] > 1 && !serves(memory, g)) return true;
    }
    return false;
  }
  // The lanes of a dimension that one instance of a memory spans.
  Count lanes_inside(const DimensionUnrolling& unrolling, int memory) const {
    Count lanes = 1;
    for (int g = 0; g < std::ssize(groups); ++g) {
      if (serves(memory, g)) lanes *= unrolling.factors[g];
    }
    return lanes;
  }
  bool lies_above(int memory, int group) const {
    return problem.arrays_above[memory] <= groups[group].first;
  }
  // Whether either memory of a link pads the axis that a dimension indexes.
  bool pads(const Link& link, int dimension) const;
  // Whether the link's reads and its updates are shared over different groups.
  bool shares_differ(const Link& link) const;
  bool shares(const Link& link, int group, bool upwards) const {
    const Array& array = problem.arrays[groups[group].first];
    return serves(link.parent, group) && !serves(link.child, group) &&
           (upwards ? array.reduction : array.multicast);
  }
};

}  // namespace tilewright::mapper
