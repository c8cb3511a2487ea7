#include <gtest/gtest.h>

#include <algorithm>
#include <limits>

#include "all_schedules.h"
#include "random_graph.h"
#include "schedule/fusion/loads.h"
#include "schedule/scheduler.h"
#include "schedule/search/kernel_mapper.h"
#include "schedule/search/placement.h"
#include "support/effort.h"

namespace tilewright::schedule {
namespace {

constexpr double kNever = std::numeric_limits<double>::infinity();

double least_by_brute_force(const StepGraph& graph, Objective objective) {
  Budget ample(std::nullopt, kUnlimited, nullptr);
  const Patience endless(ample, std::nullopt);
  KernelMapper mapper(
      graph,
      {.objective = objective == Objective::cycles ? Objective::cycles : Objective::energy,
       .threads = 1},
      endless);
  const auto price = [&](Schedule& schedule) {
    if (objective == Objective::memory) return static_cast<double>(peak_bytes(graph, schedule));
    for (const KernelMapper::GroupMapping& outcome : mapper.map(graph, schedule.groups, ample)) {
      if (!outcome.mapped) return kNever;
    }
    const Cost cost = cost_of(graph, schedule).cost;
    return objective == Objective::energy ? cost.energy_pj : cost.cycles;
  };
  double least = kNever;
  for_each_schedule(graph, objective != Objective::memory,
                    [&](Schedule& schedule) { least = std::min(least, price(schedule)); });
  return least;
}

// Layers then wait for their epilogues.
void add_slow_vector_unit(Architecture& chip) {
  chip.units.push_back({.below = std::get<Memory>(chip.levels.at(1)).name,
                        .levels = {Compute{.name = "vector", .pj = 1, .cycles = 20}},
                        .runs = {"elementwise"}});
}

ScheduleOptions thorough(Objective objective) {
  return {.objective = objective, .threads = 1, .time_limit = 1000, .proof_effort = 100'000};
}

class Optimality : public ::testing::TestWithParam<Objective> {};

TEST_P(Optimality, TheSearchEqualsBruteForce) {
  const Objective objective = GetParam();
  int proofs = 0;
  int fused = 0;
  for (int seed = 0; seed < at_effort(40); ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    const Network network = random_graph(random, random.between(2, 4), 5);
    Architecture chip = random_small_chip(random, 70);
    if (seed % 3 == 0) add_slow_vector_unit(chip);
    const StepGraph plain = lower(network, chip);
    const StepGraph graph = with_free_fusions(plain);
    const StepGraph loaded = with_loads(graph);
    if (loaded.step_count() > 4) continue;
    const Scheduled found = find_schedule(plain, thorough(objective));
    double least = least_by_brute_force(graph, objective);
    if (objective != Objective::memory && has_loads(loaded))
      least = std::min(least, least_by_brute_force(loaded, objective));
    const Cost& cost = found.total.sums.cost;
    const double value = objective == Objective::memory
                             ? static_cast<double>(found.total.peak_bytes)
                         : objective == Objective::energy ? cost.energy_pj
                                                          : cost.cycles;
    // Brute force leaves out the partial sums that spill into the arena.
    if (objective != Objective::memory || found.proven) {
      EXPECT_NEAR(value, least, 1e-6 * least);
    }
    EXPECT_GE(value, least * (1 - 1e-6));
    proofs += found.proven ? 1 : 0;
    fused += std::ssize(found.schedule.groups) < found.graph.step_count() ? 1 : 0;
  }
  if (cut_short()) return;
  EXPECT_GE(proofs, 20);
  EXPECT_GE(fused, 2);
}

INSTANTIATE_TEST_SUITE_P(Aims, Optimality,
                         ::testing::Values(Objective::energy, Objective::cycles,
                                           Objective::memory));

TEST(Monotony, MoreMemoryNeverWorsensAProvenSchedule) {
  int gains = 0;
  for (int seed = 0; seed < 15; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    const Network network = random_graph(random, 3, 5);
    Architecture chip = random_small_chip(random, 16);
    Memory& sram = std::get<Memory>(*std::ranges::find_if(
        chip.levels, [](const Level& level) { return std::get<Memory>(level).name == "sram"; }));
    double before = kNever;
    for (const Count bytes : {16, 32, 64, 512}) {
      sram.size = 8 * bytes;
      const Scheduled found = find_schedule(lower(network, chip), thorough(Objective::energy));
      const double energy = found.total.sums.cost.energy_pj;
      if (found.proven) {
        EXPECT_LE(energy, before * (1 + 1e-6));
        gains += energy < before && before != kNever ? 1 : 0;
      }
      before = std::min(before, energy);
    }
  }
  EXPECT_GE(gains, 10);
}

}  // namespace
}  // namespace tilewright::schedule
