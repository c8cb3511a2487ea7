// What a sweep does about limits and sizes.
#include <fmt/format.h>

#include "cli/command_test.h"

namespace tilewright::testing {
namespace {

class SweepChoices : public CommandTest {
 protected:
  // Idle lanes save the energy of the bus, so time and energy trade.
  SweepChoices() {
    write("net.yaml", R"(layers:
  - {name: a, einsum: "O[k,x] += W[k,c] * I[c,x]", sizes: {k: 16, c: 12, x: 30}}
  - {name: b, einsum: "O[k,x] += W[k,c] * I[c,x]", sizes: {k: 8, c: 16, x: 30}, from: {I: a}}
)");
    write("chip.yaml", R"(clock_mhz: 100
levels:
  - {memory: dram, read_pj: 1, write_pj: 1}
  - {array: lanes, size: 8, multicast: false, allow: [k]}
  - {memory: regs, size: 512 B, read_pj: 0.1, write_pj: 0.1}
  - {compute: mac, pj: 0.1}
)");
  }

  Json sweep(const std::string& more, const std::string& flags = "") const {
    write("space.yaml", "arch: chip.yaml\nvary: {lanes.size: 8}\nsearch_seconds: 600\n" + more);
    return Json::parse(run("explore net.yaml --space space.yaml --json " + flags).out);
  }

  Json total(const std::string& command) const {
    return json(command + " net.yaml --arch chip.yaml --time-limit 600")["total"];
  }
};

TEST_F(SweepChoices, ADesignIsWithinALimitThatADeadlineMeets) {
  for (const std::string command : {"map", "schedule"}) {
    SCOPED_TRACE(command);
    const double slow = total(command + " --objective energy")["cycles"];
    const double fast = total(command + " --objective cycles")["cycles"];
    ASSERT_LT(fast, slow / 2);
    const auto within = [&](double cycles) {
      return sweep(fmt::format("objective: energy\nschedule: {}\nlimits: {{cycles: {}}}",
                               command == "schedule", cycles))["designs"][0];
    };
    const Json design = within(slow / 2);
    EXPECT_EQ(design["status"], "front");
    EXPECT_EQ(design["refitted"], true);
    EXPECT_LE(design["cycles"], slow / 2);
    EXPECT_DOUBLE_EQ(design["energy_pj"],
                     total(fmt::format("{} --deadline {}", command, slow / 2))["energy_pj"]);
    EXPECT_EQ(within(fast - 1)["status"], "over_limit");
    EXPECT_EQ(within(slow)["refitted"], false);
  }
}

TEST_F(SweepChoices, ADesignIsWithinALimitOnPowerThatItsFrugalMappingsKeep) {
  const double low = total("map --objective energy")["power_mw"];
  ASSERT_GT(total("map")["power_mw"], 1.1 * low);
  EXPECT_EQ(sweep(fmt::format("limits: {{power_mw: {}}}", 1.01 * low))["front"].size(), 1);
}

TEST_F(SweepChoices, ARecordedRefitServesOnlyItsOwnLimit) {
  const double slow = total("map --objective energy")["cycles"];
  const auto resumed = [&](double cycles) {
    return sweep(fmt::format("objective: energy\nlimits: {{cycles: {}}}", cycles),
                 "--record record.jsonl")["resumed"];
  };
  EXPECT_EQ(resumed(slow), 0);
  EXPECT_EQ(resumed(2 * slow), 1);
  EXPECT_EQ(resumed(slow / 2), 0);
  EXPECT_EQ(resumed(slow / 2), 1);
  EXPECT_EQ(resumed(slow), 0);
}

TEST_F(SweepChoices, SizesAreGivenForEachWorkload) {
  const std::string both = "explore llama-prefill llama-decode --space space.yaml --dim blocks=1";
  const std::string space = "arch: chip.yaml\nvary: {lanes.size: 8}\n";
  const auto alone = [&](const std::string& workload) {
    return run("convert " + workload + " --dim blocks=1 --to native").out;
  };
  for (const std::string dims :
       {"dims: {llama-prefill: {tokens: 2048}, llama-decode: {context: 64}}",
        "dims: [{tokens: 2048}, {context: 64}]"}) {
    write("space.yaml", space + dims);
    EXPECT_EQ(run(both + " --network 1").out, alone("llama-prefill --dim tokens=2048"));
    EXPECT_EQ(run(both + " --network 2").out, alone("llama-decode --dim context=64"));
  }
  write("space.yaml", space);
  for (const std::string flag : {" --dim tokens=2048", " --shape words=1x2048x4096"}) {
    expect_refusal(both + flag, 2, {"'tokens'", "512", "'llama-decode'", "dims:"});
  }
  write("space.yaml", space + "dims: {llama: {tokens: 4}}");
  expect_refusal(both, 2, {"space.yaml:3", "none of the workloads"});
}

}  // namespace
}  // namespace tilewright::testing
