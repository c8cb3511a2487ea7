#pragma once

// One dimension group's part of a lattice: the tiles whose extents divide its trips. Very many
// unrollings of a layer have it in common, so its figures are kept, each from its first use.

#include <deque>
#include <memory>
#include <span>
#include <vector>

#include "mapper/tables/group_counter.h"
#include "model/link/transfer_pricer.h"

namespace tilewright::mapper {

class GroupLattice {
 public:
  static constexpr int kBlock = 4;  // A row of footprints has a multiple of this length.

  struct Axis {
    int member = 0;
    Count prime = 1;
    int most = 0;  // The greatest power.
    int stride = 1;
  };
  // Its factor of a link's traffic.
  struct Factor {
    LinkFactors::Alike alike;
    const LinkTraffic* other = nullptr;  // In place of that, if its transfers differ in size.
  };

  // `bytes` follows what it has allocated.
  GroupLattice(const Space& space, const DimensionGroup& group, const GroupUnrolling& unrolling,
               std::size_t& bytes);

  // A row has 1 for a tile that always fits, and then a figure for each footprint shape.
  static int row_length(const Space& space) {
    return static_cast<int>(round_up(1 + std::ssize(space.bypasses.footprints), kBlock));
  }
  static int column_of(const PricedLink& link) { return 1 + link.footprint; }

  int size() const { return size_; }                    // 0 when it has too many tiles.
  std::span<const Axis> axes() const { return axes_; }  // By member, and then by prime.

  const double* footprints(int tile) {
    double* row = &footprints_[static_cast<std::size_t>(tile) * row_length_];
    if (row[0] == 0) measure(tile, row);
    return row;
  }
  const Factor& factor(int tile, int shape) {
    const Factor*& known = factors_[static_cast<std::size_t>(shape) * size_ + tile];
    if (known == nullptr) known = &count(tile, shape);
    return *known;
  }
  // Per tile: its factor, or null until that has been asked for.
  const Factor* const* known_factors(int shape) const {
    return &factors_[static_cast<std::size_t>(shape) * size_];
  }

 private:
  Extents extents_of(int tile) const;
  void measure(int tile, double* row);
  const Factor& count(int tile, int shape);

  const Space& space_;
  GroupCounter counter_;
  std::size_t& bytes_;
  std::size_t members_;
  int row_length_;
  int size_ = 1;
  SmallVector<Axis, 4> axes_;
  std::vector<double> footprints_;
  std::vector<const Factor*> factors_;  // Per link shape and tile.
  std::deque<Factor> counted_;
  std::vector<std::unique_ptr<LinkTraffic>> others_;
};

}  // namespace tilewright::mapper
