#include "explore/front.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <random>

namespace tilewright::explore {
namespace {

using ::testing::ElementsAre;

bool as_good(const Point& a, const Point& b, double slack) {
  return a.energy_pj <= b.energy_pj * slack && a.cycles <= b.cycles * slack &&
         a.area_mm2 <= b.area_mm2 * slack;
}

TEST(Ties, ASlowDesignDoesNotStayForATrifleOfEnergy) {
  const std::vector<Point> points{{1 - 1e-9, 4, 1}, {1, 1, 1}, {1, 0.9, 2}, {0.9995, 0.9, 4}};
  EXPECT_THAT(without_ties(points), ElementsAre(1, 2));
}

TEST(Ties, OfEqualDesignsTheFirstStays) {
  const std::vector<Point> points{{2, 3, 0}, {2, 3, 0}, {3, 2, 0}};
  EXPECT_THAT(without_ties(points), ElementsAre(0, 2));
}

// Points this close form chains and circles of ties.
TEST(Ties, NoneThatStaysIsAsGoodAsAnotherAndEachThatGoesHasAMatch) {
  for (int seed = 0; seed < 200; ++seed) {
    std::mt19937 random(seed);
    std::uniform_real_distribution<double> figure(1, 1.006);
    std::vector<Point> points(12);
    for (Point& point : points) point = {figure(random), figure(random), figure(random)};
    const std::vector<std::size_t> kept = without_ties(points);
    for (const std::size_t a : kept) {
      for (const std::size_t b : kept) EXPECT_EQ(as_good(points[a], points[b], 1 + kTie), a == b);
    }
    for (const Point& point : points) {
      EXPECT_TRUE(std::ranges::any_of(
          kept, [&](std::size_t k) { return as_good(points[k], point, 1 + (2.1 * kTie)); }));
    }
  }
}

}  // namespace
}  // namespace tilewright::explore
