#include <algorithm>
#include <numeric>
#include <queue>
#include <tuple>

#include "memory/allocator/packing.h"

namespace tilewright::packing {
namespace {

// The items of a section cover at least the cells of each that lie on no earlier one: its own, less
// its savings, and never fewer than none.
void subtract_savings(const Packing& packing, std::span<const Saving> savings, Count cell,
                      std::vector<Count>& changes) {
  std::vector<std::tuple<int, Count, Count>> events;  // Changes to the cells held and shared.
  for (const Piece& piece : packing.pieces_of(savings.front().item)) {
    events.emplace_back(piece.first, cells_of(piece, cell), 0);
    events.emplace_back(piece.last + 1, -cells_of(piece, cell), 0);
  }
  for (const Saving& saving : savings) {
    events.emplace_back(saving.first, 0, ceil_div(saving.bytes, cell));
    events.emplace_back(saving.last + 1, 0, -ceil_div(saving.bytes, cell));
  }
  std::ranges::sort(events);
  Count held = 0;
  Count shared = 0;
  for (const auto& [section, more_held, more_shared] : events) {
    changes[section] += std::min(held, shared);
    held += more_held;
    shared = plus(shared, more_shared);
    changes[section] -= std::min(held, shared);
  }
}

std::vector<Count> cells_by_section(const Packing& packing, Count cell) {
  std::vector<Count> cells(packing.sections + 1);
  for (const Piece& piece : packing.pieces) {
    cells[piece.first] += cells_of(piece, cell);
    cells[piece.last + 1] -= cells_of(piece, cell);
  }
  for (auto begin = packing.savings.begin(); begin != packing.savings.end();) {
    const auto end = std::ranges::upper_bound(packing.savings, begin->item, {}, &Saving::item);
    subtract_savings(packing, {begin, end}, cell, cells);
    begin = end;
  }
  std::partial_sum(cells.begin(), cells.end(), cells.begin());
  return cells;
}

// All cells of a section but the top one are used up. The top one is used up to the end of some
// piece, so at best it is short by the largest padding of those that are live.
Count heaviest_section(const Packing& packing, Count cell) {
  const std::vector<Count> cells = cells_by_section(packing, cell);
  std::vector<std::tuple<int, Count, int>> padded;
  for (const Piece& piece : packing.pieces) {
    const Count padding = align_up(piece.high, cell) - piece.high;
    if (padding > 0) padded.emplace_back(piece.first, padding, piece.last);
  }
  std::ranges::sort(padded);
  std::priority_queue<std::pair<Count, int>> live;
  auto next = padded.begin();
  Count bound = 0;
  for (int section = 0; section < packing.sections; ++section) {
    for (; next != padded.end() && std::get<0>(*next) == section; ++next) {
      live.emplace(std::get<1>(*next), std::get<2>(*next));
    }
    while (!live.empty() && live.top().second < section) live.pop();
    bound = std::max(bound, cells[section] * cell - (live.empty() ? 0 : live.top().first));
  }
  return bound;
}

}  // namespace

Count offset_granule(const Packing& packing) {
  Count cell = 0;
  for (const Item& item : packing.items) {
    cell = std::gcd(cell, item.is_fixed() ? item.fixed : item.alignment);
  }
  return std::max<Count>(cell, 1);
}

Count cells_of(const Piece& piece, Count cell) {
  return ceil_div(piece.high, cell) - ceil_div(piece.low, cell);
}

Count load_bound(const Packing& packing) {
  const Count cell = offset_granule(packing);
  Count bound = 0;
  for (const Item& item : packing.items) {
    bound = std::max(bound, std::max<Count>(item.fixed, 0) + item.size);
  }
  bound = std::max(bound, heaviest_section(packing, cell));
  // Whole cells overstate what is shared, and miss windows that start within one.
  if (cell > 1) bound = std::max(bound, heaviest_section(packing, 1));
  return bound;
}

// In a lowest placement each offset is a sum of these lengths, rounded up to alignments on the way.
Count height_granule(const Packing& packing) {
  Count granule = 0;
  for (const Piece& piece : packing.pieces) {
    granule = std::gcd(granule, std::gcd(piece.low, piece.high));
  }
  for (const Link& link : packing.links) {
    for (const Range range : link.forbidden) granule = std::gcd(granule, range.high + 1);
  }
  for (const Item& item : packing.items) {
    granule = std::gcd(granule, std::gcd(item.size, std::max<Count>(item.fixed, 0)));
  }
  for (Count before = 0; before != granule;) {
    before = granule;
    for (const Item& item : packing.items) {
      if (granule % item.alignment != 0) granule = std::gcd(granule, item.alignment);
    }
  }
  return std::max<Count>(granule, 1);
}

}  // namespace tilewright::packing
