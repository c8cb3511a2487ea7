#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "brute_force.h"
#include "model/traffic/capacity.h"
#include "model/traffic/traffic.h"
#include "support/effort.h"
#include "support/random_problem.h"

namespace tilewright {
namespace {

using NestTest = std::function<bool(const Nest&)>;

Count unrolled(const Nest& nest, int array, int dimension) {
  Count product = 1;
  for (const NestLoop& loop : nest.loops) {
    if (loop.array == array && loop.dimension == dimension) product *= loop.factor;
  }
  return product;
}

// Each adds a random constraint, and returns the test of a nest for it.
NestTest limit_an_array(Random& random, MapRequest& request) {
  const Problem& problem = request.problem;
  if (problem.arrays.empty()) return [](const Nest&) { return true; };
  const int a = random.between(0, static_cast<int>(problem.arrays.size()) - 1);
  const int dimensions = static_cast<int>(problem.layer.dimensions.size());
  const int d = random.between(0, dimensions - 1);
  const Count most = random.between(1, 3);
  const bool alone = random.percent(50);
  ArrayRule rule{.array = problem.arrays[a].name,
                 .factors = {{problem.layer.dimensions[d].name, 1, most}}};
  if (alone) rule.allow.emplace();
  rule.most_dimensions = random.between(1, 2);
  request.constraints.arrays.push_back(rule);
  return [=](const Nest& nest) {
    int on_it = 0;
    for (int other = 0; other < dimensions; ++other) on_it += unrolled(nest, a, other) > 1 ? 1 : 0;
    const Count own = unrolled(nest, a, d);
    return own <= most && on_it <= rule.most_dimensions && (!alone || on_it == (own > 1 ? 1 : 0));
  };
}

NestTest force_a_path(Random& random, MapRequest& request) {
  const Problem& problem = request.problem;
  const int o = random.between(0, static_cast<int>(problem.layer.operands.size()) - 1);
  const int m = problem.holders(o).back();
  const bool keep = random.percent(50) || m == problem.holders(o).front();
  MemoryRule rule{.memory = problem.memories[m].name};
  (keep ? rule.keep : rule.bypass).push_back(problem.layer.operands[o].name);
  request.constraints.memories.push_back(rule);
  return [=](const Nest& nest) { return (nest.marks[o].back().memory == m) == keep; };
}

NestTest pin_the_innermost_loop(Random& random, MapRequest& request) {
  const Layer& layer = request.problem.layer;
  const int d = random.between(0, static_cast<int>(layer.dimensions.size()) - 1);
  const Count size = layer.dimensions[d].size;
  if (size == 1) return [](const Nest&) { return true; };
  request.constraints.loops.push_back({layer.dimensions[d].name, 2, kUnlimited});
  for (const Array& array : request.problem.arrays) {
    request.constraints.arrays.push_back(
        {.array = array.name, .factors = {{layer.dimensions[d].name, 1, 1}}});
  }
  return [=](const Nest& nest) {
    const auto innermost = std::find_if(nest.loops.rbegin(), nest.loops.rend(),
                                        [](const NestLoop& loop) { return loop.array == kInTime; });
    const auto spread = [&](const NestLoop& loop) {
      return loop.dimension == d && loop.array != kInTime;
    };
    return std::ranges::none_of(nest.loops, spread) && innermost->dimension == d;
  };
}

TEST(Constraints, TheMapperEqualsBruteForceUnderThem) {
  int done = 0;
  for (std::uint64_t seed = 0; done < at_effort(300) && !HasFailure(); ++seed) {
    Random random(seed);
    const Layer layer = random_layer(
        random, {.most_size = 8, .most_points = 72, .most_dimensions = 3, .sequential = false});
    const Architecture chip = random_chip(random, {.most_memories = 3,
                                                   .most_arrays = 2,
                                                   .most_array_size = 4,
                                                   .most_tile_elements = 12,
                                                   .assumptions = false});
    MapRequest request{make_problem(layer, chip), {.divisors = true}};
    if (!for_each_nest(request, 2000, {})) continue;
    std::vector<NestTest> tests{force_a_path(random, request)};
    tests.push_back(random.percent(50) ? limit_an_array(random, request)
                                       : pin_the_innermost_loop(random, request));
    const auto allowed = [&](const Nest& nest) {
      return std::ranges::all_of(tests, [&](const auto& test) { return test(nest); });
    };
    double least = HUGE_VAL;
    for_each_nest(request, 2000, [&](const Nest& nest) {
      if (!allowed(nest) || overfilled(request.problem, count_traffic(request.problem, nest)))
        return;
      least = std::min(least, evaluate(request.problem, nest).energy.total_pj);
    });
    if (least == HUGE_VAL) continue;
    ++done;
    const MappedLayer found =
        map_layers({&request, 1}, {.objective = Objective::energy, .threads = 1, .time_limit = 500})
            .front();
    EXPECT_TRUE(allowed(found.nest)) << seed << describe(request.problem, found.nest);
    EXPECT_NEAR(found.value, least, least * 1e-11) << seed << describe(request.problem, found.nest);
  }
}

}  // namespace
}  // namespace tilewright
