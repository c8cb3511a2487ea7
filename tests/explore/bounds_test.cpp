#include <gtest/gtest.h>

#include "explore/front.h"
#include "mapper/mapper.h"
#include "support/effort.h"
#include "support/random_problem.h"

namespace tilewright::explore {
namespace {

TEST(Bounds, NoMappingBeatsThem) {
  int tight = 0;
  for (int seed = 0; seed < at_effort(200); ++seed) {
    RandomCase drawn = random_case(
        seed,
        {.layer = {.most_size = 5, .most_points = 100},
         .chip = {.most_memories = 3, .most_arrays = 2, .most_tile_elements = seed % 2 * 20}});
    if (seed % 4 == 3) {
      Random random(seed);
      add_random_effects(random, drawn.layer, drawn.chip);
      drawn.problem = make_problem(drawn.layer, drawn.chip);
    }
    const MapRequest request{drawn.problem, {.even = seed % 5 == 0, .bypass = seed % 3 != 0}};
    const Cost least = lower_bound(request);
    for (const Objective objective : {Objective::energy, Objective::cycles}) {
      const MapOutcome outcome =
          map_each({&request, 1}, {.objective = objective, .threads = 1, .time_limit = 1}).front();
      const std::optional<MappedLayer>& found = outcome.answer;
      if (!found) continue;
      SCOPED_TRACE(describe(drawn.problem, found->nest));
      EXPECT_FALSE(exceeds(least.energy_pj, found->cost.energy.total_pj)) << seed;
      EXPECT_FALSE(exceeds(least.cycles, found->cost.timing.cycles)) << seed;
      tight += least.energy_pj > 0.9 * found->cost.energy.total_pj ? 1 : 0;
    }
  }
  if (cut_short()) return;
  EXPECT_GT(tight, 100);
}

TEST(Front, KeepsEqualPointsAndIgnoresRounding) {
  Front front;
  front.add({0.1 + 0.2, 100, 1});
  front.add({0.3, 100, 1});
  EXPECT_EQ(front.points().size(), 2);
  EXPECT_TRUE(front.dominates({0.3, 100 * (1 - 1e-15), 2}));
  EXPECT_FALSE(front.dominates({0.3, 99.999, 2}));
  front.add({0.3, 100, 0.5});
  EXPECT_EQ(front.points().size(), 1);
}

}  // namespace
}  // namespace tilewright::explore
