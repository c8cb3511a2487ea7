#pragma once

// What a link costs beyond its prices per element: padding, bursts, set-up and passes.

#include <optional>
#include <span>
#include <vector>

#include "model/link/link_prices.h"

namespace tilewright {

// Null for a link that has none.
std::optional<TransferOverhead> list_overhead(const Problem& problem,
                                              const std::vector<PortId>& ports, const Link& link);

// Adds what one side pays for so many elements beyond its linear prices. `copies` and `axes` are
// the shapes of its transfers, as in moved_by().
void add_side(const Problem& problem, const Link& link, const SidePrices& prices, bool partial,
              double elements, double copies, std::span<const AxisShapes* const> axes,
              CostVector& cost);

}  // namespace tilewright
