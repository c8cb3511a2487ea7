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

namespace tilewright::sched {
namespace {

constexpr double kNever = std::numeric_limits<double>::infinity();

double least_by_brute_force(const Dataflow& flow, Aim aim) {
  KernelMapper mapper(
      flow,
      {.objective = aim == Aim::cycles ? Objective::cycles : Objective::energy, .threads = 1});
  const auto price = [&](Schedule& schedule) {
    if (aim == Aim::memory) return static_cast<double>(peak_bytes(flow, schedule));
    std::vector<Group*> groups;
    for (Group& group : schedule.groups) groups.push_back(&group);
    for (const KernelMapper::Outcome& outcome : mapper.map(flow, groups, 1000)) {
      if (!outcome.mapped) return kNever;
    }
    const Cost cost = bill_of(flow, schedule).cost;
    return aim == Aim::energy ? cost.energy_pj : cost.cycles;
  };
  double least = kNever;
  for_each_schedule(flow, aim != Aim::memory,
                    [&](Schedule& schedule) { least = std::min(least, price(schedule)); });
  return least;
}

// Layers then wait for their riders.
void add_slow_vector_unit(Architecture& chip) {
  chip.units.push_back({.below = std::get<Memory>(chip.levels.at(1)).name,
                        .levels = {Compute{.name = "vector", .pj = 1, .cycles = 20}},
                        .runs = {"elementwise"}});
}

ScheduleOptions thorough(Aim aim) {
  return {.aim = aim, .threads = 1, .time_limit = 1000, .proof_effort = 100'000};
}

class Optimality : public ::testing::TestWithParam<Aim> {};

TEST_P(Optimality, TheSearchEqualsBruteForce) {
  const Aim aim = GetParam();
  int proofs = 0;
  int fused = 0;
  for (int seed = 0; seed < at_effort(40); ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    const Network network = random_graph(random, random.between(2, 4), 5);
    Architecture chip = random_small_chip(random, 70);
    if (seed % 3 == 0) add_slow_vector_unit(chip);
    const Dataflow plain = lower(network, chip);
    const Dataflow flow = with_free_fusions(plain);
    const Dataflow loaded = with_loads(flow);
    if (loaded.step_count() > 4) continue;
    const Scheduled found = find_schedule(plain, thorough(aim));
    double least = least_by_brute_force(flow, aim);
    if (aim != Aim::memory && has_loads(loaded))
      least = std::min(least, least_by_brute_force(loaded, aim));
    const Cost& cost = found.total.bill.cost;
    const double value = aim == Aim::memory   ? static_cast<double>(found.total.peak_bytes)
                         : aim == Aim::energy ? cost.energy_pj
                                              : cost.cycles;
    // Brute force leaves out the partial sums that spill into the arena.
    if (aim != Aim::memory || found.proven) {
      EXPECT_NEAR(value, least, 1e-6 * least);
    }
    EXPECT_GE(value, least * (1 - 1e-6));
    proofs += found.proven ? 1 : 0;
    fused += std::ssize(found.schedule.groups) < found.flow.step_count() ? 1 : 0;
  }
  if (cut_short()) return;
  EXPECT_GE(proofs, 20);
  EXPECT_GE(fused, 2);
}

INSTANTIATE_TEST_SUITE_P(Aims, Optimality,
                         ::testing::Values(Aim::energy, Aim::cycles, Aim::memory));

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
      const Scheduled found = find_schedule(lower(network, chip), thorough(Aim::energy));
      const double energy = found.total.bill.cost.energy_pj;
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
}  // namespace tilewright::sched
