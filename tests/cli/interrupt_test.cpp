// Ctrl-C gives the best so far, in files that are whole. map_test.cpp has the case of `map`.

#include <fmt/format.h>

#include <chrono>
#include <csignal>
#include <fstream>
#include <functional>
#include <thread>

#include "command_test.h"

namespace tilewright::testing {
namespace {

using ::testing::Contains;
using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::Not;

constexpr const char* kOpenChip = R"(clock_mhz: 500
constraints: {bypass: false}
levels:
  - {memory: dram, read_pj: 100, write_pj: 100, bandwidth: 64}
  - {memory: sram, size: 128 KiB, read_pj: 6, write_pj: 6}
  - {array: rows, size: 14}
  - {array: cols, size: 12}
  - {memory: regs, size: 512 B, read_pj: 1, write_pj: 1}
  - {compute: mac, pj: 1}
)";

void await(const std::function<bool()>& happened) {
  for (int tries = 0; tries < 12'000 && !happened(); ++tries) {
    std::this_thread::sleep_for(std::chrono::milliseconds{5});
  }
}

bool catches_interrupt(pid_t child) {
  std::ifstream status(fmt::format("/proc/{}/status", child));
  for (std::string word; status >> word;) {
    if (word != "SigCgt:" || !(status >> word)) continue;
    std::ifstream name(fmt::format("/proc/{}/comm", child));
    std::string program;
    name >> program;
    return program == "tilewright" && ((std::stoull(word, nullptr, 16) >> (SIGINT - 1)) & 1) != 0;
  }
  return false;
}

class Interrupt : public CommandTest {
 protected:
  Interrupt() { write("chip.yaml", kOpenChip); }

  // Ctrl-C comes as soon as the search has begun.
  Json interrupted(const std::string& arguments, int status = 0) const {
    const pid_t child = start(arguments + " --json");
    await([&] { return catches_interrupt(child); });
    kill(child, SIGINT);
    kill(child, SIGINT);  // As `timeout` repeats it.
    const Outcome outcome = finish(child);
    EXPECT_EQ(outcome.status, status) << outcome.err;
    EXPECT_THAT(outcome.err, HasSubstr("interrupted"));
    EXPECT_THAT(files(), Not(Contains(EndsWith(".tmp"))));
    return Json::parse(outcome.out);
  }
};

TEST_F(Interrupt, APageListsTheDoublingsThatWereLeft) {
  const Json result =
      interrupted("map resnet18 --objective energy --arch chip.yaml --html map.html");
  EXPECT_EQ(result["total"]["macs"], 1'814'073'344);
  EXPECT_EQ(result["finding"]["doublings"].back()["reason"], "not tried after Ctrl-C");
  EXPECT_THAT(read("map.html"), HasSubstr("</html>"));
}

TEST_F(Interrupt, DataflowsAreRankedAsTheyStand) {
  const Json result =
      interrupted("dataflows resnet18 --layer layer2.conv1 --per-axis 2 --arch chip.yaml");
  EXPECT_GT(result["layers"][0]["dataflows"].size(), 10);
}

TEST_F(Interrupt, AScheduleReadsBackAndItsCurveEnds) {
  const Json result = interrupted("schedule resnet18 --arch chip.yaml --curve --save net.yaml");
  EXPECT_EQ(result["curve"].size(), 1);
  EXPECT_EQ(json("eval resnet18 --arch chip.yaml --mapping net.yaml")["total"], result["total"]);
}

TEST_F(Interrupt, APlanReadsBack) {
  std::string table = "id,lower,upper,size\n";
  for (int i = 0; i < 5000; ++i) {
    const int first = i * 7919 % 5000;
    table += fmt::format("b{},{},{},{}\n", i, first, first + 1 + (i * 613 % 997),
                         1 + (i * 40'503 % 65'521));
  }
  write("buffers.csv", table);
  const Json result = interrupted("plan buffers.csv --time-limit 500 -o placed.csv");
  EXPECT_EQ(json("plan placed.csv")["arena_bytes"], result["arena_bytes"]);
}

TEST_F(Interrupt, AHugeSweepLeavesItsDesignsUnpriced) {
  write("space.yaml", R"(arch: chip.yaml
vary:
  rows.size: {from: 1, to: 200, step: 1}
  cols.size: {from: 1, to: 100, step: 1}
)");
  const Json result = interrupted("explore resnet18 --space space.yaml", 1);
  EXPECT_EQ(result["counts"]["pending"], 20'000);
  EXPECT_EQ(result["designs"].back()["parameters"]["rows.size"], "200");
  EXPECT_EQ(result["designs"].back()["area_mm2"], nullptr);
}

TEST_F(Interrupt, ASweepTellsALackOfTimeFromALackOfRoom) {
  write("chip.yaml", R"(clock_mhz: 500
levels:
  - {memory: dram}
  - {memory: sram, size: 100003 B, least_utilization: 0.9999}
  - {array: rows, size: 14}
  - {memory: regs, size: 509 B, least_utilization: 0.999, bypass: false}
  - {compute: mac}
)");
  write("net.yaml", R"(layers:
  - name: in the time given
    einsum: "O[k,y,x] += W[k,c,r,s] * I[c,y+r,x+s]"
    sizes: {k: 64, c: 64, y: 56, x: 56, r: 3, s: 3}
)");
  write("space.yaml", "arch: chip.yaml\nsearch_seconds: 1e-9\nvary: {regs.size: [509 B, 1 B]}");
  const Json designs =
      Json::parse(run("explore net.yaml --space space.yaml --json").out)["designs"];
  EXPECT_EQ(designs[0]["status"], "pending");
  EXPECT_EQ(designs[1]["status"], "infeasible");
}

TEST_F(Interrupt, AFitClaimsNoErrorOnRowsKeptOut) {
  std::string table = "k,c,mapping,cycles\n";
  for (int c = 1; c <= 3000; ++c) {
    table += fmt::format("14,{0},[sram] c{0} k14@rows [regs],{1}\n", c, 300 + (c * (5 + c % 3)));
  }
  write("runs.csv", table);
  const Json result = interrupted(
      "calibrate runs.csv --arch chip.yaml --unknown dram.bandwidth --unknown mac.start_cycles "
      "--folds 100 -o fitted.yaml");
  EXPECT_EQ(result["held_out"], nullptr);
  EXPECT_EQ(result["rows"][0]["held_out"], nullptr);
  EXPECT_EQ(result["parameters"][0]["verdict"], "interrupted");
  EXPECT_THAT(read("fitted.yaml"), HasSubstr("unknown"));
}

TEST_F(Interrupt, MoreOfThemEndEvenAWriteThatIsStuck) {
  std::signal(SIGINT, SIG_DFL);  // A suite that runs in the background would hand down SIG_IGN.
  const pid_t child = start("inspect resnet18 --csv pipe", "mkfifo pipe;");
  await([&] { return catches_interrupt(child); });
  for (int presses = 0; presses < 100 && catches_interrupt(child); ++presses) {
    kill(child, SIGINT);
    std::this_thread::sleep_for(std::chrono::milliseconds{200});
  }
  EXPECT_LT(finish(child).status, 0);
}

}  // namespace
}  // namespace tilewright::testing
