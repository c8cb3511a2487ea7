#include "mapper/driver/leaf_search.h"

#include <algorithm>

#include "mapper/space/lanes.h"
#include "mapper/tables/hops.h"

namespace tilewright::mapper {
namespace {

constexpr double kMostChoicesSorted = 4096;
constexpr int kWorkOfHops = 30;
constexpr std::int64_t kWorkOfLongLeaf = 10'000;

struct BetterBound {};

std::int64_t work_before_pooling(const Layer& layer) {
  return std::min<Count>(3000, layer.points() / 256);
}

}  // namespace

LeafSearch::LeafSearch(const Space& space, const Forecaster& forecaster)
    : space_(space),
      forecaster_(forecaster),
      tables_(space),
      draft_(space, tables_),
      lookahead_(draft_),
      chains_(draft_, lookahead_),
      lattices_(draft_),
      levels_(space),
      reuse_(space),
      paths_(space.operands()) {}

std::optional<Overflows> LeafSearch::overflow_of(const CostVector& floor) {
  if (!overflow_) {
    if (judge_->layer_work() < work_before_pooling(space_.problem.layer)) return Overflows{};
    overflow_.emplace(space_, pooled_tiles_.emplace(space_));
    if (!space_.rules.even) lookahead_.count_halos(halos_.emplace(space_, *pooled_tiles_));
  }
  return overflow_->excess(*outlook_, paths_, floor, *judge_);
}

CostVector LeafSearch::fixed() const {
  CostVector fixed;
  fixed.energy() = outlook_->fixed_energy;
  return fixed;
}

double LeafSearch::rank_of(const CostVector& floor, const Overflows& overflows) const {
  return judge_->rank(outlook_->pace.score(floor + overflows.excess[0] + overflows.excess[1]));
}

// Calls `visit` with the floor of each choice of paths that is not pruned, until it returns true.
template <class Action>
bool LeafSearch::any_paths(int operand, const CostVector& sum, Action visit) {
  if (operand == space_.operands()) return visit(sum);
  CostVector rest = sum;
  for (int o = operand + 1; o < space_.operands(); ++o) rest.add(outlook_->least[o]);
  for (int p = 0; p < std::ssize(outlook_->floors[operand]); ++p) {
    const CostVector& floor = outlook_->floors[operand][p];
    judge_->tick();
    if (floor.energy() == kInfinity || judge_->prunes(outlook_->pace.score(rest + floor))) continue;
    paths_[operand] = p;
    if (any_paths(operand + 1, sum + floor, visit)) return true;
  }
  return false;
}

bool LeafSearch::any_survives(Unrolling unrolling, const Outlook& outlook, Judge& judge) {
  outlook_ = &outlook;
  judge_ = &judge;
  return any_paths(0, fixed(), [&](const CostVector& floor) {
    const std::optional<Overflows> own = overflow_of(floor);
    return own && reuse_.admits(unrolling, outlook, paths_, floor + own->excess[0], judge);
  });
}

void LeafSearch::look_at(Unrolling unrolling, std::span<const double> lanes_left,
                         const Outlook& outlook, Judge& judge) {
  outlook_ = &outlook;
  judge_ = &judge;
  unrolling_.assign(unrolling.begin(), unrolling.end());
  std::uint32_t open = 0;
  looks_ahead_ = true;
  for (int s = 0; s < std::ssize(unrolling_); ++s) {
    if (unrolling_[s] != nullptr) continue;
    open |= 1U << s;
    unrolling_[s] = &space_.unrollings[s].front();
    looks_ahead_ = looks_ahead_ && std::ranges::all_of(unrolling_[s]->lanes,
                                                       [](double lanes) { return lanes == 1; });
  }
  lanes_left_ = open == 0 ? std::span<const double>{} : lanes_left;
  if (looks_ahead_) draft_.set_unrolling(unrolling_, {}, outlook, judge, open);
}

std::optional<double> LeafSearch::preview(double enough) {
  double rank = 0;
  bool wanted = true;
  const auto ends_with = [&](const CostVector& bound) {
    const Score score = outlook_->pace.score(bound);
    rank = std::max(rank, judge_->rank(score));
    wanted = !judge_->prunes(score);
    return !wanted || rank > enough;
  };
  const auto ends_ahead = [&](const Overflows& overflows) {
    if (!looks_ahead_) return false;
    draft_.lay_out(paths_, overflows);
    lookahead_.prepare(lanes_left_);
    const std::optional<CostVector> bound = lookahead_.bound();
    wanted = bound.has_value();
    return !wanted || ends_with(*bound);
  };
  judge_->tick();
  if (floor_.energy() == kInfinity) return std::nullopt;
  if (!ends_with(floor_) && !ends_ahead({})) {
    if (!assess()) return std::nullopt;
    const CostVector overflow = overflows_->excess[0] + overflows_->excess[1];
    if (overflow.values != CostVector{}.values && !ends_with(floor_ + overflow))
      ends_ahead(*overflows_);
  }
  return wanted ? std::optional{rank} : std::nullopt;
}

void LeafSearch::open(Unrolling unrolling, Outlook& outlook, Judge& judge) {
  outlook_ = &outlook;
  judge_ = &judge;
  unrolled_ = spread_over_arrays(space_, unrolling);
  forecaster_.settle(unrolled_, outlook);
  if (!space_.rules.even) draft_.set_unrolling(unrolling, unrolled_, outlook, judge);
}

void LeafSearch::solve(Unrolling unrolling, Outlook& outlook, Judge& judge) {
  open(unrolling, outlook, judge);
  if (!has_hops(space_.problem)) return solve_paths(unrolling, unrolled_);
  for (const std::vector<NestLoop>& order : fold_orders(space_.problem, unrolled_)) {
    judge.tick(kWorkOfHops);
    price_hops(space_, order, outlook);
    forecaster_.price(outlook);
    if (judge.prunes(outlook.bound)) continue;
    if (!space_.rules.even) draft_.set_unrolling(unrolling, order, outlook, judge);
    solve_paths(unrolling, order);
  }
}

void LeafSearch::solve_paths(Unrolling unrolling, std::span<const NestLoop> unrolled) {
  if (space_.rules.even && !levels_.set_unrolling(unrolling, unrolled, *outlook_, *judge_)) return;
  each_choice([&] {
    if (assess()) search();
  });
}

void LeafSearch::choose(std::span<const int> paths) {
  std::ranges::copy(paths, paths_.begin());
  floor_ = fixed();
  for (int o = 0; o < space_.operands(); ++o) floor_.add(outlook_->floors[o][paths_[o]]);
}

void LeafSearch::each_choice(const Visit& visit) {
  if (count_choices(space_.paths) > kMostChoicesSorted) {
    any_paths(0, fixed(), [&](const CostVector& floor) {
      floor_ = floor;
      visit();
      return false;
    });
    return;
  }
  choices_.clear();
  any_paths(0, fixed(), [&](const CostVector& floor) {
    Choice& choice = choices_.emplace_back(Choice{outlook_->pace.score(floor), {}});
    std::ranges::copy(paths_, choice.paths.begin());
    return false;
  });
  if (choices_.size() > 1) std::ranges::stable_sort(choices_, {}, &Choice::bound);
  for (const Choice& choice : choices_) {
    if (judge_->prunes(choice.bound)) continue;
    choose(std::span(choice.paths).first(paths_.size()));
    visit();
  }
}

std::optional<double> LeafSearch::assess() {
  overflows_ = overflow_of(floor_);
  return overflows_ ? std::optional{rank_of(floor_, *overflows_)} : std::nullopt;
}

void LeafSearch::place_marks() {
  if (space_.rules.even) return levels_.run(paths_, overflows_->excess[0]);
  // The lattice keeps only the cheapest and smallest of two partial nests, by prices of its own.
  const bool plain =
      !space_.pipelined && space_.rules.fullness.empty() && outlook_->repriced.empty();
  if (draft_.start(paths_, *overflows_) && !(plain && lattices_.run(paths_))) chains_.run();
}

// A leaf that takes long pays for fronts that were not worth finding at its start. So it asks again
// now and then, and starts over if its bound has risen.
bool LeafSearch::search(std::int64_t most_work) {
  const std::int64_t start = judge_->work();
  std::int64_t patience = kWorkOfLongLeaf;
  const auto watch = [&](const auto& self) -> void {
    const std::int64_t left = most_work - (judge_->work() - start);
    if (left <= patience) return judge_->remind(left, [this] { judge_->give_up(); });
    judge_->remind(patience, [&] {
      const double before = rank_of(floor_, *overflows_);
      patience *= 2;
      if (assess().value_or(kInfinity) > before) throw BetterBound{};
      self(self);
    });
  };
  while (overflows_) {
    try {
      // A lattice has tables of its own, and gives way after a fixed amount of work.
      if (!space_.by_transfer) watch(watch);
      place_marks();
      break;
    } catch (const BetterBound&) {
      continue;
    }
  }
  judge_->remind(0, {});
  return !judge_->resume();
}

}  // namespace tilewright::mapper
