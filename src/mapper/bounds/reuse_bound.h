#pragma once

// Lower bounds give every mark all the reuse that there is, which small memories deny. This bound
// keeps the small ones' marks, gives each its memory to itself, and asks whether any chain of tiles
// leaves a mapping that is still wanted. Dimension groups may be open.
//
// A link moves at least what it would with its mark below every loop, divided by the most times
// that one tile can use an element. That is the product of the tile's extents in what the operand
// ignores, times the shorter side of its windows. Dimensions that all operands treat alike count
// as one, so a convolution has four: filters, channels, positions and taps.
//
// A transfer also costs at least one word of the parent. One instance of the parent serves no more
// points in a step than it has lanes, and a tile lasts no more steps than its elements times their
// uses. That bounds the number of transfers, which tells where few lanes leave the words half
// empty.

#include <span>
#include <unordered_map>
#include <vector>

#include "mapper/bounds/unrolling_bound.h"

namespace tilewright::mapper {

class ReuseBound {
 public:
  using Unrolling =
      std::span<const GroupUnrolling* const>;  // Per dimension group; null while it is open.

  explicit ReuseBound(const Space& space);

  // False when `pruner` wants no mapping with these bypass choices. `lower_bound` bounds the whole
  // of one, and has the links below the top ones at their lower bounds.
  bool admits(Unrolling unrolling, const UnrollingBound& unrolling_bound,
              std::span<const int> bypasses, const CostVector& lower_bound, Pruner& pruner);

 private:
  // What a dimension is to an operand: it ignores it, has it as one of the two terms of a window,
  // or has an axis for it. Whatever does not clearly take room counts as ignored.
  enum Use : std::uint8_t { kIgnored, kFirst, kSecond, kPlain };
  using PerUse = std::array<double, 4>;

  // The extents from `least` to `most`.
  struct Range {
    double least = 1;
    double most = 1;
  };
  // Dimensions with the same uses.
  struct Kind {
    std::array<Use, kMaxOperands> uses{};
    std::vector<int> dimensions;
    std::span<const Range> extents;  // Ascending.
    Count key = 0;                   // Of those, in extents_.
  };
  struct Mark {
    const PricedLink* link = nullptr;
    Counts bottom;
    Counts lower_bound;
    double bound_energy = 0;
    double word_energy = 0;  // Of one word for each full tile, if each element had one use.
    double capacity = 0;     // In elements.
    PerUse least_lanes{};    // That multiply its tile.
    PerUse most_lanes{};     // Whose reads may overlap.
  };
  // An operand's marks, and its side of the present tile.
  struct Side {
    std::vector<Mark> marks;  // Upwards.
    std::size_t next = 0;
    std::vector<int> reused;  // Kinds.
    bool pending() const { return next < marks.size(); }
  };
  using Tile = std::array<std::uint16_t, kMaxDimensions>;  // Per kind, in its extents.

  const DimensionUnrolling* unrolling_of(int dimension) const;
  void find_extents(Kind& kind);
  void count_lanes(Mark& mark) const;
  double word_energy(const PricedLink& link, bool partial);
  double list_marks(int operand, const BypassChoice& bypass);

  PerUse span_of(int operand, const Tile& tile, double Range::*end) const;
  int longest(const Tile& tile, int kind, int most) const;
  double excess_of(int operand, const Mark& mark, const Tile& tile) const;
  bool prunes(double excess) const;
  bool place(const Tile& tile, double excess, int last);
  bool grow(int operand, std::size_t position, const Tile& from, Tile tile, Tile hope,
            double excess, int last);

  const Space& space_;
  std::vector<Kind> kinds_;
  std::vector<Side> sides_;  // Per operand.
  // By the trips, which are negative where they are only the most.
  std::unordered_map<Count, std::vector<Range>> extents_;
  // Of one transfer, with final and with partial sums.
  std::unordered_map<const PricedLink*, std::array<double, 2>> transfer_energies_;
  Unrolling unrolling_;
  const UnrollingBound* unrolling_bound_ = nullptr;
  Pruner* pruner_ = nullptr;
  double energy_ = 0;
  double cycles_ = 0;
  int steps_left_ = 0;
};

}  // namespace tilewright::mapper
