#include "explore/front.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numeric>

namespace tilewright::explore {
namespace {

// About ten digits of a figure that is not negative. Unlike a tolerance, this keeps the order
// transitive. The steps lie at thirds, away from the round numbers that counts of cycles are.
std::uint64_t coarse(double figure) {
  constexpr int kDroppedBits = 18;
  return (std::bit_cast<std::uint64_t>(figure) + (1U << kDroppedBits) / 3) >> kDroppedBits;
}

bool as_good(const Point& a, const Point& b) {
  return a.energy_pj <= b.energy_pj * (1 + kTie) && a.cycles <= b.cycles * (1 + kTie) &&
         a.area_mm2 <= b.area_mm2 * (1 + kTie);
}

// Of the product of the figures, of which any may be 0 for all points.
double log_volume(const Point& point) {
  double sum = 0;
  for (const double figure : {point.energy_pj, point.cycles, point.area_mm2}) {
    sum += std::log(std::max(figure, std::numeric_limits<double>::min()));
  }
  return sum;
}

}  // namespace

bool exceeds(double figure, double other) { return coarse(figure) > coarse(other); }

bool dominates(const Point& a, const Point& b) {
  const auto worse_in_one = [](const Point& x, const Point& y) {
    return exceeds(x.energy_pj, y.energy_pj) || exceeds(x.cycles, y.cycles) ||
           exceeds(x.area_mm2, y.area_mm2);
  };
  return !worse_in_one(a, b) && worse_in_one(b, a);
}

void Front::add(const Point& point) {
  if (dominates(point)) return;
  std::erase_if(points_, [&](const Point& other) { return explore::dominates(point, other); });
  points_.push_back(point);
}

bool Front::dominates(const Point& point) const {
  return std::ranges::any_of(points_,
                             [&](const Point& other) { return explore::dominates(other, point); });
}

std::vector<std::size_t> without_ties(std::span<const Point> points) {
  std::vector<std::size_t> order(points.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t i) { return log_volume(points[i]); });
  std::vector<std::size_t> kept;
  for (const std::size_t i : order) {
    if (std::ranges::any_of(kept, [&](std::size_t k) { return as_good(points[k], points[i]); })) {
      continue;
    }
    std::erase_if(kept, [&](std::size_t k) { return as_good(points[i], points[k]); });
    kept.push_back(i);
  }
  std::ranges::sort(kept);
  return kept;
}

}  // namespace tilewright::explore
