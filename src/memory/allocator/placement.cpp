#include "memory/allocator/placement.h"

#include <algorithm>
#include <stdexcept>

#include "core/base/error.h"
#include "memory/allocator/heuristics.h"
#include "memory/allocator/selection.h"
#include "memory/checker.h"

namespace tilewright {
namespace {

using namespace packing;

class Divider {
 public:
  Divider(const AllocationProblem& problem, std::span<const Count> traffic, Count capacity,
          Budget& budget)
      : problem_(problem),
        reduction_(reduce(problem)),
        knapsack_{reduction_.packing, std::vector<Count>(reduction_.packing.items.size()),
                  capacity},
        best_(knapsack_.worth.size(), kNone),
        budget_(budget),
        attempt_(50'000'000 + 8'000 * std::ssize(problem.buffers)) {
    for (std::size_t index = 0; index < traffic.size(); ++index) {
      if (const int item = reduction_.item_of[index]; item >= 0)
        knapsack_.worth[item] += traffic[index];
    }
    for (int index = 0; index < reduction_.packing.count(); ++index) {
      const Item& item = reduction_.packing.items[index];
      if (std::max<Count>(item.fixed, 0) + item.size > capacity) knapsack_.worth[index] = kNone;
    }
  }

  // Returns how much more traffic the fast memory might take than it does in the result.
  Count search() {
    Budget for_table(budget_, 100'000'000 + 2 * attempt_);
    const std::optional<ChoiceTable> table = ChoiceTable::build(knapsack_, for_table);
    Count bound = table ? search_table(*table) : kUnlimited;
    if (best_worth_ == kNone) bound = std::min(bound, search_by_rents());
    return bound - best_worth_;
  }

  // In the fast memory, or kNone. A buffer that never holds a byte needs only to end within it.
  Offsets fast_offsets() const {
    const std::vector<int> leaders = alias_leaders(problem_.buffers.size(), problem_.sharing);
    Offsets offsets(leaders.size());
    std::vector<bool> outside(leaders.size());
    for (std::size_t index = 0; index < leaders.size(); ++index) {
      const int item = reduction_.item_of[index];
      offsets[index] = item >= 0 ? best_[item] : std::max<Count>(reduction_.pinned[index], 0);
      if (offsets[index] + problem_.buffers[index].size > knapsack_.capacity) {
        outside[leaders[index]] = true;
      }
    }
    for (std::size_t index = 0; index < leaders.size(); ++index) {
      if (outside[leaders[index]]) offsets[index] = kNone;
    }
    return offsets;
  }

 private:
  // These two return a bound on the worth of the fast memory's items.
  Count search_table(const ChoiceTable& table) {
    Count undecided = 0;  // The worth of the best choice that was neither placed nor refuted.
    Count reached = table.bound();
    const bool all_seen =
        table.enumerate(best_worth_, budget_, [&](const std::vector<bool>& chosen, Count worth) {
          reached = worth;
          if (attempt(chosen) == Fit::out_of_time) undecided = std::max(undecided, worth);
        });
    return std::max({best_worth_, undecided, all_seen ? 0 : reached});
  }

  Count search_by_rents() {
    Budget for_rents(budget_, attempt_);
    const Rents rents = find_rents(knapsack_, for_rents);
    const Count capacity = knapsack_.capacity;
    // A set that fills every section to the brim seldom packs, so some room is left in turn.
    for (const Count percent : {0, 2, 5, 10}) {
      if (best_worth_ == rents.bound || (percent > 0 && budget_.exhausted())) break;
      attempt(choose_by_yield(knapsack_, rents.yields, capacity - capacity / 100 * percent));
    }
    return rents.bound;
  }

