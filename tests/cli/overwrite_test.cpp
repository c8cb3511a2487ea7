// No output replaces a file that the run reads, and a run that is killed leaves no file.

#include <fmt/format.h>

#include <chrono>
#include <csignal>
#include <thread>

#include "command_test.h"

namespace tilewright::testing {
namespace {

using ::testing::HasSubstr;

class Overwrite : public CommandTest {
 protected:
  Overwrite() { copy_from("tests/stored/v1"); }

  // `before` is a line for the shell.
  void expect_kept(const std::string& file, const std::string& arguments,
                   const std::string& before = "") const {
    SCOPED_TRACE(arguments);
    const std::string bytes = read(file);
    const Outcome outcome = finish(start(arguments, before));
    EXPECT_EQ(outcome.status, 2);
    EXPECT_THAT(outcome.err, HasSubstr("already reads"));
    EXPECT_EQ(read(file), bytes);
  }
};

TEST_F(Overwrite, AChipsCostTable) {
  for (const char* command :
       {"map workload.yaml --csv", "map workload.yaml --save", "schedule workload.yaml --html",
        "inspect workload.yaml --csv", "dataflows workload.yaml --csv",
        "eval workload.yaml --mapping mappings.yaml --csv",
        "eval workload.yaml --mapping schedule.yaml --csv",
        "simulate workload.yaml --mapping mappings.yaml --trace", "calibrate runs.csv -o",
        "explore workload.yaml --space space.yaml --record",
        "convert workload.yaml --mapping mappings.yaml --to native -o"}) {
    expect_kept("costs.csv", fmt::format("{} costs.csv --arch typed_chip.yaml", command));
  }
}

TEST_F(Overwrite, UnderAnyName) {
  const std::string map = "map workload.yaml --arch typed_chip.yaml --csv ";
  expect_kept("costs.csv", map + "soft", "ln -s costs.csv soft");
  expect_kept("costs.csv", map + "hard", "ln costs.csv hard");
  expect_kept("costs.csv", map + "sub/../costs.csv", "mkdir sub");
  expect_kept("costs.csv", map + "here/costs.csv", "ln -s \"$PWD\" here");
  expect_kept("workload.yaml", "inspect /dev/stdin --csv workload.yaml <workload.yaml");
}

TEST_F(Overwrite, AMappingThatAMeasurementNames) {
  write("named.csv", "layer,mapping,cycles\nconv,mappings.yaml,5000\n");
  expect_kept("mappings.yaml",
              "calibrate named.csv --workload workload.yaml --arch chip.yaml -o mappings.yaml");
}

TEST_F(Overwrite, WhatASpaceNames) {
  expect_kept("chip.yaml", "explore workload.yaml --space space.yaml --csv chip.yaml");
  write("other.csv", read("costs.csv"));
  write("space.yaml", "{arch: typed_chip.yaml, costs: other.csv, vary: {lanes.size: [2]}}");
  for (const char* table : {"costs.csv", "other.csv"}) {
    expect_kept(table, fmt::format("explore workload.yaml --space space.yaml --csv {}", table));
  }
}

TEST_F(Overwrite, WhatATemplateIncludes) {
  write("top.yaml", "{{include_text('timeloop.yaml')}}\n");
  expect_kept("timeloop.yaml", "inspect top.yaml --csv timeloop.yaml");
  expect_kept("timeloop.yaml", "plan top.yaml --html timeloop.yaml");
}

TEST_F(Overwrite, SchedulesPlansAndResults) {
  expect_kept("schedule.yaml",
              "eval workload.yaml --arch chip.yaml --mapping schedule.yaml --csv schedule.yaml");
  expect_kept("planned.tflite", "plan planned.tflite -o planned.tflite");
  expect_kept("eval.json", "compare map.json eval.json --html eval.json");
  expect_kept("record.jsonl",
              "explore workload.yaml --space space.yaml --record record.jsonl --csv record.jsonl");
}

TEST_F(Overwrite, AFileThatIsNotReadIsReplaced) {
  EXPECT_EQ(run("inspect workload.yaml --arch chip.yaml --csv costs.csv").status, 0);
  EXPECT_THAT(read("costs.csv"), HasSubstr("relu"));
}

using Killed = CommandTest;

TEST_F(Killed, ATraceLeavesNothing) {
  write("net.yaml", "layers: [{einsum: 'O[m] += W[m,k] * I[k]', sizes: {m: 8192, k: 8192}}]");
  write("chip.yaml", "levels: [{memory: dram}, {compute: mac}]");
  write("nest.yaml", "nest: [{keep: {dram: [weight, input, output]}}, {for: {m: 8192, k: 8192}}]");
  const std::vector<std::string> before = files();
  for (const int signal : {SIGTERM, SIGKILL}) {
    const pid_t child = start("simulate net.yaml --arch chip.yaml --mapping nest.yaml --trace t");
    // This note comes once the trace is open.
    for (int tries = 0; tries < 12'000 && standard_error().find("to walk") == std::string::npos;
         ++tries) {
      std::this_thread::sleep_for(std::chrono::milliseconds{5});
    }
    kill(child, signal);
    EXPECT_EQ(finish(child).status, -signal);
    EXPECT_EQ(files(), before);
  }
}

}  // namespace
}  // namespace tilewright::testing
