// Totals are of something that could run, and the defaults decide well.
#include <fmt/format.h>

#include "cli/command_test.h"

namespace tilewright::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

// Eight cores without a shared memory. Using half of them saves a trifle of energy.
constexpr const char* kManyCores = R"(
clock_mhz: 1000
precision: {weight: 8, input: 8, output: 8, accumulator: 32}
levels:
  - {memory: dram, size: 16 GiB, width: 256, read_pj: 1280, write_pj: 1280, bandwidth: 68 GB/s}
  - {array: cores, size: 8, interconnect: bus, hop_pj: 0.8}
  - {memory: sram, size: 1 MiB, width: 512, read_pj: 40, write_pj: 44, bandwidth: 256 B/cycle,
     buffering: 2}
  - {array: cols, size: 32, allow: [filter, group]}
  - {memory: acc, size: 512 B, holds: [output], width: 32, read_pj: 0.4, write_pj: 0.4, bypass: false}
  - {array: rows, size: 32, allow: [channel, tap]}
  - {memory: wreg, size: 2 B, holds: [weight], read_pj: 0.01, write_pj: 0.02, bypass: false}
  - {compute: mac, pj: 0.1}
units:
  - {compute: vector, below: sram, lanes: 64, pj: 0.3}
)";

// Each layer has 1,024 B of weights, and each activation 32 B for one entry of the batch.
constexpr const char* kChain = R"(
dims: {batch: 1}
tensors: [{name: x, shape: [batch, 32]}]
layers:
  - &fc {name: a, einsum: "O[b,k] += W[k,c] * I[b,c]", sizes: {b: batch, k: 32, c: 32}, from: {I: x}}
  - {<<: *fc, name: b, from: {I: a}}
  - {<<: *fc, name: c, from: {I: b}}
)";

class Totals : public CommandTest {
 protected:
  Totals() {
    write("chain.yaml", kChain);
    write("cores.yaml", kManyCores);
    write_chip("1 MiB");
  }

  void write_chip(const std::string& size, const std::string& more = "") const {
    write("chip.yaml", fmt::format(R"(clock_mhz: 100
levels:
  - {{memory: sram, size: {}, read_pj: 1, write_pj: 1}}
  - {{array: lanes, size: 4}}
  - {{compute: mac, pj: 1}}
{})",
                                   size, more));
  }

  // The chain, and then one operator that is not modelled, with a constant of this shape.
  void write_with(const std::string& op, const std::string& shape) const {
    std::string text = kChain;
    text.insert(text.find("]\nlayers"), fmt::format(R"(, {{name: y, shape: [1, 32]}},
        {{name: t, shape: {}, storage: constant}})",
                                                    shape));
    write("net.yaml",
          text + fmt::format("  - {{name: odd, op: {}, inputs: [c, t], outputs: [y]}}\n", op));
  }

  double epilogues_cycles(const std::string& units, const std::string& more_layers = "") const {
    write("riders.yaml", R"(tensors: [{name: x, shape: [4096, 8]}]
layers:
  - {name: fc, einsum: "O[m,k] += W[k,c] * I[m,c]", sizes: {m: 4096, k: 256, c: 8}, from: {I: x}}
  - &gelu {name: gelu, op: Gelu, einsum: "O[m,k] = I[m,k]", sizes: {m: 4096, k: 256}, from: {I: fc}}
)" + more_layers);
    write("chip.yaml", R"(levels:
  - {memory: sram, read_pj: 1, write_pj: 1}
  - {array: cols, size: 256, allow: [filter, group]}
  - {array: rows, size: 8, allow: [channel]}
  - {compute: mac, pj: 0.2}
)" + units);
    const Json result = json("schedule riders.yaml --arch chip.yaml --objective cycles");
    EXPECT_EQ(result["groups"].size(), 1);
    return result["total"]["cycles"];
  }
};

TEST_F(Totals, TheTopMemoryMustHoldAllWeightsAndTheLiveActivations) {
  write_chip("3136 B");
  ASSERT_EQ(run("map chain.yaml --arch chip.yaml --save nests.yaml").status, 0);
  write_chip("3135 B");
  for (const std::string command : {"map", "map --deadline 1s", "eval --mapping nests.yaml"}) {
    expect_refusal(command + " chain.yaml --arch chip.yaml", 1,
                   {"chip.yaml:3", "'sram' needs 3,136 B", "1 B short"});
  }
}

TEST_F(Totals, PickedLayersAndAChipThatReloadsNeedRoomForOneLayer) {
  write_chip("2 KiB");
  EXPECT_EQ(run("map chain.yaml --arch chip.yaml --layer a --layer b").status, 0);
  write_chip("2 KiB", "assume: {reloads_each_layer: true}");
  EXPECT_EQ(run("map chain.yaml --arch chip.yaml").status, 0);
}

TEST_F(Totals, AnotherToolsChipReloadsEachLayer) {
  for (const std::string chip :
       {"from-zigzag/tpu_like.yaml", "from-timeloop/arch.yaml", "from-interstellar/arch.json"}) {
    const std::filesystem::path path = std::filesystem::absolute("tests/python/inputs/" + chip);
    EXPECT_THAT(run(fmt::format("convert '{}' --to native", path.string())).out,
                HasSubstr("reloads_each_layer: true"));
  }
}

TEST_F(Totals, ACacheMustFitToo) {
  expect_refusal(
      "map llama-decode --arch cores.yaml --dim context=131072 --dim batch=8 --time-limit 0", 1,
      {"'dram' needs 76,2", "has 16 GiB"});
}