  // Places the chosen items, drops those that end above the capacity, and fills the holes.
  Fit attempt(const std::vector<bool>& chosen) {
    const Packing& packing = reduction_.packing;
    std::vector<bool> buffers;
    for (const int item : reduction_.item_of) buffers.push_back(item >= 0 && chosen[item]);
    Budget share(budget_, attempt_);
    share.spend(10'000 + 500 * std::ssize(buffers));
    const Allocation placed = allocate(subproblem(problem_, buffers), knapsack_.capacity, share);
    Offsets offsets(chosen.size(), kNone);
    for (std::size_t index = 0, next = 0; index < buffers.size(); ++index) {
      if (!buffers[index]) continue;
      const int item = reduction_.item_of[index];
      const Count offset = placed.offsets[next++];
      if (offset + packing.items[item].size <= knapsack_.capacity) offsets[item] = offset;
    }
    fill_holes(offsets);
    Count worth = 0;
    for (int item = 0; item < packing.count(); ++item) {
      if (offsets[item] != kNone) worth += knapsack_.worth[item];
    }
    if (worth > best_worth_) {
      best_worth_ = worth;
      best_ = std::move(offsets);
    }
    return placed.fit;
  }

  void fill_holes(Offsets& offsets) {
    const Packing& packing = reduction_.packing;
    std::vector<int> left_out;
    for (int item = 0; item < packing.count(); ++item) {
      const bool movable = !packing.items[item].is_fixed() && knapsack_.worth[item] != kNone;
      if (offsets[item] == kNone && movable) left_out.push_back(item);
    }
    std::ranges::stable_sort(left_out, std::greater{},
                             [&](int item) { return knapsack_.worth[item]; });
    Budget share(budget_, attempt_);
    FirstFit first_fit(packing);
    for (const int item : left_out) {
      if (share.exhausted()) return;
      const Count offset = first_fit.lowest_free(item, offsets, false, share);
      if (offset + packing.items[item].size <= knapsack_.capacity) offsets[item] = offset;
    }
  }

  const AllocationProblem& problem_;
  Reduction reduction_;
  Knapsack knapsack_;
  Offsets best_;
  Count best_worth_ = kNone;
  Budget& budget_;
  std::int64_t attempt_;  // The work of one attempt to place a choice.
};

void validate_traffic(const AllocationProblem& problem, std::span<const Count> traffic) {
  Count total = 0;
  for (const Count bytes : traffic) total = bytes < 0 ? kUnlimited : plus(total, bytes);
  if (traffic.size() != problem.buffers.size() || total > kMaxTotalBytes) {
    throw BadInput{{},
                   "the traffic does not suit the buffers",
                   "give each buffer a traffic of 0 or more, and at most 2^60 in all"};
  }
}

void check_fast_memory(const AllocationProblem& problem, const Placement& placement,
                       Count capacity) {
  Offsets offsets;
  for (std::size_t index = 0; index < placement.fast.size(); ++index) {
    if (placement.fast[index]) offsets.push_back(placement.offsets[index]);
  }
  if (const auto fault = find_violation(subproblem(problem, placement.fast), offsets, capacity)) {
    throw std::logic_error("the fast memory got a faulty plan: " + *fault);
  }
}

}  // namespace

Placement place_by_traffic(const AllocationProblem& problem, std::span<const Count> traffic,
                           const AllocateOptions& options) {
  validate(problem);
  validate_traffic(problem, traffic);
  const Count capacity =
      std::clamp<Count>(options.capacity.value_or(kUnlimited), 0, 4 * kMaxTotalBytes);
  // The division gets most of the time, and the slow memory's arena the rest.
  const auto part = [&](double share) {
    AllocateOptions own{std::nullopt, options.time_limit, options.stop};
    if (own.time_limit) *own.time_limit *= share;
    return own;
  };
  Budget budget(part(0.75).time_limit, 1'000'000'000 + 30'000 * std::ssize(problem.buffers),
                options.stop);
  Budget for_all(budget, 100'000'000);
  Allocation whole = allocate(problem, capacity, for_all);
  Placement result{.offsets = std::move(whole.offsets)};
  Count doubt = 0;
  if (whole.fit != Fit::fits) {
    Divider divider(problem, traffic, capacity, budget);
    doubt = divider.search();
    result.offsets = divider.fast_offsets();
  }
  for (const Count offset : result.offsets) result.fast.push_back(offset != kNone);
  check_fast_memory(problem, result, capacity);
  std::vector<bool> slow = result.fast;
  slow.flip();
  const Allocation rest = allocate(subproblem(problem, slow), part(0.25));
  for (std::size_t index = 0, next = 0; index < slow.size(); ++index) {
    if (!slow[index]) continue;
    result.offsets[index] = rest.offsets[next++];
    result.slow_traffic += traffic[index];
  }
  result.lower_bound = std::max<Count>(0, result.slow_traffic - doubt);
  result.proven = result.lower_bound == result.slow_traffic;
  return result;
}

}  // namespace tilewright
