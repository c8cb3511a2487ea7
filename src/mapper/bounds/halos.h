#pragma once

// What a limit on room does to the traffic of windows. Lower bounds count each element once, but a
// small tile moves its halo again, and one that holds part of a filter moves everything again.
//
// Traffic and room are both products over dimension groups. So for any power p, the least of
// traffic * room^p over all tiles is the product of each dimension group's least, and dividing that
// by the limit^p bounds the traffic. A few powers come close to the truth for all sizes.

#include <array>
#include <vector>

#include "mapper/bounds/pooled_tiles.h"
#include "mapper/tables/tile_table.h"

namespace tilewright::mapper {

class Halos {
 public:
  using Powers = std::array<double, 4>;  // For p = 1, 1/2, 1/4 and 1/8.
  // The least over a tile and all larger ones.
  struct Least {
    std::array<Powers, 3> in_footprint_of;  // Per operand.
    Powers sliding;                         // In the windows' own room, where one dimension slides.
  };

  Halos(const Space& space, PooledTiles& tiles);

  // The input whose windows these are, and their dimension groups. There may be none.
  int operand() const { return operand_; }
  std::uint32_t groups() const { return groups_; }
  const Least& least(int group, Tile& tile) const;

  // The traffic that these products allow, where the room that they count is at most 1 / `share`.
  static double traffic(const Powers& products, double share);

 private:
  void tabulate(int group, const PooledTiles::Factor& window);

  const Space& space_;
  PooledTiles& tiles_;
  int operand_ = -1;
  std::uint32_t groups_ = 0;
  std::vector<std::vector<Least>> tables_;  // Per dimension group, by its two dimensions' choices.
};

}  // namespace tilewright::mapper
