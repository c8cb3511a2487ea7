#include "mapper/even/level_table.h"

namespace tilewright::mapper {

LinkIndex::LinkIndex(const BypassChoices& bypasses) {
  for (const std::vector<BypassChoice>& own : bypasses.of) {
    for (const BypassChoice& bypass : own) {
      for (const PricedLink& priced : bypass.links) {
        const auto& [operand, parent, child] = priced.link;
        if (numbers_.try_emplace({operand, parent, child}, links_.size()).second) {
          links_.push_back(&priced);
        }
      }
    }
  }
}

LevelTable::LevelTable(const Space& space, const LinkIndex& links, const DimensionGroup& group,
                       const GroupUnrolling& unrolling, std::size_t& bytes)
    : space_(space),
      links_(links),
      group_(group),
      unrolling_(unrolling),
      counter_(space, group, unrolling.dimensions),
      bytes_(bytes) {
  for (const FootprintShape& shape : space.bypasses.footprints) {
    knows_footprints_ = knows_footprints_ && counter_.knows_footprint(shape);
  }
}

LevelTile* LevelTable::find(const std::vector<Count>& extents) {
  const auto [entry, added] = tiles_.try_emplace(extents);
  LevelTile& tile = entry->second;
  if (!added) return &tile;
  tile.extents = entry->first;
  for (std::size_t i = 0; i < extents.size(); ++i) {
    tile.trips.push_back(ceil_div(unrolling_.dimensions[i]->trips, extents[i]));
  }
  tile.footprints.reserve(space_.bypasses.footprints.size());
  for (const FootprintShape& shape : space_.bypasses.footprints)
    tile.footprints.push_back(counter_.footprint(shape, extents));
  tile.crossings.resize(links_.size());
  tile.tile_steps.resize(space_.levels.of.size() * extents.size());
  bytes_ += 400 + links_.size() * sizeof(LeastCounts) +
            tile.tile_steps.size() * sizeof(tile.tile_steps[0]);
  return &tile;
}

LevelTile* LevelTable::times(const LevelTile& tile, int member, Count factor) {
  std::vector<Count> extents(tile.extents.begin(), tile.extents.end());
  extents[member] = tilewright::times(extents[member], factor);
  return find(extents);
}

void LevelTable::list_tile_steps(const LevelTile& tile, int level, int member,
                                 std::vector<LevelTileStep>& list) {
  const int d = group_.dimensions[member];
  const Count trips = tile.trips[member];
  const LevelFactor& rule = space_.levels.of[level].factors[d];
  const bool dividing = has(space_.levels.dividing, d);
  const bool fixed = rule.range.least == rule.range.most;
  bool unrolled_above = false;
  for (std::size_t g = 0; g < space_.array_groups.size(); ++g) {
    unrolled_above =
        unrolled_above || (unrolling_.dimensions[member]->factors[g] > 1 &&
                           space_.array_groups[g].first < space_.problem.arrays_above[level]);
  }
  const auto candidates = rule.most_left == 1
                              ? std::vector{trips}
                              : factors_of(trips, rule.range, space_.divisors_in_time);
  for (const Count factor : candidates) {
    const bool divides = trips % factor == 0;
    if (factor == 1 || (!divides && space_.divisors_in_time && (dividing || !fixed))) continue;
    if (unrolled_above && tile.extents[member] * factor > unrolling_.dimensions[member]->trips)
      break;
    list.push_back({factor, divides || fixed});
  }
  bytes_ += list.capacity() * sizeof(LevelTileStep);
}

LeastCounts LevelTable::count(const LevelTile& tile, int link, Slide slide, int level) {
  LeastCounts least = counter_.crossing(links_[link].link, tile.extents, slide, level);
  least.counts.raise_to(unrolling_.lower_bounds[links_[link].shape]);
  return least;
}

const LeastCounts& LevelTable::sliding(const LevelTile& tile, int link, int level, int member,
                                       LevelTileStep& tile_step) {
  if (tile_step.slid.empty()) {
    tile_step.slid.resize(links_.size());
    bytes_ += links_.size() * sizeof(LeastCounts);
  }
  LeastCounts& known = tile_step.slid[link];
  if (known.counts.down < 0) known = count(tile, link, {member, tile_step.factor}, level);
  return known;
}

}  // namespace tilewright::mapper
