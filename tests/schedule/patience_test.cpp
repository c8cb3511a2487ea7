// A time limit or a stop ends the first answers too. These tests count searches, and never time.
#include <fmt/format.h>

#include <algorithm>

#include "../io/files.h"
#include "commands/schedule.h"
#include "core/mapping/even_mapping.h"
#include "io/text/yaml.h"
#include "model/traffic/traffic.h"
#include "model/validity.h"
#include "schedule/search/kernel_mapper.h"

namespace tilewright::schedule {
namespace {

constexpr int kLayers = 300;
constexpr const char* kChip = R"(
levels:
  - {memory: dram, read_pj: 100, write_pj: 100, bandwidth: 8}
  - {memory: sram, size: 2 KiB, read_pj: 4, write_pj: 4}
  - {array: lanes, size: 4}
  - {memory: regs, size: 8 B, read_pj: 1, write_pj: 1}
  - {compute: mac, pj: 1}
)";

std::string distinct_layers(const std::string& more = "") {
  std::string text = "layers:\n";
  for (int i = 0; i < kLayers; ++i) {
    text += fmt::format(
        "  - {{name: l{}, einsum: 'O[m,k] += W[k,c] * I[m,c]', sizes: {{m: 6, k: {}, c: "
        "{}}}{}{}}}\n",
        i, i + 9, i + 8, i > 0 ? fmt::format(", from: {{I: l{}}}", i - 1) : "", more);
  }
  return text;
}

class Hurried : public testing::WithFiles {
 protected:
  // Lays each layer out alone, for a mapper whose patience has run out.
  void lay_out_all(const std::string& constraints, const std::string& more = "") {
    const Job job = load(distinct_layers(more), constraints + kChip);
    graph = lower(job.network, job.chip.value());
    groups = lay_out(graph, layer_by_layer(graph), offchip_homes(graph), capacities_of(graph))
                 .value()
                 .groups;
  }

  void expect_valid_nests() const {
    for (const Group& group : groups) {
      const Kernel& kernel = group.stages.front().kernels.front();
      const Constraints& constraints = graph.steps[group.decision.first].constraints;
      const Traffic traffic = count_traffic(kernel.problem, kernel.nest);
      EXPECT_EQ(traffic.points, kernel.layer.points());
      EXPECT_TRUE(violations_of(kernel.problem, kernel.nest, traffic, constraints).empty());
      EXPECT_EQ(constraints.even ? why_uneven(kernel.problem, kernel.nest) : "", "");
      Count product = 1;
      for (const NestLoop& loop : kernel.nest.loops) product *= loop.factor;
      EXPECT_TRUE(!constraints.divisors || product == traffic.points);
    }
  }

  StepGraph graph;
  std::vector<Group> groups;
  Budget budget{std::nullopt, 0, nullptr};
  Patience patience{budget, -1};
};

TEST_F(Hurried, LayersOfOneKindTakeTheWorkOfAFew) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", ""},
      {"constraints: {even: true}", ""},
      {"constraints: {divisors: true}", ""},
      {"", ", sequential: [m]"}};
  for (const auto& [constraints, more] : cases) {
    SCOPED_TRACE(constraints + more);
    lay_out_all(constraints, more);
    const auto work_with = [&](const Patience& own) {
      Budget none(std::nullopt, 0, nullptr);
      KernelMapper mapper(graph, {.threads = 1}, own);
      EXPECT_TRUE(std::ranges::all_of(mapper.map(graph, groups, none),
                                      &KernelMapper::GroupMapping::mapped));
      expect_valid_nests();
      return none.spent();
    };
    EXPECT_LT(20 * work_with(patience), work_with(Patience(budget, std::nullopt)));
  }
}

TEST_F(Hurried, AMapperThatGaveUpCanStillFinish) {
  lay_out_all("");
  KernelMapper mapper(graph, {.threads = 1}, patience);
  patience.secure();
  EXPECT_THROW(mapper.try_map(graph, groups, budget), Overdue);
  EXPECT_EQ(budget.spent(), 0);
  mapper.map(graph, groups, budget);
  expect_valid_nests();
  EXPECT_TRUE(mapper.cut_off());
}

TEST_F(Hurried, AScheduleThatIsStoppedOrLateReadsBack) {
  const Job job = load(distinct_layers(), kChip);
  const std::atomic<bool> stop = true;
  for (const ScheduleOptions& how : {ScheduleOptions{.stop = &stop},
                                     {.objective = Objective::memory, .stop = &stop},
                                     {.curve = true, .time_limit = 0}}) {
    const ScheduleResult result = schedule_job(job, how, notices);
    EXPECT_TRUE(result.found.cut_off);
    const ScheduleResult again =
        evaluate_schedule(job, parse_yaml(saved_text(result), "saved.yaml"), false);
    EXPECT_EQ(again.found.total.sums.cost.energy_pj, result.found.total.sums.cost.energy_pj);
  }
}

}  // namespace
}  // namespace tilewright::schedule
