#include "model/energy/in_memory.h"

#include <gtest/gtest.h>

#include "core/workload/einsum.h"
#include "model/cost.h"

namespace tilewright {
namespace {

constexpr int kColumns = 0;
constexpr int kRows = 1;
constexpr double kGatePj = 0.0007 * 0.81;

Architecture macro_chip(bool analog) {
  const InMemory macro{analog, "columns", "rows", 8, 8, analog ? 2 : 1, analog ? 8 : 0};
  return {.levels = {Memory{.name = "sram", .holds = {{true, true, true}}}, Array{"columns", 128},
                     Array{"rows", 128}, Memory{.name = "cells", .holds = {{true, false, false}}},
                     Compute{.name = "macro", .cycles = macro.cycles(), .in_memory = macro}}};
}

Problem product(bool analog, Count filters, Count channels) {
  Layer layer = parse_einsum("O[k] += W[k,c] * I[c]");
  layer.dimensions = {{"k", filters}, {"c", channels}};
  return make_problem(layer, macro_chip(analog));
}

const std::vector<NestLoop> kWholeMacro{{0, 128, kColumns}, {1, 128, kRows}};

TEST(InMemory, ADigitalMacroSwitchesEveryMultiplierInEachOfItsCycles) {
  const Problem problem = product(false, 128, 128);
  const PerMacroPart pj = macro_energy(problem, kWholeMacro);
  EXPECT_DOUBLE_EQ(pj[MacroPart::multipliers], 8 * (128 * 128 * 8) * kGatePj / 2);
  EXPECT_DOUBLE_EQ(pj[MacroPart::adder_trees], 8 * 128 * 1136 * 6 * kGatePj);
  EXPECT_EQ(pj[MacroPart::adcs], 0);
  EXPECT_NEAR(total_of(macro_delay(problem)), 3.75708, 1e-9);
  EXPECT_NEAR(total_of(macro_area(problem)), 0.8018113024, 1e-9);
}

TEST(InMemory, AShortBlockTakesAWholeActivation) {
  for (const bool analog : {false, true}) {
    const auto pj = [&](Count filters, Count channels) {
      const std::vector<NestLoop> loops{{0, std::min<Count>(filters, 128), kColumns},
                                        {1, std::min<Count>(channels, 128), kRows}};
      return total_of(macro_energy(product(analog, filters, channels), loops));
    };
    EXPECT_NEAR(pj(129, 130), pj(128, 128) + pj(1, 128) + pj(128, 2) + pj(1, 2), 1e-6);
  }
}

TEST(InMemory, NeighbouringOutputsDriveADiagonalOfRows) {
  Layer layer = parse_einsum("O[x] += W[r] * I[x+r]");
  layer.dimensions = {{"x", 4}, {"r", 3}};
  const std::vector<NestLoop> loops{{0, 4, kColumns}, {1, 3, kRows}};
  const PerMacroPart pj = macro_energy(make_problem(layer, macro_chip(true)), loops);
  EXPECT_DOUBLE_EQ(pj[MacroPart::dacs], 4 * (3 + 4 - 1) * 2 * 0.0405);
}

TEST(InMemory, EntersTheLayersEnergyAndTime) {
  const Problem problem = product(true, 128, 128);
  const LayerCost cost = evaluate(
      problem, resolve(problem, {.nest = {Loop{"k", 128, "columns"}, Loop{"c", 128, "rows"}}}));
  EXPECT_EQ(cost.timing.cycles, 4);
  EXPECT_GT(cost.energy.macro_pj[MacroPart::adcs], 0);
  EXPECT_DOUBLE_EQ(cost.energy.total_pj, total_of(macro_energy(problem, kWholeMacro)));
}

TEST(InMemory, RefusesAMacroThatCannotBeBuilt) {
  const auto validate_with = [](auto change) {
    Architecture chip = macro_chip(false);
    change(std::get<Compute>(chip.levels.back()).in_memory.value());
    validate(chip);
  };
  EXPECT_NO_THROW(validate_with([](InMemory&) {}));
  EXPECT_THROW(validate_with([](InMemory& macro) { macro.rows = "lines"; }), BadInput);
  EXPECT_THROW(validate_with([](InMemory& macro) { macro.rows = "columns"; }), BadInput);
  EXPECT_THROW(validate_with([](InMemory& macro) { macro.bits_per_cycle = 3; }), BadInput);
  EXPECT_THROW(validate_with([](InMemory& macro) { macro.analog = true; }), BadInput);
}

}  // namespace
}  // namespace tilewright
