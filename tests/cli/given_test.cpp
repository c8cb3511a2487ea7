#include "cli/command_test.h"
#include "io/peers/zigzag/files.h"

// Nests that the user gives, and ZigZag's files, as the command treats them.
namespace tilewright::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

class Given : public InputsTest {
 protected:
  void write_nest(const std::string& items) const {
    write("nest.yaml", "layer: filter\nnest: [" + items + "]\n");
  }
  const std::string files_ = " net.yaml --layer filter --arch chip.yaml --mapping nest.yaml";
};

TEST_F(Given, ABypassThatTheChipForbidsIsNamed) {
  write_nest("keep: {buffer: [weight, output]}, for: {x: 10, r: 3}");
  for (const char* command : {"eval", "simulate", "map"}) {
    write("chip.yaml", read("lanes.yaml"));
    EXPECT_EQ(run(command + files_).err, "");
    write("chip.yaml", read("lanes.yaml") + "constraints: {bypass: false}\n");
    EXPECT_THAT(run(command + files_).err,
                AllOf(HasSubstr("nest.yaml"), HasSubstr("'I' passes by 'buffer'")));
  }
}

TEST_F(Given, AnUnrollingThatTheChipForbidsIsRefused) {
  write("chip.yaml", replaced(read("lanes.yaml"), "size: 5", "size: 5, allow: [position]"));
  for (const char* command : {"eval", "map"}) {
    write_nest("keep: {buffer: [weight]}, for: {x: 2, r: 3}, unroll: {lanes: {x: 5}}");
    EXPECT_EQ(run(command + files_).err, "");
    write_nest("keep: {buffer: [weight]}, for: {x: 10}, unroll: {lanes: {r: 3}}");
    expect_refusal(command + files_, 1, {"'lanes' cannot unroll 'r'"});
  }
}

TEST_F(Given, EnergyThatOverflowsIsRefused) {
  write("chip.yaml", replaced(read("lanes.yaml"), "pj: 0.5", "pj: 1e308"));
  write_nest("for: {x: 10, r: 3}");
  expect_refusal("eval" + files_, 2, {"chip.yaml", "overflows", "'filter'"});
}

TEST_F(Given, AnArrayIsBlamedOnlyForMulticastThatItCanDo) {
  write("chip.yaml",
        replaced(read("lanes.yaml"), "  - {compute", "  - {array: taps, size: 3}\n  - {compute"));
  write_nest("for: {x: 2}, unroll: {lanes: {x: 5}, taps: {r: 3}}");
  EXPECT_THAT(run("eval --explain" + files_).out,
              HasSubstr("reads 14 = 30 operations ÷ 2.143 (multicast over lanes, taps)"));
  write(
      "conv.yaml",
      "layers: [{name: filter, einsum: 'O[k,x] += W[k,r] * I[x+r]', sizes: {k: 3, x: 10, r: 3}}]");
  write_nest("for: {x: 2, r: 3}, unroll: {lanes: {x: 5}, taps: {k: 3}}");
  EXPECT_THAT(run("eval --explain" + replaced(files_, "net", "conv")).out,
              HasSubstr("reads 30 = 90 operations ÷ 3 (multicast over taps)"));
}

TEST_F(Given, ConvertGivesEachLayerItsPartOfASharedEntry) {
  write("open.yaml",
        "levels: {lanes: {allow: [r, m], factors: {k: {at_most: 2}}}, buffer: {keep: [W]}}\n");
  const std::string job = " net.yaml --arch lanes.yaml --mapping ";
  ASSERT_EQ(run("convert --to native -o each.yaml" + job + "open.yaml").status, 0);
  EXPECT_EQ(json("map" + job + "each.yaml"), json("map" + job + "open.yaml"));
  EXPECT_NE(json("map" + job + "each.yaml"), json("map net.yaml --arch lanes.yaml"));
}

class FromZigZag : public InputsTest {
 protected:
  FromZigZag() {
    write("layer.yaml", kWorkload);
    write("chip.yaml", kHardware);
    write("nest.yaml", kMapping);
    write("macro.yaml", R"(levels:
  - {memory: dram, read_pj: 50, write_pj: 60}
  - {array: columns, size: 8}
  - {array: rows, size: 16}
  - {memory: cells, size: 1 B, holds: [weight], bypass: false}
  - compute: macro
    cycles: 4
    in_memory: {columns: columns, rows: rows, input_bits: 8, weight_bits: 8, bits_per_cycle: 2}
)");
  }
  const std::string files_ = " layer.yaml --arch chip.yaml --mapping nest.yaml";
};

