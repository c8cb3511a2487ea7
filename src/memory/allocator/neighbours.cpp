#include "memory/allocator/neighbours.h"

#include <numeric>

namespace tilewright::packing {

Neighbours::Neighbours(const Packing& packing)
    : packing_(packing), pieces_(packing.pieces), reach_(pieces_.size()) {
  if (!std::ranges::is_sorted(pieces_, {}, &Piece::first)) {
    std::ranges::stable_sort(pieces_, {}, &Piece::first);
  }
  build(0, static_cast<int>(pieces_.size()));
}

int Neighbours::build(int begin, int end) {
  if (begin == end) return -1;
  const int middle = begin + (end - begin) / 2;
  return reach_[middle] =
             std::max({build(begin, middle), pieces_[middle].last, build(middle + 1, end)});
}

std::int64_t count_meetings(const Packing& packing) {
  std::vector<int> started(packing.sections + 1);  // Before each section.
  std::vector<int> ended(packing.sections + 1);
  for (const Piece& piece : packing.pieces) {
    ++started[piece.first + 1];
    ++ended[piece.last + 1];
  }
  std::partial_sum(started.begin(), started.end(), started.begin());
  std::partial_sum(ended.begin(), ended.end(), ended.begin());
  std::int64_t meetings = 0;
  for (const Piece& piece : packing.pieces) {
    if (packing.items[piece.item].is_fixed()) continue;
    meetings += started[piece.last + 1] - ended[piece.first];
  }
  return meetings;
}

}  // namespace tilewright::packing
