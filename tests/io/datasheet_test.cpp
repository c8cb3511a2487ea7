// A chip's units are honoured as datasheets spell them, or refused.
#include <fmt/format.h>

#include "core/base/units.h"
#include "files.h"
#include "io/native/write.h"

namespace tilewright::testing {
namespace {

class Datasheet : public WithFiles {
 protected:
  static std::string text(const std::string& memory, const std::string& compute = "pj: 1",
                          const std::string& top = "clock_mhz: 500") {
    return fmt::format("{}\nlevels:\n  - {{memory: m, {}}}\n  - {{compute: c, {}}}\n", top, memory,
                       compute);
  }

  Architecture chip(const std::string& file) { return load("", file).chip.value(); }
  Memory memory(const std::string& keys) { return std::get<Memory>(chip(text(keys)).levels[0]); }
};

TEST_F(Datasheet, Bandwidths) {
  for (const char* typed : {"32 Gb/s", "32000 Mb/s", "32 Gbit/s", "4 GB/sec", "4 GBytes per second",
                            "8 B/clk", "8 bytes per clock", "64 bits per cycle", "64 b/cycle",
                            "64 bit / Cycle", "64-bit", "8 B"}) {
    EXPECT_EQ(parse_bandwidth(typed, 500, {}), 64) << typed;
  }
}

TEST_F(Datasheet, ABandwidthWithTwoReadingsIsRefused) {
  EXPECT_THAT(error("", text("bandwidth: 0.4 GB")),
              AllOf(HasSubstr("chip.yaml:3"), HasSubstr("ambiguous"), HasSubstr("'0.4 GB/s'")));
  EXPECT_THAT(error("", text("bandwidth: {read: 2 KiB}")), HasSubstr("ambiguous"));
  EXPECT_THAT(error("", text("bandwidth: 4 gb/s")), HasSubstr("bits or bytes"));
  for (const char* typed : {"3200 MT/s", "4 GB/min", "4 GB/", "4/s", "4 GB/s/pin"}) {
    EXPECT_THAT(refusal([&] { parse_bandwidth(typed, 500, {}); }), HasSubstr("is no bandwidth"));
  }
}

TEST_F(Datasheet, AFigureThatIsSurelyInOtherUnitsIsRefused) {
  EXPECT_THAT(error("", text("bandwidth: 25.6e9")), HasSubstr("too large to be in bits/cycle"));
  EXPECT_THAT(error("", text("bandwidth: 25.6e9 B")), HasSubstr("too large"));
  EXPECT_THAT(error("", text("", "", "clock_mhz: 1e9")), HasSubstr("too large to be in MHz"));
  EXPECT_THAT(error("", text("", "", "clock_mhz: 2e-9")), HasSubstr("too small to be in MHz"));
  EXPECT_THAT(error("", text("read_pj: 640e-12")), HasSubstr("too small to be in pJ"));
  EXPECT_THAT(error("", text("", "pj: 2e-13")), HasSubstr("too small to be in pJ"));
  EXPECT_THAT(error("", text("area_mm2: 250000")), HasSubstr("too large to be in mm2"));
}

TEST_F(Datasheet, WithItsUnitAnyFigureIsTakenAndReadsBack) {
  const std::string written = write_chip(
      chip(text("bandwidth: 1e9 bits/cycle, read_pj: 1e-9 pJ, write_pj: 0, area_mm2: 2e5 mm2",
                "pj: 1e-8 pJ", "clock_mhz: 200 GHz")));
  const Architecture again = chip(written);
  EXPECT_EQ(again.clock_mhz, 2e5);
  EXPECT_EQ(std::get<Memory>(again.levels[0]).ports.at(0).bandwidth, 1e9);
  EXPECT_EQ(write_chip(again), written);
}

TEST_F(Datasheet, PricesOfAnAccess) {
  for (const char* typed : {"640", "640 pJ/access", "0.64 nJ per access", "10 pJ/bit", "10pJ/b",
                            "80 pJ/B", "80 pJ/byte", "0.00064 uJ", "0.00064 µJ", "640e-12 J"}) {
    const Memory read = memory(fmt::format("read_pj: {}, width: 64-bit", typed));
    EXPECT_DOUBLE_EQ(read.pj[Direction::read], 640) << typed;
    EXPECT_DOUBLE_EQ(read.pj[Direction::drain], 640) << typed;
  }
  EXPECT_EQ(memory("width: 64b").width, 64);
  EXPECT_THAT(error("", text("read_pj: 2 pJ/cycle")), HasSubstr("is no energy"));
  EXPECT_THAT(error("", text("", "pj: 2 pJ/bit")), HasSubstr("is no energy"));
  EXPECT_THAT(error("", text("size: 2 KiB/bank")), HasSubstr("is no size"));
}

TEST_F(Datasheet, APricePerBitFollowsTheWidthOfEachPartAndPort) {
  const Architecture parted = chip(text(
      "read_pj: 2 pJ/bit, width: 8, parts: [{holds: weights, width: 32}, {holds: activations}]"));
  EXPECT_EQ(std::get<Memory>(parted.levels[0]).pj[Direction::read], 64);
  EXPECT_EQ(std::get<Memory>(parted.levels[1]).pj[Direction::read], 16);
  const Memory ported =
      memory("read_pj: 2 pJ/bit, write_pj: 2 pJ/bit, ports: [{width: 128, carries: [reads]}]");
  EXPECT_EQ(ported.pj[Direction::read], 256);
  EXPECT_EQ(ported.pj[Direction::fill], 16);
  EXPECT_THAT(error("", text("read_pj: 2 pJ/bit, ports: [{width: 128, carries: {input: reads}}]")),
              HasSubstr("no one width"));
}

TEST_F(Datasheet, AreasLeakageAndTimes) {
  for (const char* typed : {"0.5", "0.5 mm2", "0.5mm^2", "0.5 mm²", "500000 um2", "5e5 µm²"}) {
    EXPECT_DOUBLE_EQ(memory(fmt::format("area_mm2: {}", typed)).area_mm2, 0.5) << typed;
  }
  EXPECT_THAT(error("", text("area_mm2: 0.5 mm")), HasSubstr("is no area"));
  for (const char* typed : {"2", "2 pJ/cycle", "1 mW", "1000 uW"}) {
    EXPECT_DOUBLE_EQ(memory(fmt::format("leakage_pj: {}", typed)).leakage_pj, 2) << typed;
  }
  EXPECT_THAT(error("", text("leakage_pj: 1 mW", "", "")), HasSubstr("needs the chip's clock"));
  const Memory slow =
      memory("bandwidth: 8, transfer: {latency_cycles: 100 ns, setup_cycles: 8 cycles}");
  EXPECT_DOUBLE_EQ(slow.transfers.latency_cycles, 50);
  EXPECT_EQ(slow.transfers.setup_cycles, 8);
  EXPECT_DOUBLE_EQ(std::get<Compute>(chip(text("", "pj: 250 fJ/MAC")).levels[1]).pj, 0.25);
}

TEST_F(Datasheet, ActivationsAreTheInputAndTheOutput) {
  const auto written = [&](const std::string& file) { return write_chip(chip(file)); };
  EXPECT_EQ(
      written(text("holds: [weights, activations], stored_bits: {activations: 16}, "
                   "compression: {activations: 2}, keep: [activations]",
                   "zeros: {activations: gate}",
                   "precision: {output: 4, weights: 2, activations: 8-bit}")),
      written(text("stored_bits: {input: 16, output: 16}, compression: {input: 2, output: 2}, "
                   "keep: [input, output]",
                   "zeros: {input: gate}", "precision: {weight: 2, input: 8, output: 4}")));
}

TEST_F(Datasheet, AChipWithSomePricesNamesEachLevelWithout) {
  chip(R"(levels:
  - {memory: dram}
  - {memory: sram, read_pj: 1, write_pj: 1}
  - {memory: free, read_pj: 0, write_pj: 0}
  - {memory: regs, fill_pj: 1}
  - {compute: mac}
units: [{compute: vector, below: sram}])");
  EXPECT_THAT(notices, ElementsAre(HasSubstr("chip.yaml:2: 'dram' has no 'read_pj' or 'write_pj'"),
                                   HasSubstr("'regs' has no 'read_pj'"),
                                   HasSubstr("'mac' has no 'pj'"), HasSubstr("'vector' has no")));
  notices.clear();
  chip("levels: [{memory: dram}, {compute: mac}]");
  chip(write_chip(chip(text("read_pj: 1, write_pj: 1", "pj: 0"))));
  EXPECT_THAT(notices, IsEmpty());
}

}  // namespace
}  // namespace tilewright::testing
