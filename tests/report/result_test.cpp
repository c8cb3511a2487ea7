#include <gmock/gmock.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <numeric>

#include "commands/job/totals.h"
#include "report/reports.h"
#include "report/text/explain.h"
#include "support/random_problem.h"

namespace tilewright {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

// Each layer is on a chip of its own, so their levels differ.
Result random_result(int layers) {
  Result result{.network = "net"};
  for (int seed = 0; seed < layers; ++seed) {
    const RandomCase drawn = random_case(seed);
    result.layers.push_back({drawn.problem.layer.name, {}, result.distinct.size()});
    result.distinct.push_back({drawn.problem, drawn.nest, evaluate(drawn.problem, drawn.nest)});
  }
  return result;
}

TEST(Totals, BreakdownsSumToTheWhole) {
  const Result result = random_result(100);
  double energy_pj = 0;
  for (const LayerResult& layer : result.distinct) energy_pj += layer.cost.energy.total_pj;
  const Totals total = totals_of(result);
  double parts_pj = total.compute_pj + total.interconnect_pj + total.leakage_pj;
  for (const LevelTotals& level : total.levels) parts_pj += level.energy_pj();
  EXPECT_DOUBLE_EQ(total.energy_pj, energy_pj);
  EXPECT_NEAR(parts_pj, energy_pj, 1e-12 * energy_pj);
  Count by_kind = 0;
  for (const LayerKind kind : kLayerKinds) by_kind += totals_of(result, kind).layers;
  EXPECT_EQ(by_kind, 100);
}

TEST(Totals, MatchesLevelsByName) {
  const auto with_reads = [](const std::string& name, Count elements) {
    LevelTotals level{name};
    level.flows[Role::input][Direction::read].elements = elements;
    return level;
  };
  Totals sum{.levels = {with_reads("dram", 1), with_reads("sram", 2)}};
  sum += Totals{.levels = {with_reads("regs", 4), with_reads("dram", 8)}};
  std::vector<std::pair<std::string, Count>> reads;
  reads.reserve(sum.levels.size());
  for (const LevelTotals& level : sum.levels) {
    reads.emplace_back(level.name, level.flows[Role::input][Direction::read].elements);
  }
  EXPECT_EQ(reads, (decltype(reads){{"dram", 9}, {"sram", 2}, {"regs", 4}}));
}

TEST(Totals, GivesRatesWhereTheClockIsKnown) {
  const Totals totals{.energy_pj = 3e9, .cycles = 1e7};
  const Rates rates = rates_of(totals, 500).value_or(Rates{});
  EXPECT_DOUBLE_EQ(rates.milliseconds, 20);
  EXPECT_DOUBLE_EQ(rates.milliwatts, 150);
  EXPECT_DOUBLE_EQ(rates.per_second, 50);
  EXPECT_FALSE(rates_of(totals, 0));
}

TEST(Report, AGapNeverReadsAsAProof) {
  Result result = random_result(2);
  result.distinct[0].search = Search{.value = 100, .lower_bound = 100, .proven = true};
  result.distinct[1].search = Search{.value = 100.000001, .lower_bound = 100};
  EXPECT_THAT(to_text(result),
              AllOf(ContainsRegex("total [^\n]* gap 0.01%"), HasSubstr("1 of 2 layers proven")));
  EXPECT_EQ(nlohmann::json::parse(to_json(result))["total"]["search"]["proven"], false);
  result.distinct[1].search = Search{.value = 100, .lower_bound = 0};
  EXPECT_THAT(to_text(result), HasSubstr("no bound"));
}

TEST(Report, NamesOperatorsThatAreNotModelled) {
  Result result = random_result(1);
  result.not_modelled = {{"pick", "TopK", "it sorts"}};
  for (const std::string& output : {to_text(result), to_json(result), to_csv(result)}) {
    EXPECT_THAT(output, AllOf(HasSubstr("pick"), HasSubstr("TopK"), HasSubstr("it sorts")));
  }
}

TEST(Report, NoNameBreaksAnOutput) {
  const std::string hostile = "=a\n\x1b[2J\xff\"\\";
  Result result = random_result(1);
  const std::string plain_csv = to_csv(result);
  Problem& problem = result.distinct[0].problem;
  result.network = result.chip.name = result.layers[0].name = problem.layer.op = hostile;
  problem.compute.name = hostile;
  for (Memory& memory : problem.memories) memory.name += hostile;
  for (Array& array : problem.arrays) array.name += hostile;
  for (Operand& operand : problem.layer.operands) operand.name += hostile;
  for (Dimension& dimension : problem.layer.dimensions) dimension.name += hostile;

  const std::string csv = to_csv(result);
  for (const std::string& output : {to_text(result, {.explain = true}), csv}) {
    EXPECT_THAT(output,
                AllOf(Not(HasSubstr("\x1b")), Not(HasSubstr("\xff")), Not(HasSubstr("=a\n"))));
  }
  EXPECT_EQ(std::ranges::count(csv, '\n'), std::ranges::count(plain_csv, '\n'));
  EXPECT_THAT(csv, HasSubstr("\n\"'=a"));
  EXPECT_EQ(nlohmann::json::parse(to_json(result, {.explain = true}))["layers"][0]["name"],
            "=a\n\x1b[2J\ufffd\"\\");
}

TEST(Report, IsTheSameWhetherEqualLayersAreSharedOrNot) {
  Result shared = random_result(20);
  for (std::size_t i = 0; i < 40; ++i) {
    shared.layers.push_back({"twin " + std::to_string(i), {}, i * i % 20});
  }
  Result apart = shared;
  std::vector<std::size_t> each(apart.layers.size());
  std::iota(each.begin(), each.end(), 0);
  apart.split(each);
  ASSERT_EQ(apart.distinct.back().problem.layer.name, "twin 39");
  EXPECT_EQ(to_text(shared, {.explain = true}), to_text(apart, {.explain = true}));
  EXPECT_EQ(to_json(shared, {.explain = true}), to_json(apart, {.explain = true}));
  EXPECT_EQ(to_csv(shared), to_csv(apart));
}

TEST(Report, CopesWithNoLayers) {
  const Result result{.chip = {.clock_mhz = 100}};
  EXPECT_THAT(to_text(result), AllOf(HasSubstr("total"), Not(HasSubstr("nan"))));
  EXPECT_EQ(nlohmann::json::parse(to_json(result))["total"]["utilization"], 0);
}

TEST(Explain, GivesACauseForEveryRatio) {
  for (const LayerResult& layer : random_result(500).distinct) {
    EXPECT_THAT(explain_traffic(layer), Not(ContainsRegex("÷ [0-9.,]+\n")))
        << describe(layer.problem, layer.nest);
  }
}

}  // namespace
}  // namespace tilewright
