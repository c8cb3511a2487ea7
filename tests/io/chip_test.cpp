#include <algorithm>

#include "core/chip/assumption_table.h"
#include "files.h"
#include "io/native/write.h"

namespace tilewright::testing {
namespace {

class Chip : public WithFiles {
 protected:
  Architecture read(const std::string& text) {
    return load("", text).chip.value_or(Architecture{});
  }
};

const std::string kFull = R"(
name: full
description: "every key: once"
clock_mhz: 0.5 GHz
precision: {weight: 4, input: 8, output: 16, accumulator: 24}
assume: {keeps_overlap: no, compute_holds: [input], timing: compute}
constraints:
  even: true
  divisors: true
  levels: {cols: {factors: {k: {at_least: 2, at_most: 4}}}}
  nest: [{keep: {regs: [output]}, pin: true, slide: false}, {for: {r: any}}]
levels:
  - {memory: dram, width: 8 B, read_pj: 1 nJ, write_pj: 750, bandwidth: 4 GB/s}
  - memory: sram
    read_pj: 2
    write_pj: 3
    bandwidth: {read: 256, write: 128}
    parts:
      - {holds: [Weights], size: 2 KiB, read_pj: 1.5}
      - {holds: [input, output], size: 100 elements, bypass: false, order: [k, c], innermost: [r],
         outermost: [b], factors: {k: 2}, least_utilization: 50%}
  - {array: rows, size: 16, allow: [Filter], multicast: false, power_gating: true, most_dimensions: 1}
  - {array: cols, size: 8, reduction: false, least_utilization: 0.25}
  - memory: regs
    size: 12 bits
    buffering: 2
    holds: output
    read_pj: 1
    write_pj: 2
    update_pj: 3
    drain_pj: 4
    leakage_pj: 0.5
    area_mm2: 0.25
    stored_bits: {output: 6}
    shared_across: [cols]
    assume: {keeps_overlap: yes, rounding: total}
    ports: [{name: p, bandwidth: 8, width: 16, least_width: 4, carries: {output: [updates]}}]
  - {compute: mac, pj: 0.2, cycles: 4, leakage_pj: 0.1, area_mm2: 2,
     in_memory: {analog: true, columns: cols, rows: rows, bits_per_cycle: 2, weight_bits: 4, adc_bits: 5}}
units:
  - {compute: vector, below: sram, lanes: 4, pj: 0.1, runs: [Pooling, Add]}
)";

void check_memories(const Architecture& chip) {
  const auto& dram = std::get<Memory>(chip.levels[0]);
  EXPECT_TRUE(dram.size == kUnlimited && dram.width == 64 && !dram.assume.keeps_overlap);
  EXPECT_THAT(dram.pj.values, ElementsAre(750, 1000, 750, 1000));
  EXPECT_EQ(dram.port_for(Role::weight, Direction::fill),
            dram.port_for(Role::output, Direction::read));
  EXPECT_EQ(dram.ports.at(0).bandwidth, 64);

  const auto& weights = std::get<Memory>(chip.levels[1]);
  EXPECT_TRUE(weights.name == "sram.weight" && weights.size == 16384);
  EXPECT_THAT(weights.pj.values, ElementsAre(3, 1.5, 3, 1.5));
  const auto& rest = std::get<Memory>(chip.levels[2]);
  EXPECT_TRUE(rest.size == 100 && rest.size_in_elements);
  EXPECT_THAT(rest.holds.values, ElementsAre(false, true, true));
  EXPECT_EQ(rest.port_for(Role::output, Direction::drain)->bandwidth, 256);
  EXPECT_EQ(rest.port_for(Role::output, Direction::update)->bandwidth, 128);

  const auto& regs = std::get<Memory>(chip.levels[5]);
  EXPECT_TRUE(regs.room() == 6 && regs.leakage_pj == 0.5 && regs.area_mm2 == 0.25);
  EXPECT_THAT(regs.pj.values, ElementsAre(2, 1, 3, 4));
  EXPECT_THAT(regs.stored_bits.values, ElementsAre(0, 0, 6));
  EXPECT_THAT(regs.shared_across, ElementsAre("cols"));
  EXPECT_EQ(regs.assume, MemoryAssumptions{.rounding = Rounding::total});
  EXPECT_EQ(regs.width_of(Role::output, Direction::update), 16);
  EXPECT_EQ(regs.least_width_of(Role::output, Direction::update), 4);
  EXPECT_EQ(regs.port_for(Role::output, Direction::read), nullptr);
}

void check_constraints(const Constraints& rules) {
  EXPECT_TRUE(rules.even && rules.divisors && rules.bypass);
  const auto has = [&](auto test) { return std::ranges::any_of(rules.arrays, test); };
  EXPECT_TRUE(has([](const ArrayRule& r) {
    return r.array == "rows" && r.allow == std::vector<std::string>{"filter"} &&
           r.most_dimensions == 1;
  }));
  EXPECT_TRUE(
      has([](const ArrayRule& r) { return r.array == "cols" && r.least_utilization == 0.25; }));
  EXPECT_TRUE(has([](const ArrayRule& r) {
    return !r.factors.empty() && r.factors[0].least == 2 && r.factors[0].most == 4;
  }));
  const MemoryRule& rule =
      *std::ranges::find(rules.memories, "sram.input_output", &MemoryRule::memory);
  EXPECT_THAT(rule.keep, ElementsAre("input", "output"));
  EXPECT_THAT(rule.order, ElementsAre("k", "c"));
  EXPECT_TRUE(rule.innermost.at(0) == "r" && rule.outermost.at(0) == "b");
  EXPECT_TRUE(rule.factors.at(0).most == 2 && rule.least_utilization == 0.5);
  EXPECT_EQ(rules.loops.at(0).dimension, "r");
  EXPECT_TRUE(rules.marks.at(0).loops_below == 1 && !rules.marks[0].slides);
}

TEST_F(Chip, EveryKeyIsReadAndWritten) {
  for (const Architecture& chip : {read(kFull), read(write_chip(read(kFull)))}) {
    EXPECT_TRUE(chip.name == "full" && chip.description == "every key: once" &&
                chip.clock_mhz == 500);
    EXPECT_THAT(chip.precision.bits.values, ElementsAre(4, 8, 16));
    EXPECT_EQ(chip.precision.accumulator_bits, 24);
    EXPECT_EQ(chip.assume, (ChipAssumptions{.compute_holds = {{false, true, false}},
                                            .timing = TimingModel::compute}));
    check_memories(chip);
    const auto& rows = std::get<Array>(chip.levels[3]);
    EXPECT_TRUE(rows.size == 16 && !rows.multicast && rows.reduction && rows.power_gating);
    EXPECT_FALSE(std::get<Array>(chip.levels[4]).reduction);
    const auto& mac = std::get<Compute>(chip.levels[6]);
    EXPECT_TRUE(mac.pj == 0.2 && mac.cycles == 4 && mac.leakage_pj == 0.1 && mac.area_mm2 == 2);
    const InMemory macro = mac.in_memory.value_or(InMemory{});
    EXPECT_TRUE(macro.analog && macro.rows == "rows" && macro.weight_bits == 4 &&
                macro.cycles() == 4 && macro.adc_bits == 5);
    const SideUnit& unit = chip.units.at(0);
    EXPECT_EQ(unit.below, "sram.input_output");
    EXPECT_THAT(unit.runs, ElementsAre("pooling", "Add"));
    EXPECT_EQ(std::get<Array>(unit.levels[0]).size, 4);
    check_constraints(chip.constraints);
  }
  EXPECT_THAT(notices, IsEmpty());
}

std::string plain(const std::string& keys) {
  return "levels:\n  - {memory: m, " + keys + "}\n  - {compute: mac}\n";
}

template <class Owner, class Pick>
void check_assumptions(const std::vector<Assumption<Owner>>& table, Pick read_back) {
  for (const Assumption<Owner>& row : table) {
    for (const std::string& word : row.words) {
      const std::string value = row.is_set ? "[" + word + "]" : word;
      for (const AssumptionInForce& found :
           assumptions_in_force(read_back(row.name + ": " + value))) {
        EXPECT_TRUE(found.name == row.name ? found.value == value : found.is_default) << row.name;
      }
    }
  }
}

TEST_F(Chip, EachAssumptionSetsItsOwnFieldAndSurvivesWriting) {
  const auto twice = [&](const std::string& entry) {
    return read(write_chip(read("assume: {" + entry + "}\n" + plain("size: 1 B"))));
  };
  check_assumptions(chip_assumptions(),
                    [&](const std::string& entry) { return twice(entry).assume; });
  check_assumptions(memory_assumptions(), [&](const std::string& entry) {
    return std::get<Memory>(twice(entry).levels[0]).assume;
  });
}

TEST_F(Chip, FaultsAreNamed) {
  const std::pair<const char*, const char*> cases[] = {
      {"bandwith: 8", "chip.yaml:2: unknown key 'bandwith'\n  did you mean 'bandwidth'?"},
      {"size: 0 B", "size of 'm'"},
      {"size: -1 KiB", "size of 'm'"},
      {"size: 512", "no unit"},
      {"width: 0", "'width' is 0"},
      {"read_pj: -1", "price"},
      {"read_pj: 0,5", "comma"},
      {"holds: [wieght]", "did you mean 'weight'?"},
      {"bandwidth: 1 GB/s", "clock"},
      {"assume: {timing: compute}", "whole chip"},
      {"assume: {rounding: words}", "use one of"},
      {"keep: [input], bypass: [input]", "both keeps and bypasses"},
      {"shared_across: [rows]", "no array above"},
  };
  for (const auto& [keys, cause] : cases) EXPECT_THAT(error("", plain(keys)), HasSubstr(cause));
  EXPECT_THAT(error("", "levels:\n  - {memory: m}\n"), HasSubstr("compute level"));
  EXPECT_THAT(error("", "levels:\n  - {memroy: m}\n"), HasSubstr("did you mean 'memory'?"));
}

TEST_F(Chip, ARuleThatNoLayerCanUseIsNamed) {
  load("layers: [{einsum: 'O[k] = I[k]', sizes: {k: 2}}]", plain("order: [filtre]"));
  EXPECT_THAT(notices, ElementsAre(HasSubstr("did you mean 'filter'?")));
}

}  // namespace
}  // namespace tilewright::testing
