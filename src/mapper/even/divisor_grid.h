#pragma once

// All tiles whose extents divide the layer, as the points of a grid, measured without lanes.

#include <vector>

#include "mapper/space/space.h"

namespace tilewright::mapper {

class DivisorGrid {
 public:
  // A dimension longer than 1. Its digit is an index in `divisors`.
  struct Axis {
    int dimension = 0;
    int stride = 1;
    std::vector<Count> divisors;  // Ascending.
    std::vector<Count> primes;

    int last() const { return static_cast<int>(divisors.size()) - 1; }
    int digit_of(Count divisor) const;
  };

  static double count_points(const Layer& layer);

  explicit DivisorGrid(const Space& space);

  const std::vector<Axis>& axes() const { return axes_; }
  int points() const { return points_; }
  // Per point: the elements that cross a mark above it, and the room of one tile.
  const double* traffic(int operand) const { return traffic_[operand].data(); }
  const double* footprints(int shape) const { return footprints_[shape].data(); }

 private:
  void add_group(const Space& space, const DimensionGroup& group);

  std::vector<Axis> axes_;
  int points_ = 1;
  std::vector<std::vector<double>> traffic_;
  std::vector<std::vector<double>> footprints_;
};

}  // namespace tilewright::mapper
