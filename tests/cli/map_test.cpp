#include <chrono>
#include <csignal>
#include <thread>

#include "cli/command_test.h"

namespace tilewright::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

class Map : public InputsTest {
 protected:
  Json map_one(const std::string& layer, const std::string& flags) const {
    write("one.yaml", "layers: [{name: one, partial_bits: 8, " + layer + "}]\n");
    return json("map one.yaml " + flags);
  }
};

TEST_F(Map, SavesMappingsThatEvalReadsBack) {
  for (const std::string job : {" net.yaml --arch lanes.yaml", " resnet18 --arch edge"}) {
    const Json mapped = json("map --save saved.yaml" + job);
    EXPECT_THAT(read("saved.yaml"), HasSubstr("version: 1"));
    EXPECT_EQ(json("eval --mapping saved.yaml" + job), without_search(mapped));
    EXPECT_EQ(without_search(json("map --mapping saved.yaml" + job)), without_search(mapped));
  }
}

TEST_F(Map, MeansByAClassOfDimensionsWhatEvalDoes) {
  write("square.yaml", R"(levels:
  - {memory: dram}
  - {array: lanes, size: 16, allow: [position], factors: {position: {at_most: 2}}}
  - {compute: mac})");
  for (const std::string chip : {"edge", "eyeriss", "gemmini", "simba", "tpu", "square.yaml"}) {
    const std::string job = " resnet18 --layer layer4.conv2 --arch " + chip;
    const Json mapped = json("map --objective cycles --save saved.yaml" + job);
    EXPECT_EQ(json("eval --mapping saved.yaml" + job), without_search(mapped)) << chip;
  }
}

TEST_F(Map, PrintsEachLayerAndTheTotals) {
  const Outcome outcome = run("map net.yaml --arch plain.yaml --csv table.csv");
  EXPECT_THAT(outcome.out,
              AllOf(HasSubstr("\ndense "), HasSubstr("\nproducts "), HasSubstr("\ntotal "),
                    HasSubstr("3 of 3 layers proven"), HasSubstr("inferences per second"),
                    HasSubstr("the weight passes by 'buffer' in 1 layer")));
  EXPECT_EQ(outcome.err, "");
  EXPECT_THAT(read("table.csv"), HasSubstr(",product,60,"));
}

TEST_F(Map, BoundsAreInTheObjectivesUnits) {
  for (const std::string objective : {"energy", "cycles", "edp"}) {
    const Json layer = json("map net.yaml --arch lanes.yaml --objective " + objective)["layers"][1];
    const double energy = objective == "cycles" ? 1 : layer.at("energy_pj").get<double>();
    const double cycles = objective == "energy" ? 1 : layer.at("cycles").get<double>();
    EXPECT_EQ(layer["search"]["objective"], objective);
    EXPECT_EQ(layer["search"]["proven"], true);
    EXPECT_DOUBLE_EQ(layer["search"].at("lower_bound"), energy * cycles);
  }
  expect_refusal("map net.yaml --arch lanes.yaml --objective cylces", 2, {"did you mean 'cycles'"});
  expect_refusal("map net.yaml --arch lanes.yaml --time-limit -1", 2, {"--time-limit"});
  expect_refusal("map net.yaml --arch lanes.yaml --threads 0", 2, {"--threads"});
}

TEST_F(Map, SearchesOnlyWhatTheFileLeavesOpen) {
  const Json mixed = json("map net.yaml --arch plain.yaml --mapping filter.mapping.yaml");
  EXPECT_EQ(mixed["layers"][0]["search"]["given"], true);
  EXPECT_EQ(mixed["layers"][1], json("map net.yaml --arch plain.yaml")["layers"][1]);

  write("rules.yaml", "layer: dense\nbypass: false\n");
  const Json kept = json("map net.yaml --arch plain.yaml --mapping rules.yaml")["layers"][1];
  EXPECT_EQ(kept["bypasses"], Json::array());
  EXPECT_GT(kept["energy_pj"], mixed["layers"][1]["energy_pj"]);
}

TEST_F(Map, FactorsNeedNotDivide) {
  const Json result = map_one("einsum: 'O[m] += W[m,k] * I[k]', sizes: {m: 13, k: 13}",
                              "--arch lanes.yaml --objective cycles");
  EXPECT_EQ(result["total"]["macs"], 13 * 13);
  EXPECT_EQ(result["total"]["cycles"], 3 * 13);
}

TEST_F(Map, ATopMemoryNeverFills) {
  const Json output = level_of(json("map net.yaml --arch sram_only.yaml"), "sram")["output"];
  EXPECT_EQ(output["fills"], 0);
  EXPECT_EQ(output["updates"], 30);
  EXPECT_EQ(output["reads"], 30 - 10);
}

