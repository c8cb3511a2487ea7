#include <cmath>

#include "cli/command_test.h"

namespace tilewright::testing {
namespace {

class Deadline : public InputsTest, public ::testing::WithParamInterface<const char*> {};

TEST_P(Deadline, IsMetOrRefusedWithTheLeastTime) {
  const std::string job = std::string(GetParam()) + " net.yaml --arch lanes.yaml";
  const Json fastest = json(job + " --objective cycles")["total"];
  const auto least = static_cast<long>(std::ceil(fastest["cycles"].get<double>()));
  const Json tight = json(job + " --deadline " + std::to_string(least));
  EXPECT_EQ(tight["deadline_cycles"], least);
  EXPECT_LE(tight["total"]["cycles"], least);
  EXPECT_LE(tight["total"]["energy_pj"], fastest["energy_pj"]);
  EXPECT_EQ(json(job + " --deadline 1e9")["total"]["energy_pj"],
            json(job + " --objective energy")["total"]["energy_pj"]);
  EXPECT_THAT(run(job + " --deadline 1e9").out,
              ::testing::HasSubstr("within 1,000,000,000 cycles"));
  expect_refusal(job + " --deadline 1", 1, {"deadline of 1 cycle", std::to_string(least)});
  expect_refusal(job + " --deadline soon", 2, {"'soon' is no time"});
  expect_refusal(job + " --deadline 1e9 --objective cycles", 2, {"--objective energy"});
}

INSTANTIATE_TEST_SUITE_P(Commands, Deadline, ::testing::Values("map", "schedule"));

}  // namespace
}  // namespace tilewright::testing
