#pragma once

#include <span>
#include <vector>

namespace tilewright::explore {

struct Point {
  double energy_pj = 0;
  double cycles = 0;
  double area_mm2 = 0;
};

// Whether a figure is above another by more than the rounding of its sums.
bool exceeds(double figure, double other);

// No worse in any figure, and better in one.
bool dominates(const Point& a, const Point& b);

// The points, of those added, that no other dominates.
class Front {
 public:
  void add(const Point& point);
  bool dominates(const Point& point) const;
  const std::vector<Point>& points() const { return points_; }

 private:
  std::vector<Point> points_;
};

// Figures this close are the same to whoever chooses a chip.
inline constexpr double kTie = 1e-3;

// The indices, in order, of the points that are left when figures within kTie count as equal: none
// of them is as good as another in all three. Ties are not transitive, so this is no part of Front.
std::vector<std::size_t> without_ties(std::span<const Point> points);

}  // namespace tilewright::explore
