#include "memory/allocator/stack_search.h"

#include <array>
#include <bit>
#include <map>
#include <tuple>
#include <utility>

#include "memory/allocator/neighbours.h"

namespace tilewright::packing {
namespace {

constexpr std::int64_t kFailuresInShortRun = 50;

// 1, 1, 2, 1, 1, 2, 4, ...: within a logarithmic factor of the best fixed length of a run.
std::int64_t luby(unsigned index) {
  while (!std::has_single_bit(index + 1)) index -= std::bit_floor(index) - 1;
  return (index + 1) / 2;
}

}  // namespace

bool StackSearch::applies_to(const Packing& packing) {
  return packing.links.empty() &&
         std::ranges::all_of(packing.pieces, [](const Piece& piece) { return piece.low == 0; });
}

StackSearch::StackSearch(const Packing& packing)
    : packing_(packing),
      neighbours_(packing.count()),
      states_(packing.count()),
      sections_(packing.sections),
      rank_(packing.count()),
      options_(packing.sections + 1),
      solved_at_(packing.count(), kNone) {
  const Neighbours index(packing);
  for (int item = 0; item < packing.count(); ++item) {
    std::map<int, Range> ranges;
    index.for_each_conflict(item, [&](int other, Range range) {
      Range& all = ranges[other];
      all = {std::min(all.low, range.low), std::max(all.high, range.high)};
    });
    for (const auto& [other, range] : ranges) {
      neighbours_[item].push_back({other, 1 - range.low, range.high + 1});
    }
    const Item& shape = packing.items[item];
    states_[item].rest = states_[item].least = std::max<Count>(shape.fixed, 0);
    for (int section = shape.first; section < shape.last; ++section) ++sections_[section].crossing;
    first_item_.resize(shape.first + 1, item);
  }
  first_item_.resize(packing.sections + 1, packing.count());
  for (const Piece& piece : packing.pieces) {
    for (int section = piece.first; section <= piece.last; ++section) {
      sections_[section].tenants.push_back({piece.item, piece.high});
      ++sections_[section].waiting;
      sections_[section].load += piece.high;
    }
  }
}

void StackSearch::touch(int item) {
  const Item& shape = packing_.items[item];
  work_ += shape.length();
  for (int section = shape.first; section <= shape.last; ++section) sections_[section].stale = true;
}

bool StackSearch::lift(int item, Count least) {
  State& state = states_[item];
  if (least <= state.least) return true;
  const Item& shape = packing_.items[item];
  changes_.emplace_back(item, state);
  state.least = align_up(least, shape.alignment);
  touch(item);
  return !shape.is_fixed() && state.least + shape.size <= ceiling_;
}

// Whether the two can change places when one lies directly on the other.
bool StackSearch::exchangeable(int a, int b) const {
  const Item& one = packing_.items[a];
  const Item& two = packing_.items[b];
  const auto plain = [&](const Item& item) {
    return !item.is_fixed() && item.pieces_end == item.pieces_begin + 1 &&
           packing_.pieces[item.pieces_begin].high == item.size && item.size % item.alignment == 0;
  };
  return one.first == two.first && one.last == two.last && one.alignment == two.alignment &&
         plain(one) && plain(two);
}

bool StackSearch::place(int item) {
  const Item& shape = packing_.items[item];
  const Count offset = states_[item].least;
  placements_.push_back(item);
  states_[item].placed = true;
  touch(item);
  for (int section = shape.first; section < shape.last; ++section) --sections_[section].crossing;
  for (const Piece& piece : packing_.pieces_of(item)) {
    for (int index = piece.first; index <= piece.last; ++index) {
      Section& section = sections_[index];
      const auto at = std::ranges::find(section.tenants, item, &Tenant::item);
      std::rotate(at, at + 1, section.tenants.begin() + section.waiting--);
      work_ += 10;
    }
  }
  work_ += 2 * std::ssize(neighbours_[item]);
  for (const Neighbour& neighbour : neighbours_[item]) {
    State& state = states_[neighbour.item];
    const Count top = offset + neighbour.clearance;
    if (state.placed || top <= state.rest) continue;
    changes_.emplace_back(neighbour.item, state);
    state.rest = align_up(top, packing_.items[neighbour.item].alignment);
    // Of two orders that fill the same space, only the one by rank is tried.
    const bool reversed = precedes(neighbour.item, item) && exchangeable(item, neighbour.item);
    if (!lift(neighbour.item, reversed ? top + 1 : top)) return false;
  }
  return true;
}

// Equal items are stacked in order of rank, so those after this one are deferred with it.
bool StackSearch::defer(int item) {
  const Count above = states_[item].least + 1;
  for (const Neighbour& neighbour : neighbours_[item]) {
    if (states_[neighbour.item].placed || neighbour.clearance != neighbour.depth) continue;
    if (!precedes(item, neighbour.item) || !exchangeable(item, neighbour.item)) continue;
    if (!lift(neighbour.item, above)) return false;
  }
  return lift(item, above);
}

void StackSearch::undo(Mark mark) {
  for (; changes_.size() > mark.changes; changes_.pop_back()) {
    const auto& [item, before] = changes_.back();
    if (states_[item].least != before.least) touch(item);
    states_[item] = before;
  }
  for (; placements_.size() > mark.placements; placements_.pop_back()) {
    const int item = placements_.back();
    const Item& shape = packing_.items[item];
    states_[item].placed = false;
    touch(item);
    for (int section = shape.first; section < shape.last; ++section) ++sections_[section].crossing;
    for (const Piece& piece : packing_.pieces_of(item)) {
      for (int section = piece.first; section <= piece.last; ++section) {
        ++sections_[section].waiting;
      }
    }
  }
}

// A deferred item will rest on a waiting neighbour. If instead there is room for it below them all,
// a placement with it lowered is at least as good, and is met elsewhere.
bool StackSearch::lift_deferred(int item, Count lowest_top) {
  const Count rest = states_[item].rest;
  Count support = kUnlimited;
  bool blocked = false;
  work_ += 2 * std::ssize(neighbours_[item]);
  for (const Neighbour& neighbour : neighbours_[item]) {
    const State& state = states_[neighbour.item];
    if (state.placed) continue;
    support = std::min(support, state.least + neighbour.depth);
    blocked = blocked || state.least < rest + neighbour.clearance;
  }
  return blocked && lift(item, std::max(support, lowest_top));
}

bool StackSearch::refresh(Section& section) {
  const std::span tenants(section.tenants.data(), section.waiting);
  const auto least = [&](const Tenant& tenant) { return states_[tenant.item].least; };
  for (std::size_t next = 1; next < tenants.size(); ++next) {
    const Tenant tenant = tenants[next];
    std::size_t at = next;
    for (; at > 0 && least(tenants[at - 1]) > least(tenant); --at) tenants[at] = tenants[at - 1];
    tenants[at] = tenant;
    work_ += 4 + static_cast<std::int64_t>(next - at);
  }
  Count room = ceiling_;
  for (std::size_t at = tenants.size(); at-- > 0;) {
    room -= tenants[at].bytes;
    if (room < least(tenants[at])) return false;
  }
  section.floor = tenants.empty() ? kUnlimited : least(tenants.front());
  section.stale = false;
  return true;
}

// Later failures weigh more.
void StackSearch::blame(Section& section) {
  section.weight += bump_;
  bump_ *= 1.002;
  if (bump_ < 1e50) return;
  for (Section& each : sections_) each.weight = std::max(1e-50, each.weight / bump_);
  bump_ = 1;
}

bool StackSearch::propagate(Scope scope) {
  const int begin = first_item_[scope.first];
  const int end = first_item_[scope.last + 1];
  work_ += 4 * (end - begin) + scope.last - scope.first;
  // Every stack of deferred items stands on one that is not deferred.
  Count lowest_top = kUnlimited;
  for (int item = begin; item < end; ++item) {
    const State& state = states_[item];
    if (!state.placed && state.least == state.rest) {
      lowest_top = std::min(lowest_top, state.least + 1);
    }
  }
  for (int item = begin; item < end; ++item) {
    const State& state = states_[item];
    if (state.placed || state.least == state.rest) continue;
    if (lowest_top == kUnlimited || !lift_deferred(item, lowest_top)) return false;
  }
  for (int index = scope.first; index <= scope.last; ++index) {
    Section& section = sections_[index];
    if (!section.stale || refresh(section)) continue;
    blame(section);
    return false;
  }
  return true;
}

// Of the sections with the lowest floor, the one with the fewest items that could lie there, for
// its weight. There is such an item, since the lowest of all is not deferred.
int StackSearch::tightest_section(Scope scope, Count floor) {
  std::fill(options_.begin() + scope.first, options_.begin() + scope.last + 1, 0);
  candidates_.clear();
  for (int item = first_item_[scope.first]; item < first_item_[scope.last + 1]; ++item) {
    if (states_[item].placed || states_[item].least != floor) continue;
    candidates_.push_back(item);
    ++options_[packing_.items[item].first];
    --options_[packing_.items[item].last + 1];
  }
  int tightest = -1;
  double fewest = 0;
  for (int index = scope.first, options = 0; index <= scope.last; ++index) {
    options += options_[index];
    if (options == 0) continue;
    const double score = options / sections_[index].weight;
    if (tightest >= 0 && score >= fewest) continue;
    tightest = index;
    fewest = score;
  }
  return tightest;
}

int StackSearch::select(Scope scope) {
  work_ += 4 * (scope.last - scope.first + first_item_[scope.last + 1] - first_item_[scope.first]);
  Count floor = kUnlimited;
  for (int section = scope.first; section <= scope.last; ++section) {
    floor = std::min(floor, sections_[section].floor);
  }
  const int tightest = tightest_section(scope, floor);
  std::erase_if(candidates_, [&](int item) {
    return packing_.items[item].first > tightest || packing_.items[item].last < tightest;
  });
  const auto is_wall = [&](int section) {
    return section < scope.first || section > scope.last || sections_[section].floor > floor;
  };
  return std::ranges::min(candidates_, {}, [&](int item) {
    const Item& shape = packing_.items[item];
    const int walls = hug_walls_ ? is_wall(shape.first - 1) + is_wall(shape.last + 1) : 0;
    return std::tuple(solved_at_[item] != floor, -walls, rank_[item]);
  });
}

std::vector<StackSearch::Scope> StackSearch::parts_of(Scope scope) {
  work_ += 50 + scope.last - scope.first;
  std::vector<Scope> parts;
  for (int section = scope.first, first = section; section <= scope.last; ++section) {
    if (sections_[section].crossing > 0) continue;
    if (sections_[section].waiting > 0) parts.push_back({first, section});
    first = section + 1;
  }
  return parts;
}

// The part that failed most goes first, since its failure makes the others needless.
Outcome StackSearch::search_apart(Scope scope) {
  std::vector<Scope> parts = parts_of(scope);
  if (parts.size() == 1) return search(parts.front());
  std::vector<std::pair<double, int>> order;
  for (const Scope part : parts) {
    double weight = 0;
    for (int section = part.first; section <= part.last; ++section) {
      weight = std::max(weight, sections_[section].weight);
    }
    order.emplace_back(-weight, order.size());
  }
  std::ranges::sort(order);
  for (const auto& [weight, index] : order) {
    const std::size_t before = placements_.size();
    const Outcome outcome = search(parts[index]);
    if (outcome != Outcome::found) return outcome;
    for (std::size_t at = before; at < placements_.size(); ++at) {
      solved_at_[placements_[at]] = states_[placements_[at]].least;
    }
  }
  return Outcome::found;
}

// Unless it finds a placement, the caller undoes its changes.
Outcome StackSearch::search(Scope scope) {
  while (true) {
    budget_->spend(std::exchange(work_, 0));
    if (failures_left_ < 0 || budget_->spent() >= until_ || budget_->exhausted()) {
      return Outcome::unknown;
    }
    const int item = select(scope);
    const Mark mark{changes_.size(), placements_.size()};
    if (place(item) && propagate(scope)) {
      const Outcome outcome = search_apart(scope);
      if (outcome != Outcome::none) return outcome;
    }
    --failures_left_;
    undo(mark);
    if (!defer(item) || !propagate(scope)) return Outcome::none;
  }
}

// No one ranking suits all problems, so each run draws one, with some noise.
void StackSearch::rerank() {
  enum Kind : std::uint8_t { longest, most_area, largest, most_failures, fullest, kinds };
  const int kind = pick(random_, kinds);
  hug_walls_ = pick(random_, 2) == 0;
  for (int item = 0; item < packing_.count(); ++item) {
    const Item& shape = packing_.items[item];
    const auto size = static_cast<double>(shape.size);
    const double noise = 1 + 0.3 * pick(random_, 1000) / 1000;
    double weight = 0;
    Count load = 0;
    for (int section = shape.first; section <= shape.last; ++section) {
      weight += sections_[section].weight;
      load = std::max(load, sections_[section].load);
    }
    work_ += 20 + 2 * shape.length();
    const double fullness = static_cast<double>(load) / static_cast<double>(ceiling_);
    const std::array<double, kinds> merits{shape.length() * noise, size * shape.length() * noise,
                                           size * noise, weight * noise,
                                           1e5 * fullness + shape.length() * noise};
    rank_[item] = -merits[kind];
  }
}

Outcome StackSearch::solve(Count ceiling, std::int64_t effort, Budget& budget, Offsets& offsets) {
  ceiling_ = ceiling;
  budget_ = &budget;
  until_ = budget.spent() + effort;
  for (int item = 0; item < packing_.count(); ++item) {
    if (states_[item].least + packing_.items[item].size > ceiling) return Outcome::none;
  }
  for (Section& section : sections_) section.stale = true;
  const Scope all{0, packing_.sections - 1};
  Outcome outcome = Outcome::unknown;
  while (outcome == Outcome::unknown && budget.spent() < until_ && !budget.exhausted()) {
    rerank();
    failures_left_ = kFailuresInShortRun * luby(++runs_);
    outcome = propagate(all) ? search_apart(all) : Outcome::none;
    if (outcome == Outcome::found) std::ranges::transform(states_, offsets.begin(), &State::least);
    undo({0, 0});
  }
  return outcome;
}

}  // namespace tilewright::packing
