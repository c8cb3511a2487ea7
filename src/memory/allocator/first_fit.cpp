#include <numeric>

#include "memory/allocator/heuristics.h"

namespace tilewright::packing {
namespace {

constexpr std::int64_t kItemWork = 300;
constexpr std::int64_t kMeetingWork = 25;

}  // namespace

std::int64_t FirstFit::cost(const Packing& packing) {
  return kItemWork * packing.count() + kMeetingWork * count_meetings(packing);
}

Count FirstFit::lowest_free(int index, const Offsets& offsets, bool hinted, Budget& budget) {
  taken_.clear();
  std::int64_t work = kItemWork;
  neighbours_.for_each_conflict(index, [&](int other, Range range) {
    work += kMeetingWork;
    if (offsets[other] == kNone) return;
    taken_.push_back({offsets[other] + range.low, offsets[other] + range.high});
  });
  budget.spend(work);
  const Item& item = packing_.items[index];
  const auto holds_hint = [&](Range range) {
    return range.low <= item.hint && item.hint <= range.high;
  };
  if (hinted && item.hint != kNone && item.hint % item.alignment == 0 &&
      std::ranges::none_of(taken_, holds_hint)) {
    return item.hint;
  }
  std::ranges::sort(taken_, {}, &Range::low);
  Count offset = 0;
  for (const Range range : taken_) {
    if (range.low > offset) break;
    if (range.high >= offset) offset = align_up(range.high + 1, item.alignment);
  }
  return offset;
}

std::optional<Offsets> FirstFit::place(std::span<const int> order, Budget& budget, bool hinted) {
  Offsets offsets(packing_.items.size());
  std::ranges::transform(packing_.items, offsets.begin(), &Item::fixed);
  for (const int item : order) {
    if (budget.exhausted()) return std::nullopt;
    if (offsets[item] == kNone) offsets[item] = lowest_free(item, offsets, hinted, budget);
  }
  return offsets;
}

double FirstFit::excess(const Offsets& offsets, Count target) const {
  double sum = 0;
  for (int item = 0; item < packing_.count(); ++item) {
    const auto over = static_cast<double>(offsets[item] + packing_.items[item].size - target);
    if (over > 0) sum += over * over;
  }
  return sum;
}

// Placing items in order of their offsets gives much the same placement again, so a change to that
// order has a local effect.
std::vector<int> FirstFit::disturbed(const Offsets& offsets, Count target) {
  std::vector<int> high;
  for (int item = 0; item < packing_.count(); ++item) {
    if (offsets[item] + packing_.items[item].size > target) high.push_back(item);
  }
  Offsets keys = offsets;
  int item = high[pick(random_, high.size())];
  for (int moves = 1 + pick(random_, 3); moves > 0; --moves) {
    std::vector<int> near{item};
    neighbours_.for_each_conflict(item, [&](int other, Range) { near.push_back(other); });
    const int moved = pick(random_, 2) == 0 ? item : near[pick(random_, near.size())];
    keys[moved] = offsets[near[pick(random_, near.size())]] + (pick(random_, 4) == 0 ? 1 : -1);
    item = near[pick(random_, near.size())];
  }
  std::vector<int> order(offsets.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](int index) { return keys[index]; });
  return order;
}

void FirstFit::climb(Offsets& best, Count target, std::int64_t effort, Budget& budget) {
  const std::int64_t until = budget.spent() + effort;
  Offsets current = best;
  double current_excess = excess(current, target);
  while (current_excess > 0 && budget.spent() < until) {
    std::optional<Offsets> next = place(disturbed(current, target), budget);
    if (!next) return;
    if (height_of(packing_, *next) < height_of(packing_, best)) best = *next;
    const double next_excess = excess(*next, target);
    if (next_excess > current_excess) continue;
    current = std::move(*next);
    current_excess = next_excess;
  }
}

}  // namespace tilewright::packing
