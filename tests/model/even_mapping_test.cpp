#include <gmock/gmock.h>

#include "../sim/difference.h"
#include "examples.h"
#include "model/traffic/traffic.h"
#include "sim/layer_simulator.h"
#include "support/random_problem.h"

namespace tilewright {
namespace {

using ::testing::HasSubstr;

Count count_of(const Problem& problem, const std::vector<Loop>& loops, int operand, int level,
               Direction direction = Direction::fill) {
  return simulate(problem, even_nest(problem, loops))
      .operands[operand][level]
      .flows[direction]
      .elements;
}

RandomCase random_even_case(int seed) {
  RandomCase drawn = random_case(seed, {.layer = {.sequential = false}});
  Random random(seed);
  drawn.problem.assume.reuse_across_levels = random.percent(50);
  drawn.problem.assume.overlap_across_arrays = random.percent(50);
  for (Memory& memory : drawn.problem.memories) {
    memory.assume.overlap_after_reuse = random.percent(50);
    if (memory.assume.rounding == Rounding::total) memory.clusters = random.between(1, 4);
  }
  drawn.nest = raise_marks(drawn.problem, to_levels(drawn.problem, drawn.nest));
  return drawn;
}

TEST(EvenMapping, TheSimulatorAgreesWithTheModel) {
  for (int seed = 0; seed < 3000; ++seed) {
    const auto [layer, chip, mapping, problem, nest] = random_even_case(seed);
    ASSERT_EQ(difference(simulate(problem, nest), count_traffic(problem, nest)), "") << seed;
  }
}

TEST(EvenMapping, ComesBackFromItsMarksAndItsNames) {
  for (int seed = 0; seed < 3000; ++seed) {
    const auto [layer, chip, mapping, problem, nest] = random_even_case(seed);
    ASSERT_EQ(why_uneven(problem, nest), "") << seed;
    ASSERT_EQ(raise_marks(problem, to_levels(problem, nest)), nest) << seed;
    ASSERT_EQ(resolve(problem, to_mapping(problem, nest)), nest) << seed;
  }
}

TEST(EvenMapping, ANestCalledEvenHasTheTilesOfItsLevels) {
  int even = 0;
  for (int seed = 0; seed < 3000; ++seed) {
    const auto [layer, chip, mapping, problem, nest] =
        random_case(seed, {.mapping = {.ragged = false}});
    if (!why_uneven(problem, nest).empty()) continue;
    ++even;
    const Traffic own = count_traffic(problem, nest);
    const Traffic raised = count_traffic(problem, raise_marks(problem, to_levels(problem, nest)));
    for (std::size_t o = 0; o < own.operands.size(); ++o) {
      for (std::size_t i = 1; i < own.operands[o].size(); ++i) {
        ASSERT_EQ(own.operands[o][i].tile, raised.operands[o][i].tile) << describe(problem, nest);
      }
    }
  }
  EXPECT_GT(even, 300);
  EXPECT_LT(even, 2700);
}

TEST(EvenMapping, ReuseMayStopAtTheParentsLevel) {
  Problem problem = problem_of(kProduct, {{"m", 1}, {"k", 1}, {"n", 6}},
                               {plain_memory("a"), plain_memory("b"), plain_memory("c")});
  problem.assume.compute_holds[Role::weight] = true;
  const std::vector<Loop> loops{{"n", 2, "a"}, {"n", 3, "b"}};
  EXPECT_EQ(count_of(problem, loops, kWeight, 2), 1);
  EXPECT_EQ(count_of(problem, loops, kWeight, 2, Direction::read), 1);
  problem.assume.reuse_across_levels = false;
  EXPECT_EQ(count_of(problem, loops, kWeight, 2), 2);
  EXPECT_EQ(count_of(problem, loops, kWeight, 2, Direction::read), 6);
}

TEST(EvenMapping, OverlapMayBeLostUnderALoopOfReuse) {
  Problem problem =
      problem_of(kWindow, {{"m", 2}, {"p", 4}, {"r", 3}}, {plain_memory("a"), plain_memory("b")});
  const std::vector<Loop> loops{{"p", 4, "a"}, {"m", 2, "a"}, {"r", 3, "b"}};
  EXPECT_EQ(count_of(problem, loops, kInput, 1), 6);
  problem.memories[0].assume.overlap_after_reuse = false;
  EXPECT_EQ(count_of(problem, loops, kInput, 1), 12);
}

TEST(EvenMapping, OverlapMayBeLostAcrossAnArray) {
  Problem problem = problem_of(kWindow, {{"m", 1}, {"p", 4}, {"r", 6}},
                               {plain_memory("a"), Array{"pes", 2}, plain_memory("b")});
  const std::vector<Loop> loops{{"p", 4, "a"}, {"r", 2, "pes"}, {"r", 3, "b"}};
  EXPECT_EQ(count_of(problem, loops, kInput, 1), 2 * 6);
  problem.assume.overlap_across_arrays = false;
  EXPECT_EQ(count_of(problem, loops, kInput, 1), 2 * 12);
}

TEST(EvenMapping, SaysWhichMarkIsUneven) {
  const Problem problem =
      problem_of(kProduct, {{"m", 2}, {"k", 2}, {"n", 1}}, {plain_memory("a"), plain_memory("b")});
  const Mapping mapping{
      .nest = {Mark{"b", "weight"}, Loop{"k", 2}, Mark{"b", "input"}, Loop{"m", 2}}};
  EXPECT_THAT(why_uneven(problem, resolve(problem, mapping)),
              HasSubstr("'b' keeps 'W' above the loop over 'k'"));
}

TEST(EvenMapping, RefusesLevelsOutOfOrderOrInPart) {
  const Problem problem =
      problem_of(kProduct, {{"m", 2}, {"k", 2}, {"n", 1}}, {plain_memory("a"), plain_memory("b")});
  for (const char* second : {"a", ""}) {
    const Mapping mapping{.nest = {Loop{"k", 2, "", 0, "b"}, Loop{"m", 2, "", 0, second}}};
    EXPECT_THROW(resolve(problem, mapping), BadInput);
  }
}

}  // namespace
}  // namespace tilewright
