#pragma once

#include <array>
#include <span>
#include <vector>

#include "mapper/space/factors.h"
#include "model/link/link_prices.h"
#include "model/rules.h"

namespace tilewright::mapper {

// A link's prices, and where the search's tables keep its counts.
struct PricedLink : LinkPrices {
  int shape = 0;  // In BypassChoices::shapes.
  int footprint =
      -1;  // In BypassChoices::footprints, for the child's tile; -1 when that always fits.
  bool held = false;  // The child is the compute unit, which holds the operand.
  std::array<double, 2> weights{1,
                                1};  // The least room of an element in the child: final, partial.
  // Where the child holds one element, its mark is stuck at the bottom unless the operand ignores
  // the innermost loop. These are the shapes of that case, for final and for partial sums, or -1.
  std::array<int, 2> stuck{-1, -1};
  int bottom = -1;  // The stuck shape whatever the child holds, where ReuseBound can use it.

  bool movable() const { return held || link.child != kComputeUnit; }
};

// The memories that one operand uses.
struct BypassChoice {
  std::vector<PricedLink> links;  // From the compute unit upwards.
  CostVector freed;               // The most that `whole_accesses` takes off its links' costs.
  std::vector<WholeAccesses> wholes;

  // The energy of `freed` that no counts from these lower bounds upwards can have.
  double never_freed(std::span<const Counts> lower_bounds, double outputs) const;
};

// Links that differ in nothing but their prices have one shape.
struct LinkShape {
  Link link;
  bool held = false;
  bool top = false;     // Its parent is the operand's top memory.
  bool stuck = false;   // Its mark stands below every loop.
  bool single = false;  // Its child has room for one element, so no window is reused there.
};

// A tile whose size matters. For kComputeUnit, the one element that the unit holds.
struct FootprintShape {
  int operand = 0;
  int memory = 0;
};

struct BypassChoices {
  std::vector<PortId> ports;   // Those that CostVector follows.
  int overheads = 0;           // How many links have one.
  bool follows_stuck = false;  // PricedLink::stuck is set.
  std::vector<LinkShape> shapes;
  std::vector<FootprintShape> footprints;
  std::vector<std::vector<BypassChoice>> of;  // Per operand; those with the most memories first.
};

// The dimensions of which an operand's tile has an element for each index, whatever its padding.
DimensionSet counted_in_full(const Problem& problem, int operand);

// Throws Infeasible when the rules leave an operand no bypass choice.
// A sample keeps an operand's optional memories at even intervals.
BypassChoices list_bypasses(const Problem& problem, const ResolvedRules& rules, bool samples);

struct BypassCount {
  double apart = 0;     // The sum over the operands.
  double together = 1;  // The product.
};
BypassCount count_bypasses(const Problem& problem, const ResolvedRules& rules);

// Of one bypass choice for each operand.
double count_choices(const BypassChoices& bypasses);

}  // namespace tilewright::mapper
