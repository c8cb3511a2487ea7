#include "memory/allocator/pair_search.h"

#include <map>
#include <numeric>
#include <utility>

#include "memory/allocator/neighbours.h"

namespace tilewright::packing {
namespace {

constexpr std::size_t kMaxRises = 1 << 21;
constexpr std::size_t kMaxNogoods = 1 << 17;
constexpr int kRestartEvery = 200;

Count floor_to(Count value, Count step) { return value - ((value % step) + step) % step; }

}  // namespace

PairSearch::PairSearch(const Packing& packing)
    : packing_(packing), edges_(packing.count()), last_rise_(packing.count(), -1) {
  const Neighbours neighbours(packing);
  for (int item = 0; item < packing.count(); ++item) {
    least_.push_back(std::max<Count>(packing.items[item].fixed, 0));
    std::map<int, std::vector<Range>> forbidden;
    if (packing.items[item].is_fixed()) continue;
    neighbours.for_each_conflict(item, [&](int other, Range range) {
      if (other < item || packing.items[other].is_fixed()) forbidden[other].push_back(range);
    });
    for (auto& [other, ranges] : forbidden) add_pair(item, other, ranges);
  }
  watchers_.resize(choices_.size());
}

void PairSearch::add_pair(int item, int other, std::vector<Range>& forbidden) {
  join(forbidden);
  const int pair = static_cast<int>(pairs_.size());
  const int begin = static_cast<int>(choices_.size());
  const Count step = std::gcd(packing_.items[item].alignment, packing_.items[other].alignment);
  Count low = -kUnlimited;
  for (const Range range : forbidden) {
    const Count high = floor_to(range.low - 1, step);
    if (low <= high) choices_.push_back({pair, {low, high}});
    low = floor_to(range.high, step) + step;
  }
  choices_.push_back({pair, {low, kUnlimited}});
  pairs_.push_back({item, other, begin, static_cast<int>(choices_.size())});
}

// -1 if the pair collides.
int PairSearch::choice_at(const Pair& pair, const Offsets& offsets) const {
  const Count difference = offsets[pair.item] - offsets[pair.other];
  int choice = pair.choices_begin;
  while (choices_[choice].range.high < difference) ++choice;
  return choices_[choice].range.low <= difference ? choice : -1;
}

// Of the pairs that collide, the one most to blame of late, or else the largest.
int PairSearch::next_pair() {
  work_ += 4 * std::ssize(pairs_);
  int best = -1;
  std::pair<double, Count> best_score{-1, 0};
  for (int index = 0; index < std::ssize(pairs_); ++index) {
    const Pair& pair = pairs_[index];
    if (pair.chosen >= 0 || pair.activity < best_score.first) continue;
    const std::pair score(pair.activity,
                          packing_.items[pair.item].size + packing_.items[pair.other].size);
    if (score <= best_score || choice_at(pair, least_) >= 0) continue;
    best = index;
    best_score = score;
  }
  return best;
}

void PairSearch::open(int index) {
  const Pair& pair = pairs_[index];
  Level& level = levels_.emplace_back(Level{index, {}, {}, rises_.size()});
  level.untried.resize(pair.choices_end - pair.choices_begin);
  std::iota(level.untried.begin(), level.untried.end(), pair.choices_begin);
  const Count difference = least_[pair.item] - least_[pair.other];
  std::ranges::stable_sort(level.untried, std::greater{}, [&](int choice) -> Count {
    if (choice == pair.favourite) return 0;
    const Range range = choices_[choice].range;
    return range.low > difference ? range.low - difference : difference - range.high;
  });
}

// Follows one edge. `source` is where the new edge starts: a path that comes back to raise it is a
// cycle, which has no solution if its gaps add up to more than nothing.
bool PairSearch::raise(int from, const Edge& edge, int source, std::size_t first_rise) {
  work_ += 4;
  const Count needed = least_[from] + edge.gap;
  if (needed <= least_[edge.to]) return true;
  const Item& item = packing_.items[edge.to];
  rises_.push_back({edge.to, least_[edge.to], last_rise_[edge.to], last_rise_[from], edge});
  last_rise_[edge.to] = static_cast<int>(rises_.size()) - 1;
  least_[edge.to] = align_up(needed, item.alignment);
  conflict_.clear();
  if (edge.to == source) {
    Count length = 0;
    for (int at = last_rise_[source]; at >= static_cast<int>(first_rise); at = rises_[at].cause) {
      conflict_.push_back(rises_[at].edge.choice);
      length += rises_[at].edge.gap;
    }
    work_ += std::ssize(conflict_);
    if (length > 0) return false;
  }
  if (!item.is_fixed() && least_[edge.to] + item.size <= ceiling_) return true;
  conflict_.clear();
  for (int at = last_rise_[edge.to]; at >= 0; at = rises_[at].cause) {
    conflict_.push_back(rises_[at].edge.choice);
  }
  return false;
}

bool PairSearch::add_edge(int from, const Edge& edge) {
  const std::size_t first_rise = rises_.size();
  if (!raise(from, edge, from, first_rise)) return false;
  for (std::size_t next = first_rise; next < rises_.size(); ++next) {
    const int item = rises_[next].item;
    if (last_rise_[item] != static_cast<int>(next)) continue;
    // Alignments that never agree around a cycle would creep up to the ceiling.
    overrun_ = rises_.size() > kMaxRises;
    if (overrun_) return false;
    for (const Edge& onward : edges_[item]) {
      if (!raise(item, onward, from, first_rise)) return false;
    }
  }
  return true;
}

// Each nogood waits for one of its choices that is not made. Undoing choices keeps that true.
bool PairSearch::forbidden_by_nogood(int choice) {
  std::vector<int>& waiting = watchers_[choice];
  while (!waiting.empty()) {
    const std::vector<int>& nogood = nogoods_[waiting.back()];
    work_ += 10 + 2 * std::ssize(nogood);
    const auto unmade = std::ranges::find_if(
        nogood, [&](int other) { return pairs_[choices_[other].pair].chosen != other; });
    if (unmade == nogood.end()) {
      conflict_ = nogood;
      return true;
    }
    watchers_[*unmade].push_back(waiting.back());
    waiting.pop_back();
  }
  return false;
}

bool PairSearch::choose(int choice) {
  work_ += 200;
  Pair& pair = pairs_[choices_[choice].pair];
  const Range range = choices_[choice].range;
  pair.chosen = choice;
  const bool has_low = range.low != -kUnlimited;
  const bool has_high = range.high != kUnlimited;
  // Only the edge that is broken now can raise anything at first.
  const bool too_low = least_[pair.item] - least_[pair.other] < range.low;
  if (has_low) edges_[pair.other].push_back({pair.item, range.low, choice});
  if (has_high) edges_[pair.item].push_back({pair.other, -range.high, choice});
  if (forbidden_by_nogood(choice)) return false;
  const int from = too_low ? pair.other : pair.item;
  if (!add_edge(from, edges_[from].back())) return false;
  pair.favourite = choice;
  return true;
}

void PairSearch::retract(const Level& level) {
  for (; rises_.size() > level.rises; rises_.pop_back()) {
    least_[rises_.back().item] = rises_.back().before;
    last_rise_[rises_.back().item] = rises_.back().previous;
  }
  Pair& pair = pairs_[level.pair];
  if (pair.chosen < 0) return;
  if (choices_[pair.chosen].range.low != -kUnlimited) edges_[pair.other].pop_back();
  if (choices_[pair.chosen].range.high != kUnlimited) edges_[pair.item].pop_back();
  pair.chosen = -1;
}

void PairSearch::learn() {
  std::ranges::sort(conflict_);
  conflict_.erase(std::unique(conflict_.begin(), conflict_.end()), conflict_.end());
  work_ += 200 + 20 * std::ssize(conflict_);
  for (const int choice : conflict_) pairs_[choices_[choice].pair].activity += bump_;
  bump_ *= 1.02;
  if (bump_ > 1e100) {
    for (Pair& pair : pairs_) pair.activity /= bump_;
    bump_ = 1;
  }
}

// Goes back from conflict_ to a level with a choice left. False if there is none.
bool PairSearch::backtrack() {
  for (bool derived = false; !levels_.empty(); levels_.pop_back()) {
    Level& level = levels_.back();
    const int choice = pairs_[level.pair].chosen;
    retract(level);
    if (std::ranges::find(conflict_, choice) == conflict_.end()) continue;
    learn();
    constexpr std::size_t kLongestNogood = 64;
    if (derived && nogoods_.size() < kMaxNogoods && conflict_.size() <= kLongestNogood) {
      watchers_[choice].push_back(static_cast<int>(nogoods_.size()));
      nogoods_.push_back(conflict_);
    }
    std::erase(conflict_, choice);
    level.blame.insert(level.blame.end(), conflict_.begin(), conflict_.end());
    if (!level.untried.empty()) return true;
    conflict_ = std::move(level.blame);
    derived = true;
  }
  return false;
}

void PairSearch::restart() {
  for (; !levels_.empty(); levels_.pop_back()) retract(levels_.back());
}

Outcome PairSearch::solve(Count ceiling, std::int64_t effort, Budget& budget, Offsets& offsets) {
  restart();
  // What fails under one ceiling fails under every lower one.
  if (ceiling > ceiling_ || nogoods_.size() == kMaxNogoods) {
    nogoods_.clear();
    for (std::vector<int>& waiting : watchers_) waiting.clear();
  }
  ceiling_ = ceiling;
  overrun_ = false;
  if (height_of(packing_, least_) > ceiling) return Outcome::none;
  for (Pair& pair : pairs_) pair.favourite = choice_at(pair, offsets);
  const std::int64_t until = budget.spent() + effort;
  std::int64_t patience = kRestartEvery;
  std::int64_t failures = 0;
  for (bool descend = true; budget.spent() < until && !budget.exhausted();) {
    if (descend) {
      const int pair = next_pair();
      if (pair < 0) {
        offsets = least_;
        return Outcome::found;
      }
      open(pair);
    }
    const int choice = levels_.back().untried.back();
    levels_.back().untried.pop_back();
    descend = choose(choice);
    budget.spend(std::exchange(work_, 0));
    if (descend) continue;
    if (overrun_) break;
    if (!backtrack()) return Outcome::none;
    if (++failures < patience) continue;
    restart();
    descend = true;
    failures = 0;
    patience += patience / 8;
  }
  return Outcome::unknown;
}

}  // namespace tilewright::packing
