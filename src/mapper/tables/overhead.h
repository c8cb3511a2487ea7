#pragma once

// The transfer overheads of model/link/transfer_overhead.h, from the dimension groups' tables.

#include <span>

#include "mapper/bounds/unrolling_bound.h"
#include "mapper/tables/tile_table.h"

namespace tilewright::mapper {

// For a link that moves `counts`, with `shapes` per dimension group. It leaves out partial sums on
// their way back, which only the full score knows.
CostVector overhead_of(const Space& space, const PricedLink& link, const Counts& counts,
                       double outputs, std::span<const GroupShapes* const> shapes);

// No mark of the link pays less under an unrolling, given per dimension group.
CostVector least_overhead(const Space& space, const PricedLink& link,
                          const UnrollingBound& unrolling_bound,
                          std::span<TileTable* const> tables);

}  // namespace tilewright::mapper
