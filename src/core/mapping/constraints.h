#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/workload/layer.h"

namespace tilewright {

// Wherever a constraint names a dimension, a class of dimensions ("filter") will do too, and a
// dimension that the layer lacks is passed over. A least factor above what the layer has left
// is lowered to that.
struct FactorRule {
  std::string dimension;
  Count least = 1;
  Count most = kUnlimited;
  bool operator==(const FactorRule&) const = default;
};

struct ArrayRule {
  std::string array;
  std::optional<std::vector<std::string>> allow;  // Empty: every dimension.
  std::vector<FactorRule> factors;                // Dimensions named here are allowed too.
  int most_dimensions = kMaxDimensions;           // How many may share the axis.
  double least_utilization = 0;
  SourceLocation where;
  bool operator==(const ArrayRule&) const = default;
};

// `factors` and the orders speak of the loops that a memory's level owns. Only an even mapping
// has those, so they make the search even.
struct MemoryRule {
  std::string memory;
  std::vector<std::string> keep;  // Roles or operands, as is `bypass`.
  std::vector<std::string> bypass;
  std::vector<FactorRule> factors;
  std::vector<std::string> order;      // The relative order of those named, outermost first.
  std::vector<std::string> innermost;  // These stand inside all others, outermost first.
  std::vector<std::string> outermost;  // These stand outside all others, outermost first.
  double least_utilization = 0;
  SourceLocation where;
  std::vector<std::string> other_parts;  // It is enough if one of these is that full.
  bool operator==(const MemoryRule&) const = default;
};

// A mark that must stand above exactly this many of the pinned loops.
struct PinnedMark {
  std::string memory;
  std::string operand;
  int loops_below = 0;
  bool slides = true;
  bool operator==(const PinnedMark&) const = default;
};

// What the mapper must respect. Several rules for one level all apply.
struct Constraints {
  bool even = false;      // A level's marks start side by side.
  bool divisors = false;  // Every factor divides what is left of its dimension.
  bool bypass = true;     // False: every memory keeps all that it holds, unless a rule says not.
  std::vector<ArrayRule> arrays;
  std::vector<MemoryRule> memories;
  std::vector<FactorRule> loops;  // The innermost temporal loops, outermost first.
  std::vector<PinnedMark> marks;
  SourceLocation where;
  bool operator==(const Constraints&) const = default;
};

// The mappings that satisfy both.
Constraints operator&(Constraints a, const Constraints& b);

}  // namespace tilewright
