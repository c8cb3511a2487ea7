#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <utility>

#include "random_graph.h"
#include "schedule/scheduler.h"
#include "schedule/search/placement.h"
#include "sim/schedule_simulator.h"
#include "support/effort.h"

namespace tilewright::schedule {
namespace {

Scheduled random_schedule(int seed, Objective objective, double seconds = 1000) {
  Random random(seed);
  const Network network = random_graph(random, random.between(2, 7), 9);
  return find_schedule(lower(network, random_small_chip(random, 250)),
                       {.objective = objective,
                        .steady = objective != Objective::memory && seed % 7 == 0,
                        .threads = 1,
                        .time_limit = seconds,
                        .proof_effort = 0});
}

double value_of(const Figures& figures, Objective objective) {
  const auto [energy, cycles] = figures.sums.cost;
  if (objective == Objective::memory) return static_cast<double>(figures.peak_bytes);
  return objective == Objective::energy   ? energy
         : objective == Objective::cycles ? cycles
                                          : energy * cycles;
}

void count_features(const Scheduled& found, std::map<std::string, int>& seen) {
  for (const Block& home : found.schedule.homes) {
    const Value& value = found.graph.values[home.value];
    if (home.memory == kNone || home.memory == value.offchip) continue;
    ++seen[value.storage == Storage::constant ? "constant for good" : "resident"];
  }
  for (const Step& step : found.graph.steps) {
    if (step.mapped > 0 && std::ssize(step.accesses) > step.mapped) ++seen["rider with an operand"];
  }
  for (const Group& group : found.schedule.groups) {
    if (group.decision.loops.size() == 2) ++seen["two loops"];
    if (group.stages.back().sums_home != kNone) ++seen["cut reduction"];
    for (int s = group.decision.first; s < group.decision.last; ++s) {
      if (found.graph.steps[s].layer.op == "Transpose") ++seen["tiled transpose"];
    }
    if (!group.held.empty()) ++seen["held weights"];
    for (const TileLoop& loop : group.decision.loops)
      ++seen[loop.keeps_halo ? "keep" : "recompute"];
  }
}

class Replay : public ::testing::TestWithParam<int> {};

TEST_P(Replay, AgreesOnRandomGraphsAndIsNeverWorseThanLayerByLayer) {
  const int graphs = at_effort(250);
  std::map<std::string, int> seen;
  for (int seed = GetParam() * graphs; seed < (GetParam() + 1) * graphs; ++seed) {
    SCOPED_TRACE(seed);
    const Objective objective = kScheduleObjectives[seed % kScheduleObjectives.size()];
    const Scheduled found = random_schedule(seed, objective);
    Movement moved;
    ASSERT_NO_THROW(moved = replay(found.graph, found.schedule));
    ASSERT_TRUE(moved == found.total.sums.movement);
    ASSERT_EQ(find_misplacement(found.graph, found.schedule), std::nullopt);
    ASSERT_LE(value_of(found.total, objective), value_of(found.layer_by_layer, objective));
    ASSERT_GE(moved.offchip_bits, found.least_offchip_bits);
    ASSERT_GE(found.total.sums.macs, found.layer_by_layer.sums.macs);
    count_features(found, seen);
  }
  if (cut_short()) return;
  for (const char* feature :
       {"constant for good", "resident", "rider with an operand", "two loops", "held weights",
        "keep", "recompute", "cut reduction", "tiled transpose"}) {
    EXPECT_GT(seen[feature], 0) << feature;
  }
}

INSTANTIATE_TEST_SUITE_P(Thousand, Replay, ::testing::Range(0, 4));

TEST(RealChips, SchedulesReplayAndGivePaddedAxesTheirRoom) {
  int padded = 0;
  for (int seed = 0; seed < at_effort(150); ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    const Network network = random_graph(random, random.between(2, 5), 7);
    Architecture chip = random_small_chip(random, 400);
    Layer none;
    add_random_effects(random, none, chip);
    for (Level& level : chip.levels) {
      // Registers could not hold a padded tile.
      auto* memory = std::get_if<Memory>(&level);
      if (memory != nullptr && memory->size < 8 * 128) memory->layouts = {};
      if (memory != nullptr && memory->size < 8 * 128) memory->compression = {};
    }
    const Objective objective = kScheduleObjectives[seed % kScheduleObjectives.size()];
    const Scheduled found = find_schedule(
        lower(network, chip),
        {.objective = objective, .threads = 1, .time_limit = 1000, .proof_effort = 0});
    ASSERT_TRUE(replay(found.graph, found.schedule) == found.total.sums.movement);
    ASSERT_EQ(find_misplacement(found.graph, found.schedule), std::nullopt);
    ASSERT_LE(value_of(found.total, objective), value_of(found.layer_by_layer, objective));
    for (const Block& home : found.schedule.homes) {
      const Value& value = found.graph.values[home.value];
      padded += home.size >= value.elements() * value.bits + 128 ? 1 : 0;
    }
  }
  if (cut_short()) return;
  EXPECT_GT(padded, 20);
}

TEST(OutOfTime, KernelsBorrowNestsThatReplay) {
  int fused = 0;
  for (int seed = 0; seed < 120; ++seed) {
    SCOPED_TRACE(seed);
    const Scheduled found =
        random_schedule(seed, kScheduleObjectives[seed % kScheduleObjectives.size()], 0);
    ASSERT_TRUE(replay(found.graph, found.schedule) == found.total.sums.movement);
    ASSERT_EQ(find_misplacement(found.graph, found.schedule), std::nullopt);
    fused += std::ssize(found.schedule.groups) < found.graph.step_count() ? 1 : 0;
  }
  EXPECT_GT(fused, 20);
}

// Applies `spoil` to the first group with rolling buffers of many schedules. Returns how many it
// changed, and how many of those the replay refused.
template <class Spoil>
std::pair<int, int> spoiled(Spoil spoil) {
  std::pair<int, int> counts;
  for (int seed = 0; seed < 30; ++seed) {
    Scheduled found = random_schedule(seed, Objective::memory);
    const auto group = std::ranges::find_if(found.schedule.groups,
                                            [](const Group& own) { return !own.buffers.empty(); });
    if (group == found.schedule.groups.end() || !spoil(found, *group)) continue;
    ++counts.first;
    try {
      replay(found.graph, found.schedule);
    } catch (const Infeasible&) {
      ++counts.second;
    }
  }
  return counts;
}

TEST(ReplayFaults, ABufferOnTheGroupsResult) {
  const auto [changed, refused] = spoiled([](Scheduled& found, Group& group) {
    const Block& result =
        found.schedule.homes[found.graph.steps[group.decision.last].accesses[0].value];
    group.buffers.back().offset = result.offset;
    return group.buffers.back().memory == result.memory;
  });
  EXPECT_GT(changed, 5);
  EXPECT_EQ(refused, changed);
}

TEST(ReplayFaults, AWindowThatIsTooSmall) {
  const auto [changed, refused] = spoiled([](Scheduled&, Group& group) {
    Count& extent = *std::ranges::max_element(group.buffers.back().window);
    return std::exchange(extent, 1) > 2;
  });
  EXPECT_GT(changed, 5);
  EXPECT_EQ(refused, changed);
}

TEST(ReplayFaults, ATileThatIsLeftOut) {
  const auto [changed, refused] = spoiled([](Scheduled& found, Group& group) {
    --group.stages.back().slicings[0].spans.back().tiles;
    const int result = found.graph.steps[group.decision.last].accesses[0].value;
    return found.graph.values[result].last == found.graph.step_count();
  });
  EXPECT_GT(changed, 2);
  EXPECT_EQ(refused, changed);
}

}  // namespace
}  // namespace tilewright::schedule
