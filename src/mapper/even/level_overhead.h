#pragma once

// The transfer overheads of an even mapping. Its unrollings stand at their arrays' levels, but most
// transfers then have the shapes that they would have with the unrolling innermost.

#include <span>
#include <unordered_map>
#include <vector>

#include "mapper/even/level_table.h"
#include "mapper/tables/overhead.h"

namespace tilewright::mapper {

class LevelOverheads {
 public:
  explicit LevelOverheads(const Space& space) : space_(space), all_tables_(space) {}

  // `unrolling` is per dimension group. With `afresh`, the tiles known so far are gone.
  void set_unrolling(std::span<const GroupUnrolling* const> unrolling, bool afresh);

  // Whether that holds for a link, wherever the other loops stand.
  bool knows(const PricedLink& link) const;
  CostVector least(const PricedLink& link, const UnrollingBound& unrolling_bound) const {
    return least_overhead(space_, link, unrolling_bound, tables_);
  }
  // Of such a link, with its mark above these tiles. `slide` names a dimension.
  CostVector of(const PricedLink& link, const Counts& counts, double outputs,
                std::span<LevelTile* const> tiles, Slide slide);

 private:
  const Space& space_;
  TileTables all_tables_;
  std::vector<TileTable*> tables_;  // Per dimension group.
  std::unordered_map<const LevelTile*, const Tile*> twins_;
  std::vector<const GroupShapes*> shapes_;
};

}  // namespace tilewright::mapper
