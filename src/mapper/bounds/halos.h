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

  // The windows move at least `traffic`, until the next rung. To move less than that one, the
  // tiles of all their dimension groups together take at least this room.
  struct Rung {
    double traffic = 0;
    std::array<double, 3> footprints{};  // Per operand.
    double sliding = 0;                  // The windows' own, where one dimension slides.
  };

  Halos(const Space& space, PooledTiles& tiles);

  // The input whose windows these are, and their dimension groups. There may be none.
  int operand() const { return operand_; }
  std::uint32_t groups() const { return groups_; }
  const Least& least(int group, Tile& tile) const;

  // Ascending in traffic. The last rung has no limit, and no room.
  const std::vector<Rung>& ladder() const { return ladder_; }

  // The traffic that these products allow, where the room that they count is at most 1 / `share`.
  static double traffic(const Powers& products, double share);

 private:
  struct Point {
    double traffic;
    double footprint;
    auto operator<=>(const Point&) const = default;
  };
  using Front = std::vector<Point>;  // Traffic rises, and room falls.

  static Front front_of(Front points);
  static Front product_of(const Front& a, const Front& b);
  void tabulate(int group, const PooledTiles::Factor& window);
  void build_ladder();

  const Space& space_;
  PooledTiles& tiles_;
  int operand_ = -1;
  std::uint32_t groups_ = 0;
  // Of the dimension groups so far: in each operand's room, then in their own with one sliding.
  std::array<Front, 4> fronts_{{{{1, 1}}, {{1, 1}}, {{1, 1}}, {{1, 1}}}};
  std::vector<Rung> ladder_;
  std::vector<std::vector<Least>> tables_;  // Per dimension group, by its two dimensions' choices.
};

}  // namespace tilewright::mapper
