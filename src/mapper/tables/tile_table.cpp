#include "mapper/tables/tile_table.h"

#include <algorithm>

namespace tilewright::mapper {

std::size_t TileTable::KeyHash::operator()(const std::vector<Count>& key) const {
  std::size_t hash = 0;
  for (const Count part : key) hash = hash * 0x9e3779b97f4a7c15ULL + static_cast<std::size_t>(part);
  return hash;
}

TileTable::TileTable(const Space& space, const DimensionGroup& group,
                     const GroupUnrolling& unrolling, std::size_t& bytes)
    : space_(space),
      group_(group),
      unrolling_(unrolling),
      counter_(space, group, unrolling.dimensions),
      bytes_(bytes) {
  root_ = find(std::vector<Count>(group.dimensions.size(), 1));
}

Tile* TileTable::find(const std::vector<Count>& key) {
  const auto [entry, added] = tiles_.try_emplace(key);
  Tile& tile = entry->second;
  if (!added) return &tile;
  tile.key = &entry->first;
  for (std::size_t i = 0; i < unrolling_.dimensions.size(); ++i) {
    tile.trips.push_back(ceil_div(unrolling_.dimensions[i]->trips, key[i]));
  }
  tile.footprints.reserve(space_.bypasses.footprints.size());
  for (const FootprintShape& shape : space_.bypasses.footprints) {
    tile.footprints.push_back(counter_.footprint(shape, tile.extents()));
  }
  tile.crossings.resize(space_.bypasses.shapes.size());
  tile.tile_steps.resize(tile.trips.size());
  bytes_ +=
      400 + tile.footprints.size() * sizeof(double) + tile.crossings.size() * sizeof(Crossing);
  return &tile;
}

Tile* TileTable::whole() {
  if (whole_ == nullptr) whole_ = find(root_->trips);
  return whole_;
}

Tile* TileTable::times(const Tile& tile, int member, Count factor) {
  key_ = *tile.key;
  key_[member] = tilewright::times(key_[member], factor);
  return find(key_);
}

// A whole dimension needs no more room than its tiles together. That fails for boxes, which have
// gaps between them.
double TileTable::spanning(const Tile& tile, int shape, DimensionSet whole) {
  const auto [operand, memory] = space_.bypasses.footprints[shape];
  whole &= group_.set & ~space_.ignored[operand];
  if (whole == 0 || memory == kComputeUnit || stores_boxes(space_.problem.memories[memory])) {
    return tile.footprints[shape];
  }
  key_.assign(tile.extents().begin(), tile.extents().end());
  bool grows = false;
  for (std::size_t i = 0; i < key_.size(); ++i) {
    if (!has(whole, group_.dimensions[i]) || tile.trips[i] == 1) continue;
    key_[i] = unrolling_.dimensions[i]->trips;
    grows = true;
  }
  return grows ? counter_.footprint({operand, memory}, key_) : tile.footprints[shape];
}

void TileTable::span(Tile& tile) {
  const auto ignored = [&](int o) { return o % 3 < space_.operands() ? space_.ignored[o % 3] : 0; };
  tile.spans.reserve(tile.footprints.size());
  for (int r = 0; r < std::ssize(tile.footprints); ++r) {
    const DimensionSet next = ignored(space_.bypasses.footprints[r].operand + 1) & group_.set;
    const DimensionSet last = ignored(space_.bypasses.footprints[r].operand + 2) & group_.set;
    Spans spans{tile.footprints[r], spanning(tile, r, next), spanning(tile, r, last)};
    spans[3] = next == 0 ? spans[2] : (last == 0 ? spans[1] : spanning(tile, r, next | last));
    tile.spans.push_back(spans);
  }
  bytes_ += tile.spans.size() * sizeof(Spans);
}

void TileTable::compare_tile_steps(Tile& tile, int member) {
  tile.compared |= 1U << member;
  Tile* smaller = &tile;
  for (TileStep& tile_step : tile_steps(tile, member)) {
    Tile* larger = grown(tile, member, tile_step);
    for (int r = 0; r < std::ssize(tile.footprints); ++r) {
      if (!std::ranges::equal(spans(*smaller, r), spans(*larger, r), std::less_equal{})) return;
    }
    smaller = larger;
  }
  tile.rising |= 1U << member;
}

void TileTable::list_tile_steps(Tile& tile, int member) {
  const Count trips = tile.trips[member];
  for (const auto& [factor, gains] :
       factors_around(space_, group_.dimensions[member], unrolling_, tile.extents()[member])) {
    tile.tile_steps[member].push_back({factor, trips % factor == 0, gains});
  }
  bytes_ += tile.tile_steps[member].capacity() * sizeof(TileStep);
}

Counts TileTable::bounded(const Counts& counts, int shape) const {
  return unrolling_.shared(counts, shape).raise_to(unrolling_.lower_bounds[shape]);
}

Crossing TileTable::count(const Tile& tile, int shape) {
  const Link& link = space_.bypasses.shapes[shape].link;
  if (!space_.by_transfer || !counter_.runs_are_best(link, tile.extents()))
    return {bounded(counter_.least(link, tile.extents()), shape)};
  const LinkTraffic& traffic =
      *bins_.emplace_back(std::make_unique<LinkTraffic>(counter_.runs(link, tile.extents())));
  bytes_ += 256;
  return {bounded(counts_of(traffic), shape), &traffic};
}

const SlidingCrossing& TileTable::sliding(Tile& tile, int shape, int member, TileStep& tile_step) {
  if (tile_step.slid == nullptr) {
    tile_step.slid = slides_.emplace_back(space_.bypasses.shapes.size()).data();
    bytes_ += 48 + space_.bypasses.shapes.size() * sizeof(SlidingCrossing);
  }
  SlidingCrossing& known = tile_step.slid[shape];
  if (known.least.down >= 0) return known;
  const Link& link = space_.bypasses.shapes[shape].link;
  const Slide slide{member, tile_step.factor};
  const Counts reloading = crossing(tile, shape).counts;
  if (counter_.slides_as_runs(link, tile.extents(), slide)) {
    known.least = bounded(counts_of(counter_.runs(link, tile.extents(), slide)), shape);
    if (known.least.arrivals != reloading.arrivals) known.front = {known.least};
  } else {
    known = {reloading, counter_.least_sliding(link, tile.extents(), slide)};
    for (Counts& counts : known.front) known.least.lower_to(counts = bounded(counts, shape));
  }
  bytes_ += 32 * known.front.size();
  return known;
}

const GroupShapes& TileTable::find_shapes(const Tile& tile, const PricedLink& priced, Slide slide) {
  const Link& link = priced.link;
  const auto [entry, added] =
      shapes_[&tile].try_emplace({priced.overhead->index, slide.member, slide.factor});
  GroupShapes& shapes = entry->second;
  if (!added) return shapes;
  const Problem& problem = space_.problem;
  const TransferOverhead& overhead = *priced.overhead;
  shapes.are_least = counter_.runs_have_best_shapes(link, tile.extents(), slide);
  if (shapes.are_least) {
    const Cut cut = counter_.cut_in_runs(link, tile.extents(), slide, priced.output);
    if (overhead.parent)
      shapes.parent = count_shapes(problem, link, cut, overhead.parent->direction);
    if (overhead.child) shapes.child = count_shapes(problem, link, cut, overhead.child->direction);
  }
  // Innermost lanes take the fewest steps.
  if (overhead.pass) {
    shapes.passes = static_cast<double>(
        count_passes(problem, link, counter_.cut(tile.extents(), counter_.adjacent(), slide)));
  }
  bytes_ += 256 + (shapes.parent.axes.size() + shapes.child.axes.size()) * sizeof(AxisShapes);
  return shapes;
}

KnownChain& TileTable::chain(const std::vector<Count>& key) {
  const auto [entry, added] = chains_.try_emplace(key);
  if (added) bytes_ += 100 + key.size() * sizeof(Count);
  return entry->second;
}

void TileTable::remember(KnownChain& chain, std::vector<InterleavedGroup> options) {
  bytes_ += options.size() * (300 + options.front().counts.size() * 32);
  chain.options = std::move(options);
}

TileTable& TileTables::of(int group, const GroupUnrolling& unrolling) {
  return tables_.try_emplace(&unrolling, space_, space_.groups[group], unrolling, bytes_)
      .first->second;
}

bool TileTables::trim() {
  if (bytes_ < kTuning.table_bytes_kept) return false;
  tables_.clear();
  bytes_ = 0;
  return true;
}

bool TileTables::overgrown() const { return bytes_ > kTuning.table_bytes_allowed; }

}  // namespace tilewright::mapper
