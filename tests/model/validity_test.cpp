#include "model/validity.h"

#include <gmock/gmock.h>

#include "examples.h"
#include "model/traffic/traffic.h"

namespace tilewright {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

// The buffer has the loops m, k and n, and its tiles are 12 elements.
std::vector<std::string> broken(const Constraints& constraints, Count room = 24, Count pes = 4) {
  const Problem problem =
      problem_of(kProduct, {{"m", 4}, {"k", 4}, {"n", 2}},
                 {plain_memory("dram"), Array{"pes", pes}, plain_memory("buffer", room)});
  const Nest nest = even_nest(problem, {{"m", 2, "dram"},
                                        {"k", 2, "pes"},
                                        {"m", 2, "buffer"},
                                        {"k", 2, "buffer"},
                                        {"n", 2, "buffer"}});
  std::vector<std::string> rules;
  for (const Violation& violation :
       violations_of(problem, nest, count_traffic(problem, nest), constraints)) {
    rules.push_back(std::string{name_of(violation.rule)} + " " + violation.level);
  }
  return rules;
}

std::vector<std::string> broken_by(MemoryRule rule) {
  rule.memory = "buffer";
  return broken({.memories = {rule}});
}

std::vector<std::string> broken_on(ArrayRule rule) {
  rule.array = "pes";
  return broken({.arrays = {rule}});
}

TEST(Validity, NamesEveryLimitOfTheHardwareThatIsPassed) {
  EXPECT_THAT(broken({}, 12, 2), IsEmpty());
  EXPECT_THAT(broken({}, 11, 1), ElementsAre("capacity buffer", "units pes"));
}

TEST(Validity, BoundsFactors) {
  EXPECT_THAT(broken_by({.factors = {{"m", 2, 2}, {"absent", 3, 3}}}), IsEmpty());
  EXPECT_THAT(broken_by({.factors = {{"filter", 1, 1}}}), ElementsAre("factor buffer"));
  EXPECT_THAT(broken_by({.factors = {{"m", 4}}}), ElementsAre("factor buffer"));
  EXPECT_THAT(broken_by({.factors = {{"n", 16, 16}}}), IsEmpty()) << "the layer has no more";
  EXPECT_THAT(broken_on({.factors = {{"k", 4, 4}}}), ElementsAre("factor pes"));
}

TEST(Validity, ChecksEachKindOfOrder) {
  EXPECT_THAT(broken_by({.order = {"m", "n"}, .innermost = {"k", "n"}, .outermost = {"m"}}),
              IsEmpty());
  EXPECT_THAT(broken_by({.order = {"n", "m"}}), ElementsAre("order buffer"));
  EXPECT_THAT(broken_by({.innermost = {"k"}}), ElementsAre("order buffer"));
  EXPECT_THAT(broken_by({.outermost = {"k"}}), ElementsAre("order buffer"));
}

TEST(Validity, ChecksUseBypassAndDimensions) {
  EXPECT_THAT(broken_by({.keep = {"W"}, .least_utilization = 0.5}), IsEmpty());
  EXPECT_THAT(broken_by({.least_utilization = 0.51}), ElementsAre("utilization buffer"));
  EXPECT_THAT(broken_by({.bypass = {"input"}}), ElementsAre("bypass buffer"));
  EXPECT_THAT(broken_on({.allow = {{"channel"}}, .least_utilization = 0.5}), IsEmpty());
  EXPECT_THAT(broken_on({.allow = {{"m"}}, .least_utilization = 0.75}),
              ElementsAre("units pes", "utilization pes"));
}

// The whole layer has 32 elements and 32 points.
TEST(Validity, DemandsNoUtilizationOfALayerTooSmallForIt) {
  const Constraints half_full{.memories = {{.memory = "buffer", .least_utilization = 0.5}}};
  EXPECT_THAT(broken(half_full, 64), ElementsAre("utilization buffer"));
  EXPECT_THAT(broken(half_full, 65), IsEmpty());
  const Constraints half_busy{.arrays = {{.array = "pes", .least_utilization = 0.5}}};
  EXPECT_THAT(broken(half_busy, 24, 64), ElementsAre("utilization pes"));
  EXPECT_THAT(broken(half_busy, 24, 65), IsEmpty());
  EXPECT_THAT(
      broken({.arrays = {{.array = "pes", .most_dimensions = 1, .least_utilization = 0.5}}}, 24, 9),
      IsEmpty());
}

TEST(Validity, CountsOnlyDivisorsTowardsAUtilizationWhereTheyAreDemanded) {
  Constraints rules{.arrays = {{.array = "pes", .least_utilization = 1}}};
  EXPECT_THAT(broken(rules, 24, 3), ElementsAre("utilization pes"));
  rules.divisors = true;
  EXPECT_THAT(broken(rules, 24, 3), IsEmpty());
}

// Four lanes leave each buffer at most 14 elements.
TEST(Validity, DemandsTheUpperOfTwoUtilizationsThatExcludeEachOther) {
  EXPECT_THAT(broken({.arrays = {{.array = "pes", .least_utilization = 1}},
                      .memories = {{.memory = "buffer", .least_utilization = 0.75}}}),
              ElementsAre("utilization pes"));
}

}  // namespace
}  // namespace tilewright
