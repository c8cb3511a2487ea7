#include <map>

#include "memory/allocator/heuristics.h"
#include "memory/allocator/pair_search.h"
#include "memory/allocator/stack_search.h"

namespace tilewright::packing {
namespace {

// For each item of a window, whether it may move.
using Window = std::map<int, bool>;

// The window as a problem of its own, in which the items that stay are fixed.
Packing packing_of(const Packing& packing, const Window& window, const Offsets& offsets) {
  std::vector<int> starts;
  std::map<int, int> position;
  for (const auto& [item, moves] : window) {
    position.emplace(item, position.size());
    for (const Piece& piece : packing.pieces_of(item)) starts.push_back(piece.first);
  }
  std::ranges::sort(starts);
  starts.erase(std::unique(starts.begin(), starts.end()), starts.end());
  const auto narrowed = [&](auto span) {
    for (int* section : {&span.first, &span.last}) {
      *section = static_cast<int>(std::ranges::upper_bound(starts, *section) - starts.begin()) - 1;
    }
    return span;
  };
  Packing part{.sections = static_cast<int>(starts.size())};
  for (const auto& [index, moves] : window) {
    Item& item = part.items.emplace_back(narrowed(packing.items[index]));
    if (!moves) item.fixed = offsets[index];
    item.pieces_begin = static_cast<int>(part.pieces.size());
    for (const Piece& piece : packing.pieces_of(index)) {
      part.pieces.emplace_back(narrowed(piece)).item = position[index];
    }
    item.pieces_end = static_cast<int>(part.pieces.size());
    for (const Link& link : packing.links_of(index)) {
      if (!window.contains(link.other)) continue;
      part.links.push_back({position[index], position[link.other], link.forbidden});
    }
  }
  return part;
}

// Neighbours that are too high move as well. Empty if that makes the window too large.
Window window_around(const Packing& packing, const Neighbours& neighbours, int centre, int reach,
                     Count ceiling, const Offsets& offsets, Budget& budget) {
  const auto too_high = [&](int item) {
    return offsets[item] + packing.items[item].size > ceiling;
  };
  Window window;
  std::vector<int> moving;
  const int end = std::min(packing.count(), centre + reach);
  for (int item = std::max(0, centre - reach); item < end; ++item) {
    if (packing.items[item].length() > 2 * reach && !too_high(item)) continue;
    window.emplace(item, true);
    moving.push_back(item);
  }
  while (!moving.empty()) {
    const int item = moving.back();
    moving.pop_back();
    neighbours.for_each_conflict(item, [&](int other, Range) {
      budget.spend(30);
      const bool high = too_high(other);
      if (window.try_emplace(other, high).second && high) moving.push_back(other);
    });
    if (std::ssize(window) > std::ptrdiff_t{8} * reach) return {};
  }
  return window;
}

bool solve_window(const Packing& packing, const Window& window, Count ceiling, Offsets& offsets,
                  Budget& budget) {
  const Packing part = packing_of(packing, window, offsets);
  const std::int64_t cost = FirstFit::cost(part);
  budget.spend(2 * cost);
  Offsets placed;
  for (const auto& [item, moves] : window) placed.push_back(offsets[item]);
  const Outcome outcome = StackSearch::applies_to(part)
                              ? StackSearch(part).solve(ceiling, 200 * cost, budget, placed)
                              : PairSearch(part).solve(ceiling, 200 * cost, budget, placed);
  if (outcome != Outcome::found) return false;
  auto next = placed.begin();
  for (const auto& [item, moves] : window) offsets[item] = *next++;
  return true;
}

}  // namespace

bool repair_windows(const Packing& packing, const Neighbours& neighbours, Count ceiling, int reach,
                    Offsets& offsets, Budget& budget) {
  const auto top = [&](int item) { return offsets[item] + packing.items[item].size; };
  std::vector<int> high;
  for (int item = 0; item < packing.count(); ++item) {
    if (top(item) > ceiling) high.push_back(item);
  }
  budget.spend(std::int64_t{8} * packing.count());
  std::ranges::stable_sort(high, std::greater{}, top);
  return std::ranges::all_of(high, [&](int item) {
    if (top(item) <= ceiling) return true;
    const Window window = window_around(packing, neighbours, item, reach, ceiling, offsets, budget);
    return !window.empty() && solve_window(packing, window, ceiling, offsets, budget);
  });
}

}  // namespace tilewright::packing