TEST_F(Totals, ASweepRecommendsNoChipThatCannotHoldTheNetwork) {
  write("space.yaml", "arch: chip.yaml\nvary: {sram.size: [4 MiB, 8 MiB, 16 MiB]}");
  const Json sweep = json("explore resnet18 --space space.yaml");
  EXPECT_EQ(sweep["front"], Json::array({3}));
  EXPECT_EQ(sweep["counts"]["infeasible"], 2);
}

TEST_F(Totals, ARiderOccupiesItsUnit) {
  const std::string unit = "units: [{compute: vector, below: sram, pj: 2, cycles: 4, lanes: ";
  constexpr double kResults = 4096 * 256;
  EXPECT_EQ(epilogues_cycles(unit + "1}]"), 4 * kResults);
  EXPECT_EQ(epilogues_cycles(unit + "64}]"), 4 * kResults / 64);
  EXPECT_EQ(epilogues_cycles(unit + "64}]", "  - {<<: *gelu, name: again, from: {I: gelu}}"),
            2 * 4 * kResults / 64);
}

TEST_F(Totals, ARiderHidesBehindItsLayerOnlyOnAnotherUnit) {
  EXPECT_EQ(epilogues_cycles("units: [{compute: vector, below: sram, pj: 2, lanes: 512}]"), 4096);
  EXPECT_EQ(epilogues_cycles(""), 4096 + 4096);
}

TEST_F(Totals, ABatchCountsInTheInferencesAndNotInTheRuns) {
  const std::string job = "map chain.yaml --arch chip.yaml --dim batch=8";
  const Json total = json(job)["total"];
  const double runs = 1000 / total["time_ms"].get<double>();
  EXPECT_EQ(total["batch"], 8);
  EXPECT_DOUBLE_EQ(total["runs_per_second"], runs);
  EXPECT_DOUBLE_EQ(total["inferences_per_second"], 8 * runs);
  EXPECT_THAT(run(job).out, HasSubstr("runs per second, or "));
  EXPECT_FALSE(json(job + " --layer a")["total"].contains("inferences_per_second"));
}

TEST_F(Totals, TheBuiltInNetworksKnowTheirBatch) {
  for (const std::string network : {"resnet18", "mobilenetv2", "llama-decode --dim blocks=1",
                                    "bert-base --dim blocks=1", "vit-base --dim blocks=1"}) {
    const Json result = json("map " + network + " --arch tpu --dim batch=3 --time-limit 0");
    EXPECT_EQ(result["total"]["batch"], 3) << network;
  }
}

TEST_F(Totals, NoRateAndNoFrontWhileWeightsAreLeftOut) {
  write("space.yaml", "arch: chip.yaml\nvary: {lanes.size: [2, 4]}");
  for (const auto& [op, shape] : {std::pair{"MoE", "[4, 32, 32]"},
                                  {"Custom", "[2, 2]"},
                                  {"ethos-u", "[1]"},
                                  {"edgetpu-custom-op", "[1]"},
                                  {"EPContext", "[1]"}}) {
    SCOPED_TRACE(op);
    write_with(op, shape);
    const Json result = json("map net.yaml --arch chip.yaml");
    EXPECT_EQ(result["not_modelled"][0]["essential"], true);
    for (const char* rate : {"inferences_per_second", "runs_per_second", "power_mw"}) {
      EXPECT_FALSE(result["total"].contains(rate));
    }
    EXPECT_THAT(run("map net.yaml --arch chip.yaml").out, Not(HasSubstr("per second")));
    const Outcome sweep = run("explore net.yaml --space space.yaml --json");
    EXPECT_EQ(sweep.status, 1);
    EXPECT_EQ(Json::parse(sweep.out)["counts"]["incomplete"], 2);
  }
}

TEST_F(Totals, SettingsAndLookUpsAreNoWeights) {
  for (const auto& [op, shape] : {std::pair{"TopK", "[1]"},
                                  {"Resize", "[4]"},
                                  {"Gather", "[100, 32]"},
                                  {"ASSIGN_VARIABLE", "[4, 32]"}}) {
    write_with(op, shape);
    EXPECT_TRUE(json("map net.yaml --arch chip.yaml")["total"].contains("inferences_per_second"))
        << op;
  }
}

TEST_F(Totals, TheObjectiveIsEdpOrEnergyUnderADeadline) {
  const std::string job = " chain.yaml --arch chip.yaml";
  EXPECT_EQ(json("map" + job)["total"]["search"]["objective"], "edp");
  EXPECT_EQ(json("schedule" + job)["search"]["objective"], "edp");
  EXPECT_EQ(json("dataflows" + job)["layers"][0]["dataflows"][0]["search"]["objective"], "edp");
  EXPECT_EQ(json("map --deadline 1s" + job)["total"]["search"]["objective"], "energy");
  EXPECT_EQ(json("schedule --deadline 1s" + job)["search"]["objective"], "energy");
  expect_refusal("map --deadline 1s --objective edp" + job, 2, {"'edp'"});
}

TEST_F(Totals, TheDefaultLeavesNoCoreIdleForATrifleOfEnergy) {
  const Json total = json("map llama-prefill --arch cores.yaml --time-limit 600")["total"];
  EXPECT_NEAR(total["time_ms"], 503, 5);
}

}  // namespace
}  // namespace tilewright::testing
