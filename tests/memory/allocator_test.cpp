#include "memory/allocator/allocator.h"

#include <gmock/gmock.h>

#include "core/base/error.h"
#include "io/csv/buffers.h"
#include "io/text/file.h"
#include "memory/checker.h"
#include "random_buffers.h"
#include "support/shared.h"

namespace tilewright::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Optional;

AllocationProblem long_lives(int count) {
  Dice dice(1);
  AllocationProblem problem;
  for (int index = 0; index < count; ++index) {
    const Count first = dice.between(0, count);
    problem.buffers.push_back(
        {"", dice.between(1, 4096), first, first + dice.between(0, count / 4)});
  }
  return problem;
}

TEST(Allocator, PlansNothing) {
  const Allocation plan = allocate({});
  EXPECT_EQ(plan.arena, 0);
  EXPECT_TRUE(plan.proven);
}

TEST(Allocator, BeatsLargestFirst) {
  const Allocation plan =
      allocate({{{"a", 960, 0, 1}, {"b", 640, 1, 2}, {"c", 640, 2, 3}, {"d", 800, 3, 4}}});
  EXPECT_EQ(plan.arena, 1600);
  EXPECT_TRUE(plan.proven);
}

TEST(Allocator, PadsAllButTheTopBuffer) {
  const Allocation plan =
      allocate({{{"a", 17, 0, 0, 16}, {"b", 30, 0, 0, 16}, {"c", 8, 0, 0, 16}}});
  EXPECT_EQ(plan.arena, 32 + 16 + 17);
  EXPECT_TRUE(plan.proven);
}

TEST(Allocator, AnAliasThatLivesOnForbidsWorkInPlace) {
  AllocationProblem problem{{{"in", 8, 0, 1}, {"view", 8, 0, 2}, {"out", 8, 1, 2}},
                            {{Share::in_place, 0, 2}}};
  EXPECT_EQ(allocate(problem).arena, 16);
  problem.sharing.push_back({Share::alias, 0, 1});
  EXPECT_EQ(allocate(problem).arena, 16);
  problem.buffers[1].last = 0;
  EXPECT_EQ(allocate(problem).arena, 8);
}

// Each output lies 10 below its input, so the chain drifts, and no single step shows the optimum.
TEST(Allocator, ProvesAChainOfOverlaps) {
  AllocationProblem problem;
  for (int index = 0; index < 6; ++index) {
    problem.buffers.push_back({"", 100, index, index + 1});
    if (index > 0) problem.sharing.push_back({Share::overlap, index - 1, index, 10});
  }
  const Allocation plan = allocate(problem);
  EXPECT_THAT(plan.offsets, ElementsAre(50, 40, 30, 20, 10, 0));
  EXPECT_TRUE(plan.proven);
}

TEST(Allocator, NamesFixedBuffersThatCollide) {
  const AllocationProblem problem{{{"a", 8, 0, 3, 1, 0}, {"b", 8, 3, 5, 1, 4}}};
  EXPECT_THAT([&] { allocate(problem); }, ::testing::ThrowsMessage<Infeasible>(
                                              HasSubstr("'a' and 'b' both hold byte 4 at step 3")));
}

TEST(Allocator, RefusesSizesThatCouldOverflow) {
  EXPECT_THROW(allocate({{{"a", kMaxTotalBytes}, {"b", 1}}}), BadInput);
  EXPECT_EQ(allocate({{{"a", kMaxTotalBytes - 1}, {"b", 1}}}).arena, kMaxTotalBytes);
}

TEST(Allocator, ClaimsNothingWhenStopped) {
  const AllocationProblem problem = long_lives(2000);
  const std::atomic<bool> stop = true;
  const Allocation first = allocate(problem, {.stop = &stop});
  EXPECT_FALSE(first.proven);
  EXPECT_EQ(allocate(problem, {.capacity = first.lower_bound, .time_limit = 0}).fit,
            Fit::out_of_time);
  EXPECT_EQ(allocate(problem, {.capacity = first.lower_bound - 1}).fit, Fit::impossible);
}

TEST(Allocator, StartsFromValidHints) {
  AllocationProblem problem = long_lives(300);
  const Count quick = allocate(problem, {.time_limit = 0}).arena;
  const Allocation better = allocate(problem, {.capacity = quick - 1});
  ASSERT_LT(better.arena, quick);
  for (std::size_t index = 0; index < better.offsets.size(); ++index) {
    problem.buffers[index].hint = better.offsets[index];
  }
  EXPECT_EQ(allocate(problem, {.time_limit = 0}).offsets, better.offsets);
}

TEST(Allocator, PacksManyLongLivesAroundFixedOnes) {
  AllocationProblem problem = long_lives(20'000);
  const Allocation free = allocate(problem, {.time_limit = 0});
  EXPECT_LT(free.arena, free.lower_bound * 105 / 100);
  const auto with_fixed = [&](std::size_t every) {
    for (std::size_t index = 0; index < free.offsets.size(); index += every) {
      problem.buffers[index].offset = free.offsets[index];
    }
    return allocate(problem, {.time_limit = 0});
  };
  EXPECT_LT(with_fixed(1000).arena, free.lower_bound * 110 / 100);
  const Allocation among_many = with_fixed(10);
  EXPECT_EQ(among_many.offsets[10], free.offsets[10]);
  EXPECT_LT(among_many.arena, free.lower_bound * 110 / 100);
  EXPECT_EQ(with_fixed(1).offsets, free.offsets);
}

TEST(Allocator, RepairsALongProblemWindowByWindow) {
  Dice dice(2);
  AllocationProblem problem;
  for (int index = 0; index < 15'000; ++index) {
    problem.buffers.push_back({"", dice.between(1, 4096), index, index + dice.between(1, 20)});
  }
  EXPECT_TRUE(allocate(problem).proven);
}

TEST(Allocator, FitsTheHardInstances) {
  SKIP_WITHOUT_SHARED();
  for (const char name : std::string("ABCDEFGHIJK")) {
    const std::string path =
        shared_folder() / "peers/minimalloc" / (name + std::string(".1048576.csv"));
    Notices notices;
    const BufferTable table = read_buffer_csv(read_file(path), path, 1, notices);
    EXPECT_EQ(allocate(table.problem, {.capacity = 1 << 20}).fit, Fit::fits) << name;
  }
}

TEST(Checker, NamesEachKindOfFault) {
  const AllocationProblem problem{{{"a", 4, 0, 0, 4}, {"b", 4, 1, 1, 1, 8}, {"c", 4, 2, 2}},
                                  {{Share::alias, 0, 2}}};
  const auto fault = [&](const std::vector<Count>& offsets) {
    return find_violation(problem, offsets, 12);
  };
  EXPECT_EQ(fault({4, 8, 4}), std::nullopt);
  EXPECT_THAT(fault({4, 8}), Optional(HasSubstr("have 2 offsets")));
  EXPECT_THAT(fault({-4, 8, -4}), Optional(HasSubstr("not within")));
  EXPECT_THAT(fault({12, 8, 12}), Optional(HasSubstr("not within")));
  EXPECT_THAT(fault({2, 8, 2}), Optional(HasSubstr("no multiple of 4")));
  EXPECT_THAT(fault({4, 0, 4}), Optional(HasSubstr("fixed at 8")));
  EXPECT_THAT(fault({4, 8, 0}), Optional(HasSubstr("aliases")));
}

}  // namespace
}  // namespace tilewright::testing
