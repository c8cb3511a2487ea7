#include <gtest/gtest.h>

#include "core/base/error.h"
#include "memory/allocator/allocator.h"
#include "memory/allocator/heuristics.h"
#include "memory/allocator/packing.h"
#include "memory/allocator/part_solver.h"
#include "memory/checker.h"
#include "random_buffers.h"
#include "support/effort.h"

namespace tilewright::testing {
namespace {

using packing::Outcome;

std::optional<Allocation> try_allocate(const AllocationProblem& problem) {
  try {
    return allocate(problem);
  } catch (const Infeasible&) {
    return std::nullopt;
  }
}

// Fixed offsets contradict one another if no arena holds the fixed buffers and their aliases.
void expect_contradiction(AllocationProblem problem) {
  const std::vector<int> leaders = packing::alias_leaders(problem.buffers.size(), problem.sharing);
  std::vector<bool> pinned(leaders.size());
  for (std::size_t index = 0; index < leaders.size(); ++index) {
    if (problem.buffers[index].offset) pinned[leaders[index]] = true;
  }
  for (std::size_t index = 0; index < leaders.size(); ++index) {
    if (!pinned[leaders[index]]) problem.buffers[index] = {.offset = 0};
  }
  EXPECT_EQ(least_arena(problem, 20), std::nullopt);
}

TEST(Allocator, EqualsBruteForce) {
  int solved = 0;
  int above_load = 0;
  for (unsigned seed = 0; seed < 3000; ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    const Features features = random_features(dice);
    const AllocationProblem problem = random_buffers(dice, dice.between(2, 6), features);
    const std::optional<Allocation> plan = try_allocate(problem);
    if (!plan) {
      expect_contradiction(problem);
      continue;
    }
    ASSERT_EQ(least_arena(problem, plan->arena), plan->arena);
    ASSERT_TRUE(plan->proven);
    ASSERT_EQ(allocate(problem, {.capacity = plan->arena}).fit, Fit::fits);
    ASSERT_EQ(allocate(problem, {.capacity = plan->arena - 1}).fit, Fit::impossible);
    ++solved;
    above_load += plan->arena > packing::load_bound(packing::reduce(problem).packing) ? 1 : 0;
  }
  EXPECT_GT(solved, 2500);
  EXPECT_GT(above_load, 400) << "too few of the problems needed a search for their proof";
}

template <class Search>
void expect_exact(const AllocationProblem& problem, const Allocation& plan) {
  const packing::Reduction reduction = packing::reduce(problem);
  packing::Offsets offsets(reduction.packing.items.size());
  std::vector<Count> of_buffers = plan.offsets;
  Count height = 0;
  for (std::size_t index = 0; index < of_buffers.size(); ++index) {
    const Count top = of_buffers[index] + problem.buffers[index].size;
    // A buffer that never holds a byte is no item, yet may set the arena.
    if (reduction.item_of[index] < 0) height = std::max(height, top);
  }
  if (height == plan.arena) return;
  Budget budget(std::nullopt, kUnlimited, nullptr);
  Search search(reduction.packing);
  ASSERT_EQ(search.solve(plan.arena - 1, kUnlimited / 2, budget, offsets), Outcome::none);
  ASSERT_EQ(search.solve(plan.arena, kUnlimited / 2, budget, offsets), Outcome::found);
  for (std::size_t index = 0; index < of_buffers.size(); ++index) {
    if (const int item = reduction.item_of[index]; item >= 0) of_buffers[index] = offsets[item];
  }
  ASSERT_EQ(find_violation(problem, of_buffers, plan.arena), std::nullopt);
}

// The heuristics solve most small problems, so each search is also run alone. The two have no rule
// in common, and check one another on problems too large for brute force.
TEST(Allocator, EachSearchFindsAndProvesTheOptimum) {
  for (int seed = 0; seed < at_effort(2500); ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    const Features features = random_features(dice);
    const AllocationProblem problem = random_buffers(dice, dice.between(3, 14), features);
    const std::optional<Allocation> plan = try_allocate(problem);
    if (!plan) continue;
    ASSERT_TRUE(plan->proven);
    ASSERT_NO_FATAL_FAILURE(expect_exact<packing::PairSearch>(problem, *plan));
    if (packing::StackSearch::applies_to(packing::reduce(problem).packing)) {
      ASSERT_NO_FATAL_FAILURE(expect_exact<packing::StackSearch>(problem, *plan));
    }
  }
}

TEST(Allocator, WindowsKeepEveryConstraint) {
  int lowered = 0;
  for (unsigned seed = 0; seed < 300; ++seed) {
    Dice dice(seed);
    Features features = random_features(dice);
    features.fixed = false;
    const AllocationProblem problem = random_buffers(dice, 40, features);
    const auto [packing, item_of, pinned] = packing::reduce(problem);
    Budget budget(std::nullopt, kUnlimited, nullptr);
    packing::FirstFit first_fit(packing);
    packing::Offsets offsets =
        first_fit.place(ranked(packing, packing::Ranking::earliest), budget).value();
    Count arena = height_of(packing, offsets);
    if (repair_windows(packing, first_fit.neighbours(), arena - 1, 6, offsets, budget)) {
      --arena;
      ++lowered;
    }
    std::vector<Count> of_buffers;
    for (const int item : item_of) of_buffers.push_back(item < 0 ? 0 : offsets[item]);
    ASSERT_EQ(find_violation(problem, of_buffers, arena), std::nullopt) << seed;
  }
  EXPECT_GT(lowered, 100);
}

TEST(Checker, AgreesWithAByteByByteComparison) {
  int valid = 0;
  constexpr int kCases = 4000;
  for (unsigned seed = 0; seed < kCases; ++seed) {
    Dice dice(seed);
    Features features = random_features(dice);
    features.alignment = features.fixed = false;
    const int count = dice.between(2, 6);
    const AllocationProblem problem = random_buffers(dice, count, features);
    std::vector<Count> offsets;
    bool collision = false;
    for (int a = 0; a < count; ++a) {
      offsets.push_back(dice.one_in(3) ? 0 : dice.between(0, 12));
      for (int b = 0; b < a; ++b) collision |= collide(problem, a, offsets[a], b, offsets[b]);
    }
    ASSERT_EQ(find_violation(problem, offsets, 100).has_value(), collision) << seed;
    valid += collision ? 0 : 1;
  }
  EXPECT_GT(valid, kCases / 5);
  EXPECT_LT(valid, kCases * 4 / 5);
}

}  // namespace
}  // namespace tilewright::testing
