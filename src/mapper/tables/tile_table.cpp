#include "mapper/tables/tile_table.h"

#include <algorithm>

namespace tilewright::mapper {
namespace {

constexpr std::size_t kBytesKept = std::size_t{16} << 20;
constexpr std::size_t kBytesAllowed = std::size_t{512} << 20;

}  // namespace

std::size_t TileTable::KeyHash::operator()(const std::vector<Count>& key) const {
  std::size_t hash = 0;
  for (const Count part : key) hash = hash * 0x9e3779b97f4a7c15ULL + static_cast<std::size_t>(part);
  return hash;
}

TileTable::TileTable(const Space& space, const Strand& strand, const StrandUnrolling& unrolling,
                     std::size_t& bytes)
    : space_(space),
      strand_(strand),
      unrolling_(unrolling),
      counter_(space, strand, unrolling.dimensions),
      bytes_(bytes) {
  root_ = find(std::vector<Count>(strand.dimensions.size(), 1));
}

Tile* TileTable::find(const std::vector<Count>& key) {
  const auto [entry, added] = tiles_.try_emplace(key);
  Tile& tile = entry->second;
  if (!added) return &tile;
  tile.key = &entry->first;
  for (std::size_t i = 0; i < unrolling_.dimensions.size(); ++i) {
    tile.trips.push_back(ceil_div(unrolling_.dimensions[i]->trips, key[i]));
  }
  tile.rooms.reserve(space_.paths.rooms.size());
  for (const RoomShape& shape : space_.paths.rooms) {
    tile.rooms.push_back(counter_.room(shape, tile.extents()));
  }
  tile.crossings.resize(space_.paths.shapes.size());
  tile.growths.resize(tile.trips.size());
  bytes_ += 400 + tile.rooms.size() * sizeof(double) + tile.crossings.size() * sizeof(Crossing);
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
  const auto [operand, memory] = space_.paths.rooms[shape];
  whole &= strand_.set & ~space_.ignored[operand];
  if (whole == 0 || memory == kComputeUnit ||
      space_.problem.memories[memory].assume.strided_space != StridedTile::exact) {
    return tile.rooms[shape];
  }
  key_.assign(tile.extents().begin(), tile.extents().end());
  bool grows = false;
  for (std::size_t i = 0; i < key_.size(); ++i) {
    if (!has(whole, strand_.dimensions[i]) || tile.trips[i] == 1) continue;
    key_[i] = unrolling_.dimensions[i]->trips;
    grows = true;
  }
  return grows ? counter_.room({operand, memory}, key_) : tile.rooms[shape];
}

void TileTable::span(Tile& tile) {
  const auto ignored = [&](int o) { return o % 3 < space_.operands() ? space_.ignored[o % 3] : 0; };
  tile.spans.reserve(tile.rooms.size());
  for (int r = 0; r < std::ssize(tile.rooms); ++r) {
    const DimensionSet next = ignored(space_.paths.rooms[r].operand + 1) & strand_.set;
    const DimensionSet last = ignored(space_.paths.rooms[r].operand + 2) & strand_.set;
    Spans spans{tile.rooms[r], spanning(tile, r, next), spanning(tile, r, last)};
    spans[3] = next == 0 ? spans[2] : (last == 0 ? spans[1] : spanning(tile, r, next | last));
    tile.spans.push_back(spans);
  }
  bytes_ += tile.spans.size() * sizeof(Spans);
}

void TileTable::compare_growths(Tile& tile, int member) {
  tile.compared |= 1U << member;
  Tile* smaller = &tile;
  for (Growth& growth : growths(tile, member)) {
    Tile* larger = grown(tile, member, growth);
    for (int r = 0; r < std::ssize(tile.rooms); ++r) {
      if (!std::ranges::equal(spans(*smaller, r), spans(*larger, r), std::less_equal{})) return;
    }
    smaller = larger;
  }
  tile.rising |= 1U << member;
}

void TileTable::list_growths(Tile& tile, int member) {
  const Count trips = tile.trips[member];
  for (const auto& [factor, gains] :
       factors_around(space_, strand_.dimensions[member], *unrolling_.dimensions[member],
                      tile.extents()[member])) {
    tile.growths[member].push_back({factor, trips % factor == 0, gains});
  }
  bytes_ += tile.growths[member].capacity() * sizeof(Growth);
}

Counts TileTable::bounded(const Counts& counts, int shape) const {
  return unrolling_.shared(counts, shape).raise_to(unrolling_.floors[shape]);
}

Crossing TileTable::count(const Tile& tile, int shape) {
  const Link& link = space_.paths.shapes[shape].link;
  if (!space_.by_transfer || !counter_.runs_are_best(link, tile.extents()))
    return {bounded(counter_.least(link, tile.extents()), shape)};
  const LinkTraffic& traffic =
      *bins_.emplace_back(std::make_unique<LinkTraffic>(counter_.runs(link, tile.extents())));
  bytes_ += 256;
  return {bounded(counts_of(traffic), shape), &traffic};
}

const SlidingCrossing& TileTable::sliding(Tile& tile, int shape, int member, Growth& growth) {
  if (growth.slid == nullptr) {
    growth.slid = slides_.emplace_back(space_.paths.shapes.size()).data();
    bytes_ += 48 + space_.paths.shapes.size() * sizeof(SlidingCrossing);
  }
  SlidingCrossing& known = growth.slid[shape];
  if (known.least.down >= 0) return known;
  const Link& link = space_.paths.shapes[shape].link;
  const Slide slide{member, growth.factor};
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

const StrandShapes& TileTable::find_shapes(const Tile& tile, const PricedLink& priced,
                                           Slide slide) {
  const Link& link = priced.link;
  const auto [entry, added] =
      shapes_[&tile].try_emplace({priced.surcharge->index, slide.member, slide.factor});
  StrandShapes& shapes = entry->second;
  if (!added) return shapes;
  const Problem& problem = space_.problem;
  const Surcharge& surcharge = *priced.surcharge;
  shapes.are_least = counter_.runs_have_best_shapes(link, tile.extents(), slide);
  if (shapes.are_least) {
    const Cut cut = counter_.cut_in_runs(link, tile.extents(), slide, priced.output);
    if (surcharge.parent)
      shapes.parent = count_shapes(problem, link, cut, surcharge.parent->direction);
    if (surcharge.child)
      shapes.child = count_shapes(problem, link, cut, surcharge.child->direction);
  }
  // Innermost lanes take the fewest steps.
  if (surcharge.pass) {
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

void TileTable::remember(KnownChain& chain, std::vector<InterleavedStrand> options) {
  bytes_ += options.size() * (300 + options.front().counts.size() * 32);
  chain.options = std::move(options);
}

TileTable& TileTables::of(int strand, const StrandUnrolling& unrolling) {
  return tables_.try_emplace(&unrolling, space_, space_.strands[strand], unrolling, bytes_)
      .first->second;
}

bool TileTables::trim() {
  if (bytes_ < kBytesKept) return false;
  tables_.clear();
  bytes_ = 0;
  return true;
}

bool TileTables::overgrown() const { return bytes_ > kBytesAllowed; }

}  // namespace tilewright::mapper
