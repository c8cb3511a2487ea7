#include "mapper/even/energy_to_go.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "mapper/even/level_counter.h"

namespace tilewright::mapper {
namespace {

constexpr double kMostPoints = 1 << 17;
constexpr std::size_t kBytesKept = std::size_t{12} << 20;
constexpr std::size_t kMostLeaves = 1 << 14;
constexpr int kMostMarks = 63;
// The paths start once the search has done about a node for each point of the grid. They then get
// an advance for the outermost tier, which is solved almost whole for the first leaf.
constexpr double kHeadStart = 200;
constexpr double kAdvancePerPoint = 30;
constexpr double kCreditOfSparedSearch = 200;

constexpr int kWorkOfLeaf = 8;

// A tile must be a run of indices in every memory, and its counts those of a nest without lanes.
bool is_a_path(const Space& space) {
  const Problem& problem = space.problem;
  for (std::size_t m = 0; m < problem.memories.size(); ++m) {
    if (problem.serves[m] != problem.all_axes() >> problem.arrays_above[m]
                                                       << problem.arrays_above[m])
      return false;
  }
  return !space.by_transfer && std::popcount(space.levels.whole) == space.dimensions();
}

}  // namespace

EnergyToGo::EnergyToGo(const Space& space) : space_(space) {
  if (!space.uses(Bound::energy_to_go) || !is_a_path(space)) return;
  const double points = DivisorGrid::count_points(space.problem.layer);
  holds_ = points <= kMostPoints;
  credit_ = kHeadStart - points;
  const std::vector<int>& above = space.problem.arrays_above;
  for (int m = 0; m < std::ssize(above); ++m) {
    if (m == 0 || above[m] != above[m - 1]) tiers_.emplace_back();
    tiers_.back().last = m;
    tier_of_.push_back(static_cast<int>(tiers_.size()) - 1);
  }
  lanes_.resize(above.size() + 1);
}

void EnergyToGo::note_search(std::int64_t work) { credit_ += static_cast<double>(work); }

void EnergyToGo::note_spared_search() { credit_ += kCreditOfSparedSearch; }

bool EnergyToGo::find_lanes(std::span<const GroupUnrolling* const> unrolling) {
  const std::vector<int>& above = space_.problem.arrays_above;
  const std::vector<DivisorGrid::Axis>& axes = common_->grid.axes();
  for (std::size_t a = 0; a < axes.size(); ++a) {
    const auto& [group, member] = space_.positions[axes[a].dimension];
    const DimensionUnrolling& own = *unrolling[group]->dimensions[member];
    if (own.trips * own.lanes != axes[a].divisors.back()) return false;
    Count lanes = 1;
    std::size_t g = 0;
    for (std::size_t m = 0; m < lanes_.size(); ++m) {
      while (g < own.factors.size() &&
             (m == above.size() || space_.array_groups[g].first < above[m])) {
        lanes *= own.factors[g++];
      }
      lanes_[m][a] = axes[a].digit_of(lanes);
    }
  }
  return true;
}

// Every count of a link is at least the parent's with perfect sharing. A negative price on arrivals
// falls to the updates, as in LinkPrices::non_monotone_bound().
void EnergyToGo::price(Mark& mark) {
  std::array<double, 3> prices{};
  for (std::size_t widths = 0; widths < prices.size(); ++widths) {
    const LinkPrice& each = mark.link->price[widths];
    const double arrival = each.arrivals.energy();
    const double update = each.up.energy() + std::min(0.0, arrival) * mark.context.lanes;
    mark.priced = mark.priced && update >= 0;
    prices[widths] = each.down.energy() + update + (mark.crosses ? 0 : std::max(0.0, arrival));
  }
  if (!mark.priced) return;
  mark.path.prices.fill(prices[0]);
  if (mark.link->output) mark.path.prices = {std::ranges::min(prices), prices[2]};
}

// The part of a link's lower bound that the paths replace.
double EnergyToGo::paid(const Mark& mark, const Counts& least) {
  if (!mark.priced) return 0;
  const PricedLink& link = *mark.link;
  const double all = link.least_energy(least, mark.context);
  if (!mark.crosses) return all;
  const int widths = link.widths(least, mark.context.outputs);
  double arrival = link.price[widths].arrivals.energy();
  for (int wider = widths + 1; link.output && wider < std::ssize(link.price); ++wider)
    arrival = std::min(arrival, link.price[wider].arrivals.energy());
  return all - std::max(0.0, arrival) * least.arrivals;
}

void EnergyToGo::list_marks(const UnrollingBound& unrolling_bound, std::span<const int> bypasses) {
  const Problem& problem = space_.problem;
  const int memories = static_cast<int>(problem.memories.size());
  marks_.clear();
  for (int o = 0; o < space_.operands(); ++o) {
    const std::vector<PricedLink>& links = space_.bypasses.of[o][bypasses[o]].links;
    for (std::size_t i = 0; i < links.size(); ++i) {
      const PricedLink& link = links[i];
      const int parent = link.link.parent;
      const int child = link.link.child;
      const bool to_unit = child == kComputeUnit;
      const bool measured = i + 1 < links.size() && problem.memories[parent].size != kUnlimited;
      // Where padding caps a tile, lanes side by side may move less than one longer tile.
      Mark mark{.path = {.operand = o,
                         .parent = parent,
                         .child = to_unit ? memories : child,
                         .slides = may_slide_in(space_, link.link),
                         .shape = measured ? links[i + 1].footprint : -1},
                .index = static_cast<int>(marks_.size()),
                .link = &link,
                .context = unrolling_bound.context_of(space_, link),
                .priced = link.movable() && space_.capped[o] == 0,
                .crosses = axes_across(problem, link.link) != 0};
      price(mark);
      const auto parent_of = [](const Mark& other) { return other.path.parent; };
      marks_.insert(std::ranges::upper_bound(marks_, parent, {}, parent_of), mark);
    }
  }
}

// Bypass choices that differ only further down mostly have the same prices here, and share paths.
void EnergyToGo::describe_tiers() {
  const std::vector<DivisorGrid::Axis>& axes = common_->grid.axes();
  const auto point_of = [&](const Digits& digits) {
    std::uint64_t point = 0;
    for (std::size_t a = 0; a < axes.size(); ++a) point += digits[a] * axes[a].stride;
    return point;
  };
  for (std::size_t t = 0; t < tiers_.size(); ++t) {
    Tier& tier = tiers_[t];
    tier.paths = nullptr;
    tier.key.assign(1, t);
    for (std::size_t above = 0; above <= t; ++above)
      tier.key.push_back(point_of(lanes_[tiers_[above].last]));
    for (const Mark& mark : marks_) {
      const PathMark& path = mark.path;
      if (path.parent > tier.last) break;
      std::uint64_t word = path.slides ? 1 : 0;
      for (const int part : {path.operand, path.parent, std::min(path.child, tier.last + 1)})
        word = word << 8 | static_cast<std::uint64_t>(part);
      tier.key.push_back(word);
      for (const double price : path.prices)
        tier.key.push_back(std::bit_cast<std::uint64_t>(price));
    }
  }
  leaf_key_ = tiers_.back().key;
  leaf_key_.push_back(point_of(lanes_.back()));
}

LevelPaths& EnergyToGo::paths_of(std::size_t t) {
  Tier& tier = tiers_[t];
  if (tier.paths != nullptr) return *tier.paths;
  LevelPaths* above = t == 0 ? nullptr : &paths_of(t - 1);
  std::vector<PathMark> marks;
  for (const Mark& mark : marks_) {
    if (mark.path.parent <= tier.last) marks.push_back(mark.path);
  }
  const std::span<const Digits> lanes = std::span(lanes_).first(tier.last + 1);
  if (t == 0 || t + 1 < tiers_.size()) {
    tier.paths = &upper_paths_.try_emplace(tier.key, *common_, marks, lanes, above).first->second;
    return *tier.paths;
  }
  if (!lowest_paths_ || lowest_key_ != tier.key)
    lowest_paths_.emplace(*common_, marks, lanes, above);
  lowest_key_ = tier.key;
  return *(tier.paths = &*lowest_paths_);
}

double EnergyToGo::least(int level, MarkSet rising, const Digits& tile, Pruner& pruner) {
  common_->pruner = &pruner;
  const double energy = paths_of(tier_of_[level]).least(level, rising, tile);
  credit_ -= static_cast<double>(std::exchange(common_->work, 0));
  return energy;
}

std::optional<double> EnergyToGo::turn_to(std::span<const GroupUnrolling* const> unrolling,
                                          const UnrollingBound& unrolling_bound,
                                          std::span<const int> bypasses, Pruner& pruner,
                                          std::span<const Counts> opened) {
  if (!holds_ || credit_ <= 0) return std::nullopt;
  if (!common_) {
    common_.emplace(
        LevelPaths::Common{space_, DivisorGrid(space_), unrolling_bound.measures.outputs});
    credit_ += kAdvancePerPoint * common_->grid.points();
  }
  credit_ -= kWorkOfLeaf;
  list_marks(unrolling_bound, bypasses);
  if (std::ssize(marks_) > kMostMarks || !find_lanes(unrolling)) return std::nullopt;
  describe_tiers();
  if (common_->bytes > kBytesKept) {
    // The outermost tier's paths serve the most leaves, so they go last.
    lowest_paths_.reset();
    std::erase_if(upper_paths_, [](const auto& entry) { return entry.first.front() > 0; });
    if (common_->bytes > kBytesKept / 2) upper_paths_.clear();
  }
  if (leaves_.size() > kMostLeaves) leaves_.clear();
  auto known = leaves_.find(leaf_key_);
  if (known == leaves_.end()) {
    const int level = tiers_.back().last;
    MarkSet rising = 0;
    for (std::size_t i = 0; i < marks_.size(); ++i) {
      if (marks_[i].link->held) rising |= MarkSet{1} << i;
    }
    Digits tile{};
    const std::vector<DivisorGrid::Axis>& axes = common_->grid.axes();
    for (std::size_t a = 0; a < axes.size(); ++a) {
      const std::vector<Count>& divisors = axes[a].divisors;
      tile[a] = axes[a].digit_of(divisors[lanes_.back()[a]] / divisors[lanes_[level][a]]);
    }
    known = leaves_.emplace(leaf_key_, least(level, rising, tile, pruner)).first;
  }
  double excess = known->second;
  for (const Mark& mark : marks_) {
    excess -= paid(mark, opened.empty() ? unrolling_bound.measures.lower_bounds[mark.link->shape]
                                        : opened[mark.index]);
  }
  return excess;
}

double EnergyToGo::excess(int level, MarkSet rising, std::span<const Counts> opened,
                          std::span<const Count> trips, Pruner& pruner) {
  const int last = tiers_[tier_of_[level]].last;
  MarkSet own = 0;
  double replaced = 0;
  for (std::size_t i = 0; i < marks_.size() && marks_[i].path.parent <= last; ++i) {
    const Mark& mark = marks_[i];
    const bool rises = (rising >> mark.index & 1U) != 0;
    if (rises) own |= MarkSet{1} << i;
    if (rises || mark.path.child <= level) replaced += paid(mark, opened[mark.index]);
  }
  Digits tile{};
  const std::vector<DivisorGrid::Axis>& axes = common_->grid.axes();
  for (std::size_t a = 0; a < axes.size(); ++a) {
    const DivisorGrid::Axis& axis = axes[a];
    tile[a] = axis.last() - axis.digit_of(trips[axis.dimension] * axis.divisors[lanes_[level][a]]);
  }
  return least(level, own, tile, pruner) - replaced;
}

}  // namespace tilewright::mapper