TEST_F(FromZigZag, APartialMappingConvertsToConstraints) {
  write("nest.yaml",
        "- {name: default, spatial_mapping: {D1: ['K, 4']}, spatial_mapping_hint: {D2: [FX]}, "
        "temporal_ordering: [[OX, '*']]}");
  ASSERT_EQ(run("convert --to native -o native.yaml" + files_).status, 0);
  const Json original = json("map" + files_);
  EXPECT_EQ(json("map" + replaced(files_, "nest", "native")), original);
  EXPECT_NE(json("map layer.yaml --arch chip.yaml"), original);
}

TEST_F(FromZigZag, EvalSaysWhatAnEntryLacks) {
  write("nest.yaml", "- {name: default, spatial_mapping: {D1: ['K, 4']}}");
  expect_refusal("eval" + files_, 2, {"nest.yaml:1", "'temporal_ordering'"});
}

TEST_F(FromZigZag, WhatHasNoEffectIsNamed) {
  EXPECT_THAT(run("eval" + files_).err,
              AllOf(Not(HasSubstr("no layer takes")), Not(HasSubstr("--dim"))));
  write("nest.yaml", kMapping + "- {name: Cnov}\n");
  EXPECT_THAT(run("eval --dim K=4" + files_).err,
              AllOf(HasSubstr("no layer takes the entry 'Cnov'"), HasSubstr("--dim")));
}

TEST_F(FromZigZag, ReportsEachPhaseAndPort) {
  const Json result = json("simulate --stalls" + files_);
  const Json& layer = result["layers"][0];
  const Json& timing = layer.at("timing");
  const auto cycles = [&](const std::string& name) {
    return timing.at(name + "_cycles").get<double>();
  };
  EXPECT_EQ(cycles("ideal"), 8 * 4 * 12 * 3 / 32);
  EXPECT_EQ(cycles("compute"), 3 * 12 * 2);
  EXPECT_EQ(timing.at("compute_utilization"), 0.5);
  EXPECT_EQ(cycles("compute") + cycles("stall") + cycles("loading") + cycles("unloading"),
            layer["cycles"]);
  EXPECT_EQ(result["total"]["timing"].at("total_cycles"), layer["cycles"]);
  EXPECT_GE(layer.at("stepped").at("cycles"), 72);
  EXPECT_EQ(timing.at("ports").size(), 4);
  double weight_bits = 0;  // Each weight leaves DRAM once.
  for (const Json& transfer : timing["ports"][0].at("transfers")) {
    if (transfer.at("operand") != "W") continue;
    weight_bits += transfer.at("count").get<double>() * transfer.at("duration").get<double>() * 32;
  }
  EXPECT_EQ(weight_bits, 8 * 4 * 3 * 8);
  EXPECT_THAT(run("simulate --stalls --explain" + files_).out,
              AllOf(HasSubstr("Buffers"), HasSubstr("Phases"), HasSubstr("stepped cycles")));
}

TEST_F(FromZigZag, AMacroLeavesOtherLayersToAnotherUnit) {
  const Json alone = json("map net.yaml --arch macro.yaml");
  EXPECT_EQ(alone["layers"].size(), 2);
  EXPECT_EQ(alone["not_modelled"].at(0)["name"], "pool");
  write("both.yaml", read("macro.yaml") + "units: [{compute: vector, below: dram, lanes: 2}]\n");
  EXPECT_EQ(json("map net.yaml --arch both.yaml")["layers"].size(), 3);
}

TEST_F(FromZigZag, ReportsAMacroByPart) {
  const std::string command = "map net.yaml --layer dense --arch macro.yaml";
  const Json layer = json(command)["layers"][0];
  for (const char* key : {"macro_pj", "macro_area_mm2", "macro_delay_ns"}) {
    double sum = 0;
    for (const auto& part : layer.at(key).items()) {
      if (part.key() != "total") sum += part.value().get<double>();
    }
    EXPECT_GT(sum, 0);
    EXPECT_NEAR(layer[key].at("total"), sum, 1e-9 * sum);
  }
  EXPECT_EQ(layer["macro_pj"].at("adcs"), 0);
  EXPECT_EQ(layer["macro_pj"]["total"], layer["compute_pj"]);
  EXPECT_THAT(run(command + " --explain").out, HasSubstr("In-memory macro"));
}

}  // namespace
}  // namespace tilewright::testing
