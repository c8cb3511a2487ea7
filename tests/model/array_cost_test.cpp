#include <gtest/gtest.h>

#include "examples.h"
#include "model/energy/interconnect.h"
#include "model/figures.h"
#include "model/traffic/traffic.h"
#include "sim/layer_simulator.h"
#include "support/random_problem.h"

namespace tilewright {
namespace {

TEST(Interconnect, ABusPaysForEveryElementThatTheSimulatorDelivers) {
  const CaseKnobs knobs{.layer = {.windows = false},
                        .chip = {.most_arrays = 1, .assumptions = false},
                        .mapping = {.ragged = false}};
  int crossed = 0;
  for (int seed = 0; seed < 1000; ++seed) {
    RandomCase drawn = random_case(seed, knobs);
    Problem& problem = drawn.problem;
    if (problem.arrays.empty()) continue;
    problem.arrays[0].interconnect = Interconnect::bus;
    problem.arrays[0].hop_pj = 0.5;
    problem.assume.partial_sums_to_all = true;
    const auto serves = [&](int level) {
      return level == kComputeUnit ? 0 : problem.serves[level];
    };
    double delivered = 0;
    simulate(problem, drawn.nest, [&](const Transfer& transfer) {
      if (serves(transfer.from) == serves(transfer.to)) return;
      if (problem.layer.operands[transfer.operand].bits == 0) return;
      delivered += static_cast<double>(transfer.elements);
    });
    crossed += delivered > 0 ? 1 : 0;
    ASSERT_EQ(evaluate(problem, drawn.nest).energy.interconnect_pj, delivered / 2) << seed;
  }
  EXPECT_GT(crossed, 300);
}

TEST(Interconnect, AFoldedLoopHopsOverTheInnerOne) {
  const auto axis = [](const char* name) {
    return Array{.name = name, .size = 6, .interconnect = Interconnect::neighbor, .hop_pj = 1};
  };
  const Problem problem = problem_of(kProduct, {{"m", 2}, {"k", 3}, {"n", 5}},
                                     {plain_memory("a"), axis("rows"), axis("cols")});
  const Nest nest = even_nest(problem, {{"m", 2, "rows"}, {"k", 3, "rows"}, {"n", 5, "cols"}});
  const auto price = [&](int operand) {
    return interconnect_price(problem, {operand, 0}, nest.loops, operand == kOutput);
  };
  EXPECT_EQ(price(kWeight), 5);
  EXPECT_EQ(price(kOutput), 3);
  EXPECT_EQ(price(kInput), 1 + 2 * 3);
  EXPECT_EQ(evaluate(problem, nest).energy.interconnect_pj, 6 * 5 + 10 * 3 + 15 * 7);
}

// Each position starts a tile once it is free and its neighbour has finished with that tile.
double run_pipeline(int positions, int tiles, double cycles_per_tile) {
  std::vector<double> free_at(positions);
  for (int tile = 0; tile < tiles; ++tile) {
    double ready = 0;
    for (double& end : free_at) ready = end = std::max(end, ready) + cycles_per_tile;
  }
  return free_at.back();
}

TEST(WarmUp, EqualsThatOfAPipelineRunTileByTile) {
  Random random(1);
  for (int i = 0; i < 200; ++i) {
    const int positions = random.between(1, 6);
    const int runs = random.between(1, 3);
    const int tiles = random.between(1, 4);
    const int steps = random.between(1, 4);
    const Problem problem =
        problem_of(kProduct, {{"m", runs * tiles}, {"k", positions}, {"n", steps}},
                   {plain_memory("a"), plain_memory("b"),
                    Array{.name = "pes", .size = positions, .pipelined = true}, plain_memory("c")});
    const Nest nest = even_nest(
        problem, {{"m", runs, "a"}, {"m", tiles, "b"}, {"k", positions, "pes"}, {"n", steps, "c"}});
    const LayerCost cost = evaluate(problem, nest);
    ASSERT_DOUBLE_EQ(cost.timing.cycles, runs * run_pipeline(positions, tiles, steps));
    ASSERT_DOUBLE_EQ(level_figures(problem, nest, cost)[1].stall_cycles,
                     cost.timing.warm_up_cycles);
  }
}

TEST(WarmUp, OnlyAddsTimeAndStallsSumToTheDelay) {
  for (int seed = 0; seed < 2000; ++seed) {
    RandomCase drawn = random_case(seed);
    const double plain = evaluate(drawn.problem, drawn.nest).timing.cycles;
    for (Array& array : drawn.problem.arrays) array.pipelined = true;
    const LayerCost cost = evaluate(drawn.problem, drawn.nest);
    ASSERT_GE(cost.timing.cycles, plain) << seed;
    if (cost.timing.ports) continue;
    double cycles = cost.timing.compute_cycles;
    for (const LevelFigures& level : level_figures(drawn.problem, drawn.nest, cost)) {
      cycles += level.stall_cycles;
    }
    ASSERT_NEAR(cycles, cost.timing.cycles, 1e-9 * cycles) << seed;
  }
}

TEST(Figures, ABlockCountsCopiesButNotHalos) {
  const Problem problem = problem_of(kWindow, {{"m", 2}, {"p", 8}, {"r", 3}},
                                     {plain_memory("a"), Array{"pes", 5}, plain_memory("b")});
  const Nest nest = even_nest(
      problem, {{"p", 2, "a"}, {"m", 2, "pes"}, {"p", 2, "pes"}, {"p", 2, "b"}, {"r", 3, "b"}});
  const LayerCost cost = evaluate(problem, nest);
  const auto tiles = tile_figures(problem, nest, cost.traffic);
  EXPECT_EQ(tensor_elements(problem, kInput), 10);
  EXPECT_EQ(tiles[kInput][1].bank, 4);
  EXPECT_EQ(tiles[kInput][1].block, 2 * 6);
  EXPECT_EQ(tiles[kWeight][0].accesses_per_element, 1);
  EXPECT_EQ(ideal_cycles(problem), 10);
  EXPECT_DOUBLE_EQ(wart_of(problem, cost, 2), 2 * 48 * 0.64 / (cost.energy.total_pj * 12));
}

}  // namespace
}  // namespace tilewright
