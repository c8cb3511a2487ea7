#include "model/timing/port_timing.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "model/cost.h"
#include "model/small_chip.h"
#include "model/traffic/capacity.h"
#include "model/traffic/traffic.h"
#include "support/random_problem.h"

namespace tilewright {
namespace {

PortTiming timed(const Problem& problem, std::vector<NestEntry> nest) {
  return evaluate(problem, resolve(problem, {.nest = std::move(nest)})).timing.ports.value();
}

// Each row of 8 weights serves 4 rows of inputs, for 32 cycles.
const std::vector<NestEntry> kRowByRow{keep("input"),  Loop{"n", 5}, keep("weight"),
                                       keep("output"), Loop{"m", 4}, Loop{"k", 8}};

TEST(PortTiming, TransfersThatFitTheirWindowsDoNotStall) {
  const PortTiming timing = timed(SmallChip{4, 5, 8}.problem(), kRowByRow);
  EXPECT_EQ(timing.phases.compute, 160);
  EXPECT_EQ(timing.phases.stall, 0);
  EXPECT_EQ(timing.phases.loading, 32);  // The inputs; the first weights load beside them.
  EXPECT_EQ(timing.phases.unloading, 4);
  EXPECT_EQ(timing.ports.at(0).slack, 160 - 4 * 8 - 4 * 4);
}

TEST(PortTiming, ASingleBufferRefillsOnlyInTheLastPassOverItsTile) {
  SmallChip chip{4, 5, 8};
  chip.bytes[Role::weight] = 8;
  Problem problem = chip.problem();
  problem.memories[0].ports[0].bandwidth = 4;
  const PortTiming timing = timed(problem, kRowByRow);
  const PortTransfer& weights = timing.ports.at(0).transfers.at(1);
  EXPECT_FALSE(timing.links[weights.link].double_buffered);
  EXPECT_EQ(weights.period, 32);
  EXPECT_EQ(weights.window, 8);
  EXPECT_EQ(weights.duration, 16);
  EXPECT_EQ(timing.phases.stall, (16 - 8) * 4);
  EXPECT_EQ(timing.links[weights.link].average[Direction::read], 2);
  EXPECT_EQ(timing.links[weights.link].instantaneous[Direction::read], 8);
}

TEST(PortTiming, SeveralCyclesPerStepWidenTheWindows) {
  SmallChip chip{4, 5, 8};
  chip.bytes[Role::weight] = 8;
  Problem problem = chip.problem();
  problem.memories[0].ports[0].bandwidth = 4;
  problem.compute.cycles = 2;
  const Phases phases = timed(problem, kRowByRow).phases;
  EXPECT_EQ(phases.compute, 320);
  EXPECT_EQ(phases.stall, 0);
}

TEST(PortTiming, LoadsThroughOnePortRunInSeriesWhereItHasNoTimeToSpare) {
  const PortTiming timing = timed(SmallChip{1, 1, 16}.problem(),
                                  {keep("weight"), keep("input"), keep("output"), Loop{"k", 16}});
  EXPECT_EQ(timing.phases.loading, 16);  // 16 + 16 + 1 cycles of the port fit in the 33 taken.
  Problem slow = SmallChip{1, 1, 16}.problem();
  slow.memories[0].ports[0].bandwidth = 1;
  EXPECT_EQ(
      timed(slow, {keep("weight"), keep("input"), keep("output"), Loop{"k", 16}}).phases.loading,
      128 + 128);
}

TEST(PortTiming, RaggedTilesMoveTheWholeTensor) {
  const PortTiming timing =
      timed(SmallChip{1, 1, 10}.problem(),
            {keep("output"), Loop{"k", 3}, keep("weight"), keep("input"), Loop{"k", 4}});
  EXPECT_EQ(timing.phases.compute, 10);
  const LinkSummary& weights = timing.links[timing.ports.at(0).transfers.at(1).link].summary;
  EXPECT_EQ(weights.count, 3);
  EXPECT_DOUBLE_EQ(weights.count * weights.bits[Direction::read], 80);
  EXPECT_GE(timing.phases.total(), 21);
}

// Calls `check` with random mappings that fit.
template <class Check>
void for_random_mappings(const CaseKnobs& knobs, Check check) {
  int fitted = 0;
  for (std::uint64_t seed = 1; seed <= 3000; ++seed) {
    const RandomCase drawn = random_case(seed, knobs);
    const Traffic traffic = count_traffic(drawn.problem, drawn.nest);
    if (overfilled(drawn.problem, traffic)) continue;
    SCOPED_TRACE(seed);
    ++fitted;
    PortTimer timer(drawn.problem);
    check(timer, summarize_links(drawn.problem, drawn.nest, traffic),
          static_cast<double>(traffic.steps));
  }
  EXPECT_GT(fitted, 500);
}

TEST(PortTiming, NoPhaseIsNegativeAndTheStatedBoundsHold) {
  for_random_mappings(
      {.chip = {.most_tile_elements = 200}}, [](PortTimer& timer, const auto& links, double steps) {
        const Phases phases = timer.time(links, steps);
        ASSERT_GE(std::min({phases.stall, phases.loading, phases.unloading}), 0);
        std::vector<double> steady(timer.ports().size());
        std::vector<double> whole(timer.ports().size());
        std::array<double, kMaxOperands> edges{};
        LinkBound lower_bound;
        for (const LinkSummary& link : links) {
          timer.lower_bound_of(link, steps, lower_bound);
          edges[link.operand] += lower_bound.edge;
          for (std::size_t p = 0; p < steady.size(); ++p) {
            steady[p] += lower_bound.steady[p];
            whole[p] += lower_bound.whole[p];
          }
        }
        const double ends = edges[0] + *std::max_element(edges.begin() + 1, edges.end());
        const double cycles = phases.total() * (1 + 1e-12);
        ASSERT_GE(cycles, phases.compute + ends);
        for (std::size_t p = 0; p < steady.size(); ++p) {
          ASSERT_GE(cycles, steady[p] + ends);
          ASSERT_GE(cycles, whole[p]);
        }
      });
}

TEST(PortTiming, OpenCyclesAreThoseOfACycleByCycleTable) {
  int partly_open = 0;
  const CaseKnobs knobs{.chip = {.most_tile_elements = 30}, .mapping = {.ragged = false}};
  for_random_mappings(knobs, [&](PortTimer& timer, const auto& links, double steps) {
    const PortTiming timing = timer.explain(links, steps);
    const double step_cycles = timing.phases.compute / steps;
    for (const PortUse& port : timing.ports) {
      double open = 0;
      for (Count step = 0; step < static_cast<Count>(steps); ++step) {
        const auto is_open = [&](const PortTransfer& transfer) {
          return step % std::llround(transfer.period / step_cycles) <
                 std::llround(transfer.window / step_cycles);
        };
        if (std::ranges::any_of(port.transfers, is_open)) open += step_cycles;
      }
      partly_open += open > 0 && open < timing.phases.compute ? 1 : 0;
      ASSERT_NEAR(port.open, open, 1e-6);
    }
  });
  EXPECT_GT(partly_open, 0);
}

}  // namespace
}  // namespace tilewright
