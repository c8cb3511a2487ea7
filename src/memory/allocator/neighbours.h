#pragma once

#include <algorithm>

#include "memory/allocator/packing.h"

namespace tilewright::packing {

// Finds the pieces that are live with a given one, in logarithmic time plus their number.
class Neighbours {
 public:
  explicit Neighbours(const Packing& packing);

  // Calls visit(other item, forbidden values of this item's offset minus the other's).
  template <class Visit>
  void for_each_conflict(int item, Visit visit) const {
    const std::span<const Link> links = packing_.links_of(item);
    for (const Link& link : links) {
      for (const Range range : link.forbidden) visit(link.other, range);
    }
    for (const Piece& piece : packing_.pieces_of(item)) {
      const auto meet = [&](const Piece& other) {
        if (other.item == item) return;
        if (!links.empty() && std::ranges::binary_search(links, other.item, {}, &Link::other)) {
          return;
        }
        visit(other.item, collisions(piece, other));
      };
      descend(0, static_cast<int>(pieces_.size()), piece, meet);
    }
  }

 private:
  static constexpr int kLeaf = 16;

  int build(int begin, int end);

  template <class Meet>
  void descend(int begin, int end, const Piece& piece, const Meet& meet) const {
    if (begin == end || pieces_[begin].first > piece.last) return;
    const int middle = begin + (end - begin) / 2;
    if (reach_[middle] < piece.first) return;
    const auto test = [&](const Piece& other) {
      if (other.first <= piece.last && other.last >= piece.first) meet(other);
    };
    if (end - begin <= kLeaf) {
      std::for_each(pieces_.begin() + begin, pieces_.begin() + end, test);
      return;
    }
    descend(begin, middle, piece, meet);
    test(pieces_[middle]);
    descend(middle + 1, end, piece, meet);
  }

  const Packing& packing_;
  std::vector<Piece> pieces_;  // By first section: an implicit tree, each root in the middle.
  std::vector<int> reach_;     // At a root, the last section of its subtree.
};

// How many pieces the pieces of the items without a fixed offset meet, in all.
std::int64_t count_meetings(const Packing& packing);

}  // namespace tilewright::packing
