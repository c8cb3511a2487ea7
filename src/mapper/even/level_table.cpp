#include "mapper/even/level_table.h"

namespace tilewright::mapper {

LinkIndex::LinkIndex(const Paths& paths) {
  for (const std::vector<Path>& own : paths.of) {
    for (const Path& path : own) {
      for (const PricedLink& priced : path.links) {
        const auto& [operand, parent, child] = priced.link;
        if (numbers_.try_emplace({operand, parent, child}, links_.size()).second) {
          links_.push_back(&priced);
        }
      }
    }
  }
}

LevelTable::LevelTable(const Space& space, const LinkIndex& links, const Strand& strand,
                       const StrandUnrolling& unrolling, std::size_t& bytes)
    : space_(space),
      links_(links),
      strand_(strand),
      unrolling_(unrolling),
      counter_(space, strand, unrolling.dimensions),
      bytes_(bytes) {
  for (const RoomShape& shape : space.paths.rooms) {
    knows_rooms_ = knows_rooms_ && counter_.knows_room(shape);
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
  tile.rooms.reserve(space_.paths.rooms.size());
  for (const RoomShape& shape : space_.paths.rooms)
    tile.rooms.push_back(counter_.room(shape, extents));
  tile.crossings.resize(links_.size());
  tile.growths.resize(space_.levels.of.size() * extents.size());
  bytes_ +=
      400 + links_.size() * sizeof(LeastCounts) + tile.growths.size() * sizeof(tile.growths[0]);
  return &tile;
}

LevelTile* LevelTable::times(const LevelTile& tile, int member, Count factor) {
  std::vector<Count> extents(tile.extents.begin(), tile.extents.end());
  extents[member] = tilewright::times(extents[member], factor);
  return find(extents);
}

void LevelTable::list_growths(const LevelTile& tile, int level, int member,
                              std::vector<LevelGrowth>& list) {
  const int d = strand_.dimensions[member];
  const Count trips = tile.trips[member];
  const LevelFactor& rule = space_.levels.of[level].factors[d];
  const bool dividing = has(space_.levels.dividing, d);
  const bool fixed = rule.range.least == rule.range.most;
  bool unrolled_above = false;
  for (std::size_t g = 0; g < space_.groups.size(); ++g) {
    unrolled_above =
        unrolled_above || (unrolling_.dimensions[member]->factors[g] > 1 &&
                           space_.groups[g].first < space_.problem.arrays_above[level]);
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
  bytes_ += list.capacity() * sizeof(LevelGrowth);
}

LeastCounts LevelTable::count(const LevelTile& tile, int link, Slide slide, int level) {
  LeastCounts least = counter_.crossing(links_[link].link, tile.extents, slide, level);
  least.counts.raise_to(unrolling_.floors[links_[link].shape]);
  return least;
}

const LeastCounts& LevelTable::sliding(const LevelTile& tile, int link, int level, int member,
                                       LevelGrowth& growth) {
  if (growth.slid.empty()) {
    growth.slid.resize(links_.size());
    bytes_ += links_.size() * sizeof(LeastCounts);
  }
  LeastCounts& known = growth.slid[link];
  if (known.counts.down < 0) known = count(tile, link, {member, growth.factor}, level);
  return known;
}

}  // namespace tilewright::mapper
