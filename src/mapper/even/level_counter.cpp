#include "mapper/even/level_counter.h"

#include <algorithm>
#include <utility>

#include "mapper/driver/score.h"

namespace tilewright::mapper {
namespace {

// Beyond so many layouts, a count is bounded without them.
constexpr std::size_t kMostLayouts = 64;

}  // namespace

bool may_slide_in(const Space& space, const Link& link) {
  return link.child != kComputeUnit && slides_windows(space.problem.memories[link.child]) &&
         space.rules.holds[link.operand][link.child].may_slide;
}

LevelCounter::LevelCounter(const Space& space, const DimensionGroup& group,
                           std::span<const DimensionUnrolling* const> unrolling)
    : space_(space),
      group_(group),
      unrolling_(unrolling),
      absent_{.factors = std::vector<Count>(space.array_groups.size(), 1)} {}

bool LevelCounter::ignores(int operand, std::size_t member) const {
  return has(space_.ignored[operand], group_.dimensions[member]);
}

bool LevelCounter::divides(std::size_t member) const {
  const DimensionUnrolling& own = *unrolling_[member];
  return own.size % own.lanes == 0 &&
         (own.trips == 1 || has(space_.levels.dividing, group_.dimensions[member]));
}

// Whether the tiles of one step, across lanes, can have elements in common or gaps that count.
bool LevelCounter::overlaps(const Link& link, std::span<const Count> extents, Slide slide) const {
  int wide = 0;
  for (int i = 0; i < std::ssize(unrolling_); ++i) {
    if (ignores(link.operand, i)) continue;
    wide += extents[i] > 1 || unrolling_[i]->lanes > 1 || i == slide.member ? 1 : 0;
  }
  return wide > 1 || moves_boxes(space_.problem, link.child);
}

// Whether a level below an array group, and above the memory `end`, may loop over a dimension.
bool LevelCounter::loops_between(int dimension, int array_group, int end) const {
  for (int m = 0; m < end; ++m) {
    if (space_.problem.arrays_above[m] > space_.array_groups[array_group].first &&
        space_.levels.of[m].factors[dimension].range.most > 1) {
      return true;
    }
  }
  return false;
}

double LevelCounter::shared_lanes(const Link& link, bool upwards) const {
  double lanes = 1;
  for (const DimensionUnrolling* dimension : indexing_) {
    for (int g = 0; g < std::ssize(space_.array_groups); ++g) {
      if (space_.shares(link, g, upwards)) lanes *= static_cast<double>(dimension->factors[g]);
    }
  }
  return lanes;
}

// A transfer serves at most the indices of one tile in each lane that it reaches.
LeastCounts LevelCounter::ignored_part(const Link& link, std::span<const Count> extents) const {
  LeastCounts least{{}, true};
  for (std::size_t i = 0; i < unrolling_.size(); ++i) {
    const DimensionUnrolling& own = *unrolling_[i];
    // A dimension that is paid in full grows with factors that do not divide it.
    if (pays_short_tiles_in_full(space_.problem) && !divides(i)) least.exact = false;
    if (!ignores(link.operand, i)) continue;
    std::array<Count, 3> served;
    served.fill(std::min(extents[i], own.trips));
    for (int g = 0; g < std::ssize(space_.array_groups); ++g) {
      const bool within = space_.serves(link.child, g);
      if (within) served[0] *= own.factors[g];
      if (within || space_.shares(link, g, false)) served[1] *= own.factors[g];
      if (within || space_.shares(link, g, true)) served[2] *= own.factors[g];
    }
    const auto transfers = [&](int n) {
      return static_cast<double>(ceil_div(own.size, served[n]));
    };
    least.counts *= {transfers(0), transfers(1), transfers(2)};
    least.exact = least.exact && (own.lanes == 1 || divides(i));
  }
  return least;
}

GroupCounter LevelCounter::counter_for(int operand, std::span<const Count> extents) {
  indexing_.assign(unrolling_.begin(), unrolling_.end());
  extents_.assign(extents.begin(), extents.end());
  for (std::size_t i = 0; i < unrolling_.size(); ++i) {
    if (!ignores(operand, i)) continue;
    indexing_[i] = &absent_;
    extents_[i] = 1;
  }
  choices_.clear();
  layouts_.clear();
  return {space_, group_, indexing_};
}

// False when there are too many. The first layout is listed even so.
bool LevelCounter::list_layouts(std::size_t next, Blocks& blocks) {
  if (next == choices_.size()) {
    layouts_.push_back(blocks);
    return layouts_.size() <= kMostLayouts;
  }
  const Choice& choice = choices_[next];
  const Count step = std::max(choice.first, choice.follows ? blocks[choices_[next - 1].index] : 1);
  const bool dividing = divides(choice.index / space_.array_groups.size());
  for (Count block = step; block == step || (choice.open && block <= choice.most); block += step) {
    if (block > step && dividing && choice.most % block != 0) continue;
    blocks[choice.index] = block;
    if (!list_layouts(next + 1, blocks)) return false;
  }
  return true;
}

Counts LevelCounter::least_over_layouts(GroupCounter& counter, const Link& link, Slide slide,
                                        bool exact) {
  Counts least{kInfinity, kInfinity, kInfinity};
  for (const Blocks& blocks : layouts_) {
    least.lower_to(
        counts_of(count_link(space_.problem, link, counter.cut(extents_, blocks, slide), exact)));
  }
  return least;
}

LeastCounts LevelCounter::crossing(const Link& link, std::span<const Count> extents, Slide slide,
                                   int level) {
  const Problem& problem = space_.problem;
  const bool to_unit = link.child == kComputeUnit;
  const int child = to_unit ? static_cast<int>(problem.memories.size()) : link.child;
  const Memory& parent_memory = problem.memories[link.parent];
  const bool sensitive = overlaps(link, extents, slide);
  GroupCounter counter = counter_for(link.operand, extents);
  bool gaps = false;  // The tile itself depends on the layout.
  for (int i = 0; i < std::ssize(indexing_); ++i) {
    bool follows = false;
    for (int g = static_cast<int>(space_.array_groups.size()) - 1; g >= 0; --g) {
      const int axis = space_.array_groups[g].first;
      if (indexing_[i]->factors[g] == 1 || (!to_unit && axis >= problem.arrays_above[child]))
        continue;
      const bool served = space_.serves(link.child, g);
      const bool shared = shares_overlaps(parent_memory) &&
                          (space_.shares(link, g, false) || space_.shares(link, g, true));
      const bool above_slide = slide.member < 0 || axis < problem.arrays_above[level];
      const int end = slide.member < 0 ? child : level + (i == slide.member ? 0 : 1);
      const bool open = sensitive && (served || shared) && above_slide &&
                        loops_between(group_.dimensions[i], g, end);
      gaps = gaps || (served && open);
      choices_.push_back({i * space_.array_groups.size() + g,
                          extents_[i] * (i == slide.member && above_slide ? slide.factor : 1),
                          indexing_[i]->trips, open, std::exchange(follows, true)});
    }
  }
  Blocks blocks = counter.adjacent();
  const bool listed = list_layouts(0, blocks);
  LeastCounts least = ignored_part(link, extents);
  least.exact = least.exact && layouts_.size() == 1 && !shares_diagonally(parent_memory) &&
                (slide.member < 0 || link.operand != 0);
  if (!listed) layouts_.resize(1);
  Counts own = least_over_layouts(counter, link, slide, false);
  if (!listed && gaps) own.arrivals = counter.distinct(link.operand);
  if (!listed || shares_diagonally(parent_memory)) {
    own.down = own.arrivals / shared_lanes(link, false);
    own.up = own.arrivals / shared_lanes(link, true);
  }
  least.counts *= own;
  return least;
}

// With its mark on top, an instance receives each of its elements once.
Counts LevelCounter::lower_bound(const LinkShape& shape) {
  const Link& link = shape.link;
  std::vector<Count> extents;
  for (std::size_t i = 0; i < unrolling_.size(); ++i) {
    const bool grows =
        link.child != kComputeUnit || (shape.held && !shape.stuck && ignores(link.operand, i));
    extents.push_back(grows ? unrolling_[i]->trips : 1);
  }
  if (link.child == kComputeUnit) return crossing(link, extents).counts;
  const Layer& layer = space_.problem.layer;
  // Sums of two sets are fewest when both are runs, unless a stride or padding says otherwise.
  const auto irregular = [&](const Index& index) {
    const auto is_long = [&](const Term& term) {
      return has(group_.set, term.dimension) && layer.dimensions[term.dimension].size > 1;
    };
    const auto strided = [](const Term& term) { return term.coefficient > 1; };
    return std::ranges::count_if(index.terms, is_long) > 1 &&
           (index.terms.size() > 2 || index.pad_before > 0 || index.extent ||
            std::ranges::any_of(index.terms, strided));
  };
  const bool open = std::ranges::any_of(layer.operands[link.operand].indices, irregular);
  GroupCounter counter = counter_for(link.operand, extents);
  bool scattered = false;  // Lanes that one instance serves lie on both sides of others.
  for (int i = 0; i < std::ssize(indexing_); ++i) {
    bool follows = false;
    for (int g = static_cast<int>(space_.array_groups.size()) - 1; g >= 0; --g) {
      const bool served = space_.serves(link.child, g);
      if (indexing_[i]->factors[g] == 1 || (served && !follows)) continue;
      scattered = scattered || served;
      choices_.push_back({i * space_.array_groups.size() + g, open ? 1 : extents_[i], extents_[i],
                          open, std::exchange(follows, true)});
    }
  }
  Blocks blocks = counter.adjacent();
  const double distinct = counter.distinct(link.operand);
  Counts own{distinct, distinct, distinct};
  if (!scattered && list_layouts(0, blocks)) own = least_over_layouts(counter, link, {}, true);
  if (shares_diagonally(space_.problem.memories[link.parent])) {
    own.down = own.arrivals / shared_lanes(link, false);
    own.up = own.arrivals / shared_lanes(link, true);
  }
  return own * ignored_part(link, extents).counts;
}

bool LevelCounter::knows_footprint(const FootprintShape& shape) const {
  const Problem& problem = space_.problem;
  if (shape.memory == kComputeUnit) return true;
  int above = 0;  // Memories that serve the same axes share a shape.
  for (std::size_t m = 0; m < problem.memories.size(); ++m) {
    if (problem.serves[m] == problem.serves[shape.memory]) above = problem.arrays_above[m];
  }
  const bool box = stores_boxes(problem.memories[shape.memory]);
  for (std::size_t i = 0; i < unrolling_.size(); ++i) {
    const Index* index = problem.layer.operands[shape.operand].index_with(group_.dimensions[i]);
    if (index == nullptr || (index->terms.size() == 1 && !box && divides(i))) continue;
    for (int g = 0; g < std::ssize(space_.array_groups) && space_.array_groups[g].first < above;
         ++g) {
      if (unrolling_[i]->factors[g] > 1 && space_.serves(shape.memory, g)) return false;
    }
  }
  return true;
}

double LevelCounter::footprint(const FootprintShape& shape, std::span<const Count> extents) {
  if (shape.memory == kComputeUnit) return 1;
  if (!knows_footprint(shape)) return 0;
  GroupCounter counter = counter_for(shape.operand, extents);
  Blocks blocks = counter.adjacent();
  for (std::size_t n = 0; n < blocks.size(); ++n) {
    if (!space_.serves(shape.memory, static_cast<int>(n % space_.array_groups.size())))
      blocks[n] = extents_[n / space_.array_groups.size()];
  }
  return static_cast<double>(tile_footprint(space_.problem, shape.operand, shape.memory,
                                            counter.cut(extents_, blocks, {})));
}

}  // namespace tilewright::mapper
