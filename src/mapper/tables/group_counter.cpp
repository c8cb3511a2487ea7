#include "mapper/tables/group_counter.h"

#include <algorithm>
#include <limits>

namespace tilewright::mapper {
namespace {

// Beyond so many interleavings, a window that slides counts as the tile that it sweeps.
constexpr int kMostSlidesTried = 2000;
constexpr std::size_t kMostSlidesCounted = 16;

bool covers(const Counts& a, const Counts& b) {
  return a.arrivals <= b.arrivals && a.down <= b.down && a.up <= b.up;
}

}  // namespace

Counts counts_of(const LinkTraffic& traffic) {
  return {static_cast<double>(traffic.arrivals.elements),
          static_cast<double>(traffic.down.elements), static_cast<double>(traffic.up.elements)};
}

bool searches_places(const Space& space, std::span<const DimensionUnrolling* const> unrolling) {
  const auto divides = [](const DimensionUnrolling* own) { return own->divides(); };
  return std::ranges::any_of(unrolling, &DimensionUnrolling::movable) &&
         (!space.timed_by_ports() || std::ranges::all_of(unrolling, divides));
}

StrandCounter::StrandCounter(const Space& space, const Strand& strand,
                             std::span<const DimensionUnrolling* const> unrolling)
    : space_(space),
      strand_(strand),
      unrolling_(unrolling),
      searched_(searches_places(space, unrolling)),
      sizes_(space.dimensions(), 1) {
  for (std::size_t i = 0; i < unrolling.size(); ++i)
    sizes_[strand.dimensions[i]] = unrolling[i]->size;
}

// `block` gives the extent below the lanes of a member on a group.
template <class BlockOf>
Cut StrandCounter::write(std::span<const Count> extents, Slide slide, BlockOf block,
                         const GroupOrder& order) {
  // Both lists grow outwards. The sliding member comes first, so that its loop meets the mark.
  loops_.clear();
  above_.clear();
  const int members = static_cast<int>(unrolling_.size());
  for (int n = 0; n < members; ++n) {
    const int i = (n + std::max(0, slide.member)) % members;
    const int d = strand_.dimensions[i];
    Count reached = 1;
    const auto add = [&](Count factor, int array) {
      if (factor == 1) return;
      const bool below = array == kInTime ? reached < extents[i] : reached <= extents[i];
      (below ? loops_ : above_).push_back({d, factor, array});
      if (array == kInTime) reached *= factor;
    };
    const auto reach = [&](Count extent) {
      if (reached < extents[i]) add(ceil_div(std::min(extent, extents[i]), reached), kInTime);
      if (extent > reached && i == slide.member && reached == extents[i])
        add(slide.factor, kInTime);
      if (extent > reached) add(ceil_div(extent, reached), kInTime);
    };
    const int groups = static_cast<int>(space_.groups.size());
    for (int g = 0; g < groups; ++g) {
      const int group = unrolling_[i]->movable ? order[g] : groups - 1 - g;
      if (unrolling_[i]->factors[group] == 1) continue;
      reach(unrolling_[i]->movable ? block(i, group) : 1);
      add(unrolling_[i]->factors[group], space_.groups[group].first);
    }
    reach(std::max(extents[i], unrolling_[i]->trips));
  }
  loops_.insert(loops_.end(), above_.begin(), above_.end());
  std::ranges::reverse(loops_);
  return {loops_, sizes_, static_cast<int>(above_.size()), slide.member >= 0, strand_.set};
}

StrandCounter::GroupOrder StrandCounter::lowest_first() const {
  GroupOrder order{};
  const int groups = static_cast<int>(space_.groups.size());
  for (int g = 0; g < groups; ++g) order[g] = groups - 1 - g;
  return order;
}

Cut StrandCounter::cut(std::span<const Count> extents, const Blocks& blocks, Slide slide) {
  const auto block = [&](int i, int group) { return blocks[i * space_.groups.size() + group]; };
  return write(extents, slide, block, lowest_first());
}

// No block is longer than the trips, so a tile that is has no more than they do.
Cut StrandCounter::cut_in_runs(const Link& link, std::span<const Count> extents, Slide slide,
                               bool upwards) {
  GroupOrder order{};
  int next = 0;
  for (int rank = 0; rank < 3; ++rank) {
    for (int g = static_cast<int>(space_.groups.size()) - 1; g >= 0; --g) {
      if (rank == (space_.serves(link.child, g) ? 0 : (space_.shares(link, g, upwards) ? 1 : 2)))
        order[next++] = g;
    }
  }
  extents_.assign(extents.begin(), extents.end());
  for (std::size_t i = 0; i < extents.size(); ++i)
    extents_[i] = std::min(extents[i], unrolling_[i]->trips);
  const auto block = [&](int i, int g) { return space_.serves(link.child, g) ? 1 : extents_[i]; };
  return write(extents_, slide, block, order);
}

Cut StrandCounter::whole() {
  extents_.clear();
  for (const DimensionUnrolling* dimension : unrolling_) extents_.push_back(dimension->trips);
  return write(
      extents_, {}, [](int /*member*/, int /*group*/) { return Count{1}; }, lowest_first());
}

LinkTraffic StrandCounter::runs(const Link& link, std::span<const Count> extents, Slide slide,
                                bool exact) {
  const Problem& problem = space_.problem;
  LinkTraffic traffic = count_link(problem, link, cut_in_runs(link, extents, slide, false), exact);
  if (link.operand == 0 && space_.shares_differ(link) &&
      std::ranges::any_of(unrolling_, &DimensionUnrolling::movable)) {
    traffic.up = count_link(problem, link, cut_in_runs(link, extents, slide, true), exact).up;
  }
  return traffic;
}

bool StrandCounter::is_own_window(const Index& index) const {
  return index.terms.size() > 1 && has(strand_.set, index.terms.front().dimension);
}

bool StrandCounter::moves_boxes(const Link& link) const {
  return link.child != kComputeUnit &&
         space_.problem.memories[link.child].assume.strided_traffic == StridedTile::box;
}

Partition StrandCounter::partition(const Link& link, int member, std::span<const Count> extents,
                                   Side side) const {
  const DimensionUnrolling& own = *unrolling_[member];
  const bool joins =
      side != Side::child &&
      (has(space_.ignored[link.operand], strand_.dimensions[member]) ||
       space_.problem.memories[link.parent].assume.multicast == Multicast::overlapping);
  Count inside = 1;
  for (int g = 0; g < std::ssize(space_.groups); ++g) {
    if (space_.serves(link.child, g) || (joins && space_.shares(link, g, side == Side::up)))
      inside *= own.factors[g];
  }
  return {own.size, extents[member], inside, own.lanes, own.movable};
}

WindowTiles StrandCounter::tiles_of(const Link& link, const Index& index,
                                    std::span<const Count> extents, Side side, bool box) {
  partitions_.clear();
  for (const Term& term : index.terms)
    partitions_.push_back(partition(link, space_.seats[term.dimension].member, extents, side));
  return {index, partitions_, {.box = box, .moves_padding = space_.problem.assume.moves_padding}};
}

bool StrandCounter::runs_are_best(const Link& link, std::span<const Count> extents, bool exact) {
  if (!searched_) return true;
  for (const Index& index : space_.problem.layer.operands[link.operand].indices) {
    if (!is_own_window(index)) continue;
    for (const Side side : {Side::child, Side::down, Side::up}) {
      if ((side != Side::up || link.operand == 0) &&
          !tiles_of(link, index, extents, side, !exact && moves_boxes(link)).runs_are_best()) {
        return false;
      }
    }
  }
  return true;
}

bool StrandCounter::runs_are_always_best() {
  const std::vector<Count> ones(unrolling_.size(), 1);
  for (int o = 0; searched_ && o < space_.operands(); ++o) {
    for (const Index& index : space_.problem.layer.operands[o].indices) {
      if (is_own_window(index) &&
          !tiles_of({o}, index, ones, Side::child, false).runs_are_always_best()) {
        return false;
      }
    }
  }
  return true;
}

// A step of the sliding loop is shortest with the lanes above it, and those that the tile spans
// then part it. So only where the tile has them all, and sliding moves what growing would, is
// there nothing to weigh.
bool StrandCounter::slides_as_runs(const Link& link, std::span<const Count> extents, Slide slide) {
  const int d = strand_.dimensions[slide.member];
  const Index& window = *space_.problem.layer.operands[link.operand].index_with(d);
  if (!searched_) return !space_.in_lanes(*unrolling_[slide.member], link.child);
  const Count step = std::ranges::find(window.terms, d, &Term::dimension)->coefficient;
  for (const Term& term : window.terms) {
    const DimensionUnrolling& own = *unrolling_[space_.seats[term.dimension].member];
    if (own.movable && space_.in_lanes(own, link.child)) return false;
    if (unrolling_[slide.member]->movable && step % term.coefficient != 0) return false;
  }
  std::vector<Count> swept(extents.begin(), extents.end());
  swept[slide.member] *= slide.factor;
  return runs_are_best(link, extents) && runs_are_best(link, swept);
}

// Any other interleaving cuts the rows of runs into shorter ones. But lanes that the child does not
// serve may give its tiles sizes that are padded less.
bool StrandCounter::runs_have_best_shapes(const Link& link, std::span<const Count> extents,
                                          Slide slide) {
  if (!(slide.member < 0 ? runs_are_best(link, extents) : slides_as_runs(link, extents, slide)))
    return false;
  const Operand& operand = space_.problem.layer.operands[link.operand];
  for (std::size_t i = 0; i < unrolling_.size(); ++i) {
    const int d = strand_.dimensions[i];
    const Index* index = operand.index_with(d);
    const DimensionUnrolling& own = *unrolling_[i];
    if (index == nullptr || !own.movable) continue;
    if (index->terms.size() == 1 && is_clipped(space_.problem.layer, *index)) return false;
    if (!space_.in_lanes(own, link.child)) continue;
    const bool whole_tiles = own.divides() && space_.divisors_in_time;
    if ((moves_boxes(link) && extents[i] > 1) || (space_.pads(link, d) && !whole_tiles))
      return false;
  }
  return true;
}

double StrandCounter::distinct_on(const Index& index) {
  const auto known = std::ranges::find(distinct_, &index, &std::pair<const Index*, double>::first);
  if (known != distinct_.end()) return known->second;
  std::vector<Digit> digits;
  for (const Term& term : index.terms)
    digits.push_back({term.dimension, sizes_[term.dimension], 1, Scope::tile});
  const AxisRules rules{.moves_padding = space_.problem.assume.moves_padding};
  return distinct_.emplace_back(&index, count_axis({digits, sizes_}, index, rules).elements).second;
}

double StrandCounter::distinct(int operand) {
  double elements = 1;
  for (const Index& index : space_.problem.layer.operands[operand].indices) {
    if (!index.terms.empty() && has(strand_.set, index.terms.front().dimension))
      elements *= distinct_on(index);
  }
  return elements;
}

// A transfer serves at most the indices of one tile of an ignored dimension.
double StrandCounter::bound(const Link& link, std::span<const Count> extents, Side side) {
  double elements = 1;
  for (int i = 0; i < std::ssize(unrolling_); ++i) {
    if (has(space_.ignored[link.operand], strand_.dimensions[i]))
      elements *= static_cast<double>(partition(link, i, extents, side).fewest_parts());
  }
  for (const Index& index : space_.problem.layer.operands[link.operand].indices) {
    if (index.terms.empty() || !has(strand_.set, index.terms.front().dimension)) continue;
    const Count least =
        is_own_window(index) ? tiles_of(link, index, extents, side, false).least_elements() : 0;
    elements *= std::max(distinct_on(index), static_cast<double>(least));
  }
  return elements;
}

Counts StrandCounter::least(const Link& link, std::span<const Count> extents, bool exact) {
  if (runs_are_best(link, extents, exact)) return counts_of(runs(link, extents, {}, exact));
  return {bound(link, extents, Side::child), bound(link, extents, Side::down),
          link.operand == 0 ? bound(link, extents, Side::up) : 1};
}

// Whether a step of the sliding loop is within the span of a tile.
bool StrandCounter::overlaps(const Link& link, std::span<const Interleaving> interleavings,
                             std::span<const int> below, Slide slide) const {
  const Operand& operand = space_.problem.layer.operands[link.operand];
  Count span = 0;
  Count step = 0;
  for (const Term& term : operand.index_with(strand_.dimensions[slide.member])->terms) {
    const int i = space_.seats[term.dimension].member;
    Count stride = term.coefficient;
    for (const Piece& piece : interleavings[i]) {
      const bool in_time = piece.group == kInTime;
      if (in_time ? piece.loop < below[i] : space_.serves(link.child, piece.group))
        span += (piece.factor - 1) * stride;
      if (in_time && i == slide.member && piece.loop == below[i]) step = stride;
      stride *= piece.factor;
    }
  }
  return step <= span;
}

std::vector<Counts> StrandCounter::least_sliding(const Link& link, std::span<const Count> extents,
                                                 Slide slide) {
  const int members = static_cast<int>(unrolling_.size());
  std::vector<Count> swept(extents.begin(), extents.end());
  swept[slide.member] *= slide.factor;
  // Where runs are best, lanes further up share less and save nothing.
  const bool near = runs_are_always_best();
  std::vector<InterleavingRules> rules(members);
  std::vector<int> below(members);
  for (int i = 0; i < members; ++i) {
    const Count trips = unrolling_[i]->trips;
    InterleavingRules& own = rules[i];
    if (extents[i] > 1) own.loops.push_back({std::min(extents[i], trips)});
    below[i] = static_cast<int>(own.loops.size());
    if (i == slide.member) own.loops.push_back({slide.factor, false});
    if (swept[i] < trips) own.loops.push_back({ceil_div(trips, swept[i])});
    own.longest_block = near ? std::min(swept[i], trips) : trips;
    own.longest_ragged_block.fill(trips);
    own.ragged_splits = !space_.divisors_in_time;
    own.parts_lanes = true;
  }
  std::vector<Interleaving> chosen(members);
  std::vector<std::vector<Interleaving>> overlapping;
  int tried = 0;
  const auto choose = [&](const auto& self, int member) -> bool {
    if (member < members) {
      return for_each_interleaving(*unrolling_[member], rules[member],
                                   [&](const Interleaving& own) {
                                     chosen[member] = own;
                                     return self(self, member + 1);
                                   });
    }
    if (overlaps(link, chosen, below, slide)) overlapping.push_back(chosen);
    return ++tried < kMostSlidesTried && overlapping.size() <= kMostSlidesCounted;
  };
  if (!choose(choose, 0)) return {least(link, swept, true)};
  std::vector<Counts> front;
  for (const std::vector<Interleaving>& interleavings : overlapping) {
    InterleavedLoops loops(space_.groups, strand_.dimensions, interleavings, sizes_);
    const Counts own = counts_of(count_link(space_.problem, link, loops.cut(below, slide.member)));
    if (std::ranges::any_of(front, [&](const Counts& other) { return covers(other, own); }))
      continue;
    std::erase_if(front, [&](const Counts& other) { return covers(own, other); });
    front.push_back(own);
  }
  return front;
}

double StrandCounter::room(const RoomShape& shape, std::span<const Count> extents) {
  const Problem& problem = space_.problem;
  const Operand& operand = problem.layer.operands[shape.operand];
  if (shape.memory == kComputeUnit) {
    for (std::size_t i = 0; i < unrolling_.size(); ++i) {
      if (extents[i] > 1 && operand.index_with(strand_.dimensions[i]) != nullptr)
        return std::numeric_limits<double>::infinity();
    }
    return 1;
  }
  const Link link{shape.operand, shape.memory, shape.memory};
  const bool box = problem.memories[shape.memory].assume.strided_space == StridedTile::box;
  const AxisRules rules{.box = box, .moves_padding = problem.assume.moves_padding};
  const Arrangement& arrangement = problem.arrangement_in(shape.memory, shape.operand);
  double room = 1;
  std::vector<Digit> digits;
  for (std::size_t a = 0; a < operand.indices.size(); ++a) {
    const Index& index = operand.indices[a];
    if (!has(strand_.set, index.terms.empty() ? 0 : index.terms.front().dimension)) continue;
    Count indices = -1;
    if (searched_ && is_own_window(index)) {
      const WindowTiles tiles = tiles_of(link, index, extents, Side::child, box);
      if (!tiles.runs_are_best()) indices = tiles.least_room();
    }
    digits.clear();
    for (const Term& term : index.terms) {
      const int i = space_.seats[term.dimension].member;
      const DimensionUnrolling& own = *unrolling_[i];
      const Count inside = space_.lanes_inside(own, shape.memory);
      // A tile of one term has the room of its loops, even beyond the trips.
      const Count extent = index.terms.size() == 1 ? extents[i] : std::min(extents[i], own.trips);
      if (own.movable || inside == own.lanes) {
        const Count run = times(extent, inside);
        digits.push_back({term.dimension, ceil_div(own.size, run), run, Scope::apart});
        digits.push_back({term.dimension, run, 1, Scope::tile});
        continue;
      }
      Count stride = own.lanes;
      digits.push_back(
          {term.dimension, ceil_div(own.trips, extent), stride * extent, Scope::apart});
      digits.push_back({term.dimension, extent, stride, Scope::tile});
      for (int g = 0; g < std::ssize(space_.groups); ++g) {
        if (own.factors[g] == 1) continue;
        digits.push_back({term.dimension, own.factors[g], stride /= own.factors[g],
                          space_.serves(shape.memory, g) ? Scope::tile : Scope::apart});
      }
    }
    if (indices < 0) indices = axis_room({digits, sizes_}, index, rules);
    room *= static_cast<double>(round_up(indices, arrangement.multiple(a)));
  }
  return room;
}

Counts StrandCounter::floor(const LinkShape& shape) {
  const Operand& operand = space_.problem.layer.operands[shape.link.operand];
  const bool is_unit = shape.link.child == kComputeUnit;
  std::vector<Count> extents;
  for (std::size_t i = 0; i < unrolling_.size(); ++i) {
    const bool ignored = operand.index_with(strand_.dimensions[i]) == nullptr;
    const bool grows = is_unit ? shape.held && ignored : !shape.single || ignored;
    extents.push_back(grows && !shape.stuck ? unrolling_[i]->trips : 1);
  }
  return least(shape.link, extents, true);
}

}  // namespace tilewright::mapper
