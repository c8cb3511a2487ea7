#pragma once

#include <map>
#include <vector>

#include "mapper/even/level_counter.h"

namespace tilewright::mapper {

struct LevelTile;

// One more loop around a tile, at one level.
struct LevelTileStep {
  Count factor = 1;
  bool divides = true;  // Or it is the only one that the rules allow.
  LevelTile* tile = nullptr;
  std::vector<LeastCounts> slid;  // Per link: of a mark that slides along the loop.
};

// One dimension group's part of what the loops below some point of an even mapping span.
struct LevelTile {
  std::span<const Count> extents;  // Per member.
  std::vector<Count> trips;
  std::vector<double> footprints;                      // Per footprint shape.
  std::vector<LeastCounts> crossings;                  // Per link.
  std::vector<std::vector<LevelTileStep>> tile_steps;  // Per level and member, ascending.
};

// The links of all bypass choices, each once.
class LinkIndex {
 public:
  explicit LinkIndex(const BypassChoices& bypasses);
  int of(const Link& link) const { return numbers_.at({link.operand, link.parent, link.child}); }
  const PricedLink& operator[](int number) const { return *links_[number]; }
  std::size_t size() const { return links_.size(); }

 private:
  std::map<std::array<int, 3>, int> numbers_;
  std::vector<const PricedLink*> links_;
};

// The tiles of one unrolled dimension group, each measured when the search first meets it.
class LevelTable {
 public:
  // `bytes` follows what the table has allocated.
  LevelTable(const Space& space, const LinkIndex& links, const DimensionGroup& group,
             const GroupUnrolling& unrolling, std::size_t& bytes);

  const GroupUnrolling& unrolling() const { return unrolling_; }
  bool knows_footprints() const { return knows_footprints_; }
  LevelTile* root() { return find(std::vector<Count>(group_.dimensions.size(), 1)); }

  // By every factor above 1 that the space and the level's range have.
  std::vector<LevelTileStep>& tile_steps(LevelTile& tile, int level, int member) {
    std::vector<LevelTileStep>& list = tile.tile_steps[level * tile.trips.size() + member];
    if (list.empty()) list_tile_steps(tile, level, member, list);
    return list;
  }
  LevelTile* grown(const LevelTile& tile, int member, LevelTileStep& tile_step) {
    if (tile_step.tile == nullptr) tile_step.tile = times(tile, member, tile_step.factor);
    return tile_step.tile;
  }
  const LeastCounts& crossing(LevelTile& tile, int link) {
    LeastCounts& known = tile.crossings[link];
    if (known.counts.down < 0) known = count(tile, link, {}, 0);
    return known;
  }
  const LeastCounts& sliding(const LevelTile& tile, int link, int level, int member,
                             LevelTileStep& tile_step);

 private:
  LevelTile* find(const std::vector<Count>& extents);
  LevelTile* times(const LevelTile& tile, int member, Count factor);
  void list_tile_steps(const LevelTile& tile, int level, int member,
                       std::vector<LevelTileStep>& list);
  LeastCounts count(const LevelTile& tile, int link, Slide slide, int level);

  const Space& space_;
  const LinkIndex& links_;
  const DimensionGroup& group_;
  const GroupUnrolling& unrolling_;
  LevelCounter counter_;
  std::size_t& bytes_;
  bool knows_footprints_ = true;
  std::map<std::vector<Count>, LevelTile> tiles_;
};

}  // namespace tilewright::mapper
