#include "memory/allocator/part_solver.h"

#include <array>

#include "memory/allocator/packing.h"

namespace tilewright::packing {
namespace {

enum class Method : std::uint8_t { hints, first_fit, valleys };

constexpr std::array<std::pair<Method, Ranking>, 8> kHeuristics{{
    {Method::hints, Ranking::largest},
    {Method::first_fit, Ranking::largest},
    {Method::valleys, Ranking::most_area},
    {Method::first_fit, Ranking::most_area},
    {Method::first_fit, Ranking::latest},
    {Method::first_fit, Ranking::earliest},
    {Method::first_fit, Ranking::longest},
    {Method::valleys, Ranking::largest},
}};

constexpr std::size_t kMainHeuristics = 2;

// Beyond these, one descent of a search takes too long to be of use, and too much memory.
constexpr int kWidestWindow = 512;
constexpr int kMaxSearchItems = 10'000;
constexpr std::int64_t kMaxSearchCost = 100'000'000;

}  // namespace

PartSolver::PartSolver(Packing packing, Budget& budget)
    : packing_(std::move(packing)),
      first_fit_cost_(FirstFit::cost(packing_)),
      effort_(std::max<std::int64_t>(100'000, 4 * first_fit_cost_)) {
  Budget unlimited(std::nullopt, kUnlimited, nullptr);
  offer(fill_valleys(packing_, ranked(packing_, Ranking::longest), unlimited).value());
  budget.spend(unlimited.spent());
}

void PartSolver::offer(Offsets offsets) {
  const Count height = height_of(packing_, offsets);
  if (height >= height_) return;
  height_ = height;
  offsets_ = std::move(offsets);
}

void PartSolver::rest() {
  first_fit_.reset();
  stack_search_.reset();
  pair_search_.reset();
}

FirstFit& PartSolver::first_fit() {
  if (!first_fit_) first_fit_ = std::make_unique<FirstFit>(packing_);
  return *first_fit_;
}

bool PartSolver::has_heuristics_left() const { return heuristics_tried_ < kHeuristics.size(); }

bool PartSolver::can_improve() const {
  return has_heuristics_left() || searchable() || repairable();
}

bool PartSolver::searchable() const {
  return packing_.count() <= kMaxSearchItems && first_fit_cost_ <= kMaxSearchCost;
}

bool PartSolver::sparse() const { return first_fit_cost_ < std::int64_t{8000} * packing_.count(); }

bool PartSolver::repairable() const {
  return sparse() && window_ <= kWidestWindow && 8 * window_ < packing_.count();
}

void PartSolver::try_heuristic(Budget& budget) {
  const auto [method, ranking] = kHeuristics[heuristics_tried_++];
  // Windows do more for a large part than further passes over all of it.
  if (heuristics_tried_ > kMainHeuristics && !budget.affords(16 * first_fit_cost_) && sparse())
    return;
  if (method == Method::valleys) {
    if (auto offsets = fill_valleys(packing_, ranked(packing_, ranking), budget))
      offer(std::move(*offsets));
    return;
  }
  const auto hinted = [&](int item) { return packing_.items[item].hint != kNone; };
  const auto has_hint = [](const Item& item) { return item.hint != kNone; };
  if (method == Method::hints && std::ranges::none_of(packing_.items, has_hint)) return;
  if (!budget.affords(first_fit_cost_)) return;
  std::vector<int> order = ranked(packing_, ranking);
  if (method == Method::hints) std::stable_partition(order.begin(), order.end(), hinted);
  if (auto offsets = first_fit().place(order, budget, method == Method::hints)) {
    offer(std::move(*offsets));
  }
}

// The search by pairs gets a small share where the other applies: it is the better of the two at
// proofs that turn on a few items.
Outcome PartSolver::search(Count ceiling, Budget& budget) {
  Offsets offsets = offsets_;
  Outcome outcome = Outcome::unknown;
  const bool stacks = StackSearch::applies_to(packing_);
  if (stacks) {
    if (!stack_search_) {
      stack_search_ = std::make_unique<StackSearch>(packing_);
      budget.spend(4 * first_fit_cost_);
    }
    outcome = stack_search_->solve(ceiling, effort_, budget, offsets);
  }
  if (outcome == Outcome::unknown) {
    if (!pair_search_) {
      pair_search_ = std::make_unique<PairSearch>(packing_);
      budget.spend(4 * first_fit_cost_);
    }
    outcome = pair_search_->solve(ceiling, stacks ? effort_ / 8 : effort_, budget, offsets);
  }
  if (outcome == Outcome::found) offer(std::move(offsets));
  return outcome;
}

Count PartSolver::search_round(Count goal, bool settle, Budget& budget) {
  const Count granule = height_granule(packing_);
  const auto above = [&](Count ceiling) { return (ceiling / granule + 1) * granule; };
  Count bound = 0;
  const Outcome at_goal = search(goal, budget);
  if (at_goal == Outcome::none) bound = above(goal);
  if (!settle) return bound;
  // Bisects between the highest ceiling not met and the height, and tries just below the height.
  int misses = 0;
  for (Count low = above(goal); low < height_ && misses < 3 && !budget.exhausted();) {
    const Count ceiling = misses == 2 ? height_ - 1 : low + (height_ - 1 - low) / 2;
    const Outcome outcome = search(ceiling, budget);
    if (outcome == Outcome::found) continue;
    low = above(ceiling);
    if (outcome == Outcome::none) bound = low;
    if (outcome == Outcome::unknown) ++misses;
  }
  return bound;
}

// Lowers the ceiling by halves, and by less where that fails. Then the next round takes wider
// windows.
void PartSolver::repair_round(Count goal, bool settle, Budget& budget) {
  Count step = settle ? ceil_div(height_ - goal, 2) : height_ - goal;
  for (int misses = 0; misses < 3 && height_ > goal && !budget.exhausted();) {
    const Count ceiling = std::max(goal, height_ - step);
    if (!repair_windows(packing_, first_fit().neighbours(), ceiling, window_, offsets_, budget)) {
      ++misses;
      step = ceil_div(step, 3);
    }
    height_ = height_of(packing_, offsets_);
  }
  window_ *= 2;
}

Count PartSolver::improve(Count goal, bool settle, Budget& budget) {
  if (has_heuristics_left()) {
    try_heuristic(budget);
    return 0;
  }
  if (repairable()) {
    repair_round(goal, settle, budget);
    return 0;
  }
  const Count bound = search_round(goal, settle, budget);
  goal = std::max(goal, bound);
  if (height_ > goal) {
    Offsets offsets = offsets_;
    first_fit().climb(offsets, goal, settle ? effort_ : effort_ / 8, budget);
    offer(std::move(offsets));
  }
  effort_ += effort_ / 2;
  return bound;
}

}  // namespace tilewright::packing
