#include "memory/allocator/placement.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>

#include "core/base/error.h"
#include "memory/allocator/selection.h"
#include "memory/checker.h"
#include "random_buffers.h"

namespace tilewright::testing {
namespace {

Count least_slow_traffic(const AllocationProblem& problem, const std::vector<Count>& traffic,
                         Count capacity) {
  Count least = kUnlimited;
  for (unsigned mask = 0; mask < 1U << traffic.size(); ++mask) {
    std::vector<bool> fast;
    Count slow = 0;
    for (const Count bytes : traffic) {
      fast.push_back((mask >> fast.size() & 1) != 0);
      slow += fast.back() ? 0 : bytes;
    }
    const auto parted = [&](const Sharing& sharing) {
      return sharing.kind == Share::alias && fast[sharing.input] != fast[sharing.output];
    };
    if (slow >= least || std::ranges::any_of(problem.sharing, parted)) continue;
    if (least_arena(subproblem(problem, fast), capacity)) least = slow;
  }
  return least;
}

void expect_valid(const AllocationProblem& problem, const Placement& placement, Count capacity) {
  for (const bool fast : {true, false}) {
    std::vector<bool> here;
    std::vector<Count> offsets;
    for (std::size_t index = 0; index < problem.buffers.size(); ++index) {
      here.push_back(placement.fast[index] == fast);
      if (here.back()) offsets.push_back(placement.offsets[index]);
    }
    const Count arena = fast ? capacity : kUnlimited;
    EXPECT_EQ(find_violation(subproblem(problem, here), offsets, arena), std::nullopt);
  }
}

TEST(Placement, EqualsBruteForce) {
  int divided = 0;
  for (unsigned seed = 0; seed < 1200; ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    const Features features = random_features(dice);
    const AllocationProblem problem = random_buffers(dice, dice.between(3, 7), features);
    std::vector<Count> traffic(problem.buffers.size());
    for (Count& bytes : traffic) bytes = dice.between(0, 30);
    const Count capacity = dice.between(2, 9);
    try {
      const Placement placement = place_by_traffic(problem, traffic, {.capacity = capacity});
      expect_valid(problem, placement, capacity);
      ASSERT_EQ(placement.slow_traffic, least_slow_traffic(problem, traffic, capacity));
      ASSERT_TRUE(placement.proven);
      // With no time, the answer is still valid and its bound true.
      const Placement quick =
          place_by_traffic(problem, traffic, {.capacity = capacity, .time_limit = 0});
      expect_valid(problem, quick, capacity);
      ASSERT_LE(quick.lower_bound, placement.slow_traffic);
      divided += placement.slow_traffic > 0 ? 1 : 0;
    } catch (const Infeasible&) {
      ASSERT_THROW(allocate(problem), Infeasible);
    }
  }
  EXPECT_GT(divided, 700);
}

TEST(Placement, RentsBoundEveryChoiceThatFits) {
  int tight = 0;
  for (unsigned seed = 0; seed < 500; ++seed) {
    Dice dice(seed);
    Features features = random_features(dice);
    features.fixed = false;
    const AllocationProblem problem = random_buffers(dice, 6, features);
    const packing::Reduction reduction = packing::reduce(problem);
    packing::Knapsack knapsack{reduction.packing, std::vector<Count>(reduction.packing.count()), 6};
    std::vector<Count> traffic;
    for (const int item : reduction.item_of) {
      traffic.push_back(item < 0 ? 0 : dice.between(0, 30));
      if (item >= 0) knapsack.worth[item] += traffic.back();
    }
    const Count total = std::accumulate(traffic.begin(), traffic.end(), Count{0});
    const Count best = total - least_slow_traffic(problem, traffic, knapsack.capacity);
    Budget budget(std::nullopt, kUnlimited, nullptr);
    const Count bound = find_rents(knapsack, budget).bound;
    ASSERT_GE(bound, best) << seed;
    tight += bound < total ? 1 : 0;
  }
  EXPECT_GT(tight, 250);
}

// With all live together and of one size, the best choice is known.
TEST(Placement, BoundsAProblemTooWideForItsTable) {
  AllocationProblem problem;
  problem.buffers.assign(300, {.size = 10, .first = 0, .last = 5});
  std::vector<Count> traffic(300);
  std::iota(traffic.begin(), traffic.end(), 1);
  const Placement placement = place_by_traffic(problem, traffic, {.capacity = 1000});
  expect_valid(problem, placement, 1000);
  EXPECT_EQ(placement.slow_traffic, 200 * 201 / 2);
  EXPECT_LE(placement.lower_bound, placement.slow_traffic);
  EXPECT_GE(placement.lower_bound, placement.slow_traffic * 99 / 100);
}

}  // namespace
}  // namespace tilewright::testing
