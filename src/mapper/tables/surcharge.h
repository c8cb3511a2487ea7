#pragma once

// What a link costs beyond its prices per element: padding, bursts, set-up and passes.

#include <span>

#include "mapper/bounds/unrolling_bound.h"
#include "mapper/tables/tile_table.h"

namespace tilewright::mapper {

// Null for a link that has none.
std::optional<Surcharge> list_surcharge(const Problem& problem, const std::vector<PortId>& ports,
                                        const Link& link);

// For a link that moves `counts`, with `shapes` per strand. It leaves out partial sums on their way
// back, which only the full score knows.
CostVector surcharge_of(const Space& space, const PricedLink& link, const Counts& counts,
                        double outputs, std::span<const StrandShapes* const> shapes);

// No mark of the link pays less under an unrolling, given per strand.
CostVector least_surcharge(const Space& space, const PricedLink& link, const Outlook& outlook,
                           std::span<TileTable* const> tables);

}  // namespace tilewright::mapper
