#include "memory/allocator/packing.h"

#include <algorithm>

namespace tilewright::packing {

std::span<const Link> Packing::links_of(int item) const {
  return {std::ranges::lower_bound(links, item, {}, &Link::item),
          std::ranges::upper_bound(links, item, {}, &Link::item)};
}

int part_end(const Packing& packing, int begin) {
  int end = begin;
  for (int last = packing.items[begin].last;
       end < packing.count() && packing.items[end].first <= last; ++end) {
    last = std::max(last, packing.items[end].last);
  }
  return end;
}

Packing part_of(const Packing& packing, int begin, int end) {
  const int first_section = packing.items[begin].first;
  const int first_piece = packing.items[begin].pieces_begin;
  const auto shift = [&](auto span) {
    span.first -= first_section;
    span.last -= first_section;
    return span;
  };
  Packing part;
  part.items.reserve(end - begin);
  part.pieces.reserve(packing.items[end - 1].pieces_end - first_piece);
  for (int index = begin; index < end; ++index) {
    Item& item = part.items.emplace_back(shift(packing.items[index]));
    item.pieces_begin -= first_piece;
    item.pieces_end -= first_piece;
    part.sections = std::max(part.sections, item.last + 1);
    for (const Piece& piece : packing.pieces_of(index)) {
      part.pieces.emplace_back(shift(piece)).item -= begin;
    }
    for (const Link& link : packing.links_of(index)) {
      part.links.push_back({link.item - begin, link.other - begin, link.forbidden});
    }
  }
  for (auto saving = std::ranges::lower_bound(packing.savings, begin, {}, &Saving::item);
       saving != packing.savings.end() && saving->item < end; ++saving) {
    Saving& own = part.savings.emplace_back(shift(*saving));
    own.item -= begin;
    own.other -= begin;
  }
  return part;
}

Count height_of(const Packing& packing, const Offsets& offsets) {
  Count height = 0;
  for (int item = 0; item < packing.count(); ++item) {
    height = std::max(height, offsets[item] + packing.items[item].size);
  }
  return height;
}

void join(std::vector<Range>& ranges) {
  std::ranges::sort(ranges, {}, &Range::low);
  std::size_t kept = 0;
  for (const Range range : ranges) {
    if (kept > 0 && range.low <= ranges[kept - 1].high + 1) {
      ranges[kept - 1].high = std::max(ranges[kept - 1].high, range.high);
    } else {
      ranges[kept++] = range;
    }
  }
  ranges.resize(kept);
}

}  // namespace tilewright::packing
