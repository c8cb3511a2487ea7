#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/mapping/constraints.h"
#include "core/mapping/problem.h"
#include "core/workload/dimension_names.h"

namespace tilewright {

struct FactorRange {
  Count least = 1;
  Count most = kUnlimited;
};

struct AxisRule {
  std::vector<FactorRange> factors;  // Per dimension.
  int most_dimensions = kMaxDimensions;
  double least_utilization = 0;
};

struct PinnedLoop {
  int dimension = 0;
  FactorRange factor;
};

struct HoldRule {
  bool may_keep = true;
  bool may_bypass = true;
  std::optional<int> loops_below;  // Of the pinned loops.
  bool may_slide = true;
};

// One of these memories must be at least so full.
struct FullnessRule {
  std::uint32_t memories = 0;
  double least = 0;
};

// Constraints in the indices of one problem.
struct ResolvedRules {
  bool even = false;
  bool divisors = false;
  std::vector<AxisRule> axes;
  std::vector<std::vector<HoldRule>> holds;  // Per operand and memory.
  std::vector<PinnedLoop> loops;             // Innermost first.
  std::vector<FullnessRule> fullness;
};

// Narrows the ranges, one for each dimension, of those that a rule names.
void narrow(const Layer& layer, const FactorRule& rule, std::vector<FactorRange>& ranges);

// Rules for levels that the layer's compute unit does not see are passed over.
ResolvedRules resolve_rules(const Problem& problem, const Constraints& constraints);

}  // namespace tilewright