TEST_F(Map, ASlowMemorySetsThePace) {
  const Json layer = map_one("einsum: 'O[m] += W[m,k] * I[k]', sizes: {m: 24, k: 40}",
                             "--arch flash.yaml --objective cycles")["layers"][0];
  EXPECT_EQ(layer["cycles"], 24 * 40 * 8 / 4);
  EXPECT_EQ(layer["bottleneck"], "rom");
}

TEST_F(Map, NamesEveryLayerThatCannotFit) {
  write("large.yaml",
        "layers:\n"
        "- {name: a, einsum: 'O[m] += W[m,k] * I[k]', sizes: {m: 20, k: 30}, partial_bits: 8}\n"
        "- {name: b, einsum: 'O[m] += W[m,k] * I[k]', sizes: {m: 2, k: 3}, partial_bits: 8}\n"
        "- {name: c, einsum: 'O[m] += W[m,k] * I[k]', sizes: {m: 30, k: 30}, partial_bits: 8}\n");
  expect_refusal("map large.yaml --arch sram_only.yaml --save saved.yaml", 1,
                 {"'a'", "'sram'", "150 B short", "'c'", "460 B short"});
  EXPECT_THAT(standard_error(), Not(HasSubstr("'b'")));
  EXPECT_THAT(files(), Not(::testing::Contains("saved.yaml")));
}

TEST_F(Map, OverflowNamesItsLayer) {
  write("huge.yaml",
        "layers:\n"
        "- {name: a, einsum: 'O[m] += W[m,k] * I[k]', sizes: {m: 2, k: 3}}\n"
        "- {name: b, einsum: 'O[m] += W[m,k] * I[k]', sizes: {m: 3000000000, k: 2000000000}}\n");
  expect_refusal("map huge.yaml --arch sram_only.yaml", 2, {"huge.yaml:3", "'b'", "overflow"});
}

TEST_F(Map, LongDimensionsAreProven) {
  const Json result = map_one(
      "einsum: 'O[m,n] += W[m,k] * I[k,n]', sizes: {m: 32003, n: 131, k: 4099}", "--arch simba");
  EXPECT_EQ(result["total"]["macs"], 32003LL * 131 * 4099);
  EXPECT_EQ(result["total"]["search"]["proven"], true);
}

TEST_F(Map, TiesDoNotDependOnThreads) {
  const std::string cube = "einsum: 'O[m,n] += W[m,k] * I[k,n]', sizes: {m: 72, n: 72, k: 72}";
  EXPECT_EQ(map_one(cube, "--arch edge --threads 1"), map_one(cube, "--arch edge --threads 2"));
}

// Many distinct layers on the benchmark's hard chip: far more than any test waits for.
class LongSearch : public CommandTest {
 protected:
  LongSearch() {
    copy_from("bench");
    std::string layers = "layers:\n";
    for (int k = 500; k < 700; ++k) {
      layers +=
          "- {name: l" + std::to_string(k) +
          ", einsum: 'O[k,y,x] += W[k,c,r,s] * I[c,y+r,x+s]', sizes: {k: " + std::to_string(k) +
          ", c: 509, y: 113, x: 113, r: 5, s: 5}}\n";
    }
    write("long.yaml", layers);
  }

  void expect_best_so_far(const Json& result, const std::string& flags = "") const {
    EXPECT_EQ(result["total"]["search"]["proven"], false);
    EXPECT_LE(result["total"]["search"]["lower_bound"], result["total"]["search"]["value"]);
    EXPECT_EQ(result["total"]["search"]["cut_off"], true);
    EXPECT_EQ(json("eval long.yaml --arch no_bypass.yaml --mapping saved.yaml" + flags),
              without_search(result));
  }
};

TEST_F(LongSearch, TimeLimitGivesTheBestSoFar) {
  expect_best_so_far(json("map long.yaml --arch no_bypass.yaml --save saved.yaml --time-limit 0"));
}

TEST_F(LongSearch, ShowsProgressAndStopsOnInterrupt) {
  const pid_t child =
      start("map long.yaml --arch no_bypass.yaml --save saved.yaml --time-limit 300 --json");
  for (int tries = 0; tries < 1200 && standard_error().empty(); ++tries) {
    std::this_thread::sleep_for(std::chrono::milliseconds{50});
  }
  kill(child, SIGINT);
  const Outcome outcome = finish(child);
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("of 200 distinct layers"), HasSubstr("interrupted")));
  expect_best_so_far(Json::parse(outcome.out));
}

}  // namespace
}  // namespace tilewright::testing
