#include "memory/graph/order_search.h"

#include <algorithm>
#include <random>
#include <tuple>
#include <utility>

namespace tilewright::ordering {
namespace {

constexpr std::size_t kMaxDeadEnds = 2'000'000;
constexpr int kLongestRelief = 16;

}  // namespace

Liveness::Liveness(const OrderGraph& graph) : graph_(graph), uses_(graph.values.size()) {
  for (const OrderGraph::Step& step : graph.steps) {
    for (const int value : step.uses) ++uses_[value];
  }
  left_ = uses_;
  for (int value = 0; value < std::ssize(uses_); ++value) {
    if (is_live(value)) live_ += graph.values[value].bytes;
  }
}

bool Liveness::is_live(int value) const {
  const OrderGraph::Value& facts = graph_.values[value];
  return (facts.from_start || left_[value] < uses_[value]) && (facts.to_end || left_[value] > 0);
}

Liveness::Effect Liveness::effect_of(int index) const {
  const OrderGraph::Step& step = graph_.steps[index];
  const auto dies = [&](int value) { return left_[value] == 1 && !graph_.values[value].to_end; };
  Count born = 0;
  Count freed = 0;
  Count reused = 0;
  for (const int value : step.uses) {
    if (!is_live(value)) born += graph_.values[value].bytes;
    if (dies(value)) freed += graph_.values[value].bytes;
  }
  for (const OrderGraph::Reuse& reuse : step.reuse) {
    if (dies(reuse.input)) reused += reuse.bytes;
  }
  return {live_ + born + step.scratch - std::min(reused, step.reuse_limit), born - freed};
}

Liveness::Effect Liveness::take(int step) {
  const Effect effect = effect_of(step);
  for (const int value : graph_.steps[step].uses) --left_[value];
  live_ += effect.change;
  return effect;
}

void Liveness::take_back(int step) {
  for (const int value : graph_.steps[step].uses) ++left_[value];
  live_ -= effect_of(step).change;
}

OrderSearch::OrderSearch(const OrderGraph& graph)
    : graph_(graph), liveness_(graph), successors_(graph.steps.size()) {
  std::mt19937_64 random;
  for (int step = 0; step < std::ssize(graph.steps); ++step) {
    const std::vector<int>& after = graph.steps[step].after;
    for (const int earlier : after) successors_[earlier].push_back(step);
    blockers_.push_back(static_cast<int>(after.size()));
    if (after.empty()) ready_.push_back(step);
    keys_.push_back({random(), random()});
  }
}

void OrderSearch::take(int step) {
  work_ += 60 + std::ssize(ready_) + 8 * std::ssize(graph_.steps[step].uses);
  liveness_.take(step);
  order_.push_back(step);
  key_ = {key_.first ^ keys_[step].first, key_.second ^ keys_[step].second};
  ready_.erase(std::ranges::find(ready_, step));
  for (const int next : successors_[step]) {
    if (--blockers_[next] == 0) ready_.push_back(next);
  }
}

void OrderSearch::take_back_to(std::size_t count) {
  for (; order_.size() > count; order_.pop_back()) {
    const int step = order_.back();
    for (const int next : successors_[step]) ++blockers_[next];
    std::erase_if(ready_, [&](int next) { return blockers_[next] > 0; });
    ready_.push_back(step);
    key_ = {key_.first ^ keys_[step].first, key_.second ^ keys_[step].second};
    liveness_.take_back(step);
  }
}

// Takes the chain that starts at `step`, if it gets below the present live bytes within the
// ceiling. A step adds no more to a larger set than to a smaller one, so moving such a chain to the
// front of any order makes no step heavier.
bool OrderSearch::take_relief(int step) {
  std::vector<int> chain;
  const Count before = liveness_.live();
  bool relieves = false;
  while (liveness_.effect_of(step).during <= ceiling_) {
    work_ += 40 + 8 * std::ssize(graph_.steps[step].uses);
    liveness_.take(step);
    chain.push_back(step);
    relieves = liveness_.live() <= before;
    if (relieves || chain.size() == kLongestRelief || successors_[step].size() != 1) break;
    step = successors_[step].front();
    if (blockers_[step] != 1) break;
  }
  std::for_each(chain.rbegin(), chain.rend(), [&](int link) { liveness_.take_back(link); });
  if (relieves) std::ranges::for_each(chain, [&](int link) { take(link); });
  return relieves;
}

// The runs take turns at going on from the last step, adding least, and doing the heaviest first.
OrderSearch::Branch OrderSearch::branch() {
  work_ += 200 + 30 * std::ssize(ready_);
  Branch result{order_.size(), {}};
  if (dead_ends_.contains(key_)) return result;
  std::vector<std::tuple<bool, Count, int>> options;
  for (const int step : ready_) {
    const auto [during, change] = liveness_.effect_of(step);
    if (during > ceiling_) continue;
    const std::vector<int>& after = graph_.steps[step].after;
    const bool follows = !order_.empty() && std::ranges::count(after, order_.back()) > 0;
    options.emplace_back(follows && runs_ % 3 != 1, runs_ % 3 == 2 ? during : -change, -step);
  }
  std::ranges::sort(options);
  for (const auto& option : options) result.untried.push_back(-std::get<2>(option));
  return result;
}

// False if it gave up. Otherwise order_ is complete, or empty if there is none.
bool OrderSearch::descend(std::int64_t effort, Budget& budget) {
  const std::int64_t until = budget.spent() + effort;
  std::vector<Branch> path;
  while (order_.size() < graph_.steps.size()) {
    budget.spend(std::exchange(work_, 0));
    if (budget.spent() >= until || budget.exhausted()) return false;
    const std::vector<int> ready = ready_;
    work_ += 10 * std::ssize(ready);
    if (std::ranges::any_of(ready, [&](int step) { return take_relief(step); })) continue;
    for (path.push_back(branch()); path.back().untried.empty();) {
      take_back_to(path.back().taken);
      if (dead_ends_.size() < kMaxDeadEnds) dead_ends_.insert(key_);
      path.pop_back();
      if (path.empty()) {
        take_back_to(0);
        return true;
      }
    }
    take_back_to(path.back().taken);
    take(path.back().untried.back());
    path.back().untried.pop_back();
  }
  return true;
}

std::optional<std::vector<int>> OrderSearch::find(Count ceiling, Budget& budget) {
  ceiling_ = ceiling;
  for (std::int64_t effort = 5'000 * std::ssize(graph_.steps); !budget.exhausted();
       effort += effort / 2, ++runs_) {
    take_back_to(0);
    if (!descend(effort, budget)) continue;
    if (order_.empty()) break;
    return order_;
  }
  return std::nullopt;
}

}  // namespace tilewright::ordering
