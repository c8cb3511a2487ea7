#include "mapper/driver/stages.h"

#include <algorithm>

namespace tilewright::mapper {
namespace {

// Very many mappings share the fewest cycles. Those come first, then the least energy.
std::vector<Stage> lowest_first(Objective objective) {
  if (objective != Objective::cycles) return {Stage{}};
  return {{.pass = {.tie_tolerance = kInfinity}}, {.pass = {.settled = true}}};
}

// A good first answer makes every later pass short. Then the exact pass gets one try. If that is
// not enough, ever finer tolerances make sure of a small gap wherever the time runs out.
std::vector<Stage> in_depth(const Space& space, Objective objective, double lower_bound) {
  std::vector<Stage> stages;
  const bool ties_abound = objective == Objective::cycles;
  for (const double margin : {0.004, 0.02, 0.05, 0.12, 0.25, 0.5, 1.0, 2.0, 4.0, 10.0, kInfinity}) {
    stages.push_back({.pass = {.divisors = true,
                               .tolerance = 0.003,
                               .cutoff = margin == kInfinity ? margin : lower_bound * (1 + margin)},
                      .work = 300'000,
                      .opening = true});
  }
  if (ties_abound) {
    stages.push_back({.pass = {.tie_tolerance = kInfinity}, .work = 200'000});
    stages.push_back({.pass = {.divisors = true, .tie_tolerance = 0.1}, .work = 20'000});
    stages.push_back({.pass = {.divisors = true, .tie_tolerance = 0.005}, .work = 100'000});
  }
  stages.push_back({.attempt = true});
  for (const double tolerance : {1.0, 0.4, 0.15, 0.045, 0.009})
    stages.push_back({.pass = {.tolerance = tolerance}});
  if (ties_abound) {
    for (const double tolerance : {kInfinity, 0.1, 0.01})
      stages.push_back({.pass = {.tie_tolerance = tolerance}});
  }
  stages.emplace_back();
  if (space.by_transfer) {
    // Lower bounds lie far below the optimum here, so a cutoff near them would only delay an
    // answer.
    std::erase_if(stages, [](const Stage& stage) { return stage.opening; });
    stages.insert(
        stages.begin(),
        {{.pass = {.divisors = true, .tolerance = 0.003}, .work = 150'000, .opening = true},
         {.pass = {.tolerance = 0.003}, .work = 300'000}});
  }
  return stages;
}

// Cycles are no sum over links here, so a proof that involves them can take very long.
void adapt_to_ports(const Space& space, Objective objective, std::vector<Stage>& stages) {
  const auto lone = [](const auto& choices) { return choices.size() == 1; };
  const bool one_leaf =
      std::ranges::all_of(space.unrollings, lone) && std::ranges::all_of(space.bypasses.of, lone);
  if (objective == Objective::energy && space.least_leakage == 0) {
    // Among many unrollings, the tolerances are far quicker than an attempt at the proof.
    std::erase_if(stages, [](const Stage& stage) { return stage.attempt; });
    if (one_leaf) stages.insert(stages.begin(), {{}, 2'000'000});
    for (Stage& stage : stages) stage.pass.ties = false;
    stages.back().waits = !one_leaf;
    return;
  }
  constexpr std::int64_t kLeafWork = 200'000;
  std::vector<Stage> first{{{.leaf_work = kLeafWork}, 10 * kLeafWork}};
  if (!one_leaf) {
    // A larger layer gets more work, as more of the total depends on it.
    const std::int64_t work =
        std::clamp<Count>(space.problem.layer.points() / 16, 20'000, 4'000'000);
    first = {{{.tolerance = 0.06, .leaf_work = kLeafWork / 10}, std::max(work, kLeafWork)},
             {{.tolerance = 0.01, .leaf_work = kLeafWork / 4}, work},
             {{.leaf_work = kLeafWork}, work}};
  }
  if (space.strategy.fixed_effort) stages.clear();
  stages.insert(stages.begin(), first.begin(), first.end());
}

}  // namespace

std::vector<Stage> plan_stages(const Space& space, const MapOptions& options, double lower_bound) {
  if (space.strategy.driver == Driver::best_first) return lowest_first(options.objective);
  std::vector<Stage> stages = in_depth(space, options.objective, lower_bound);
  if (has_port_timing(space.problem) && !space.rules.even)
    adapt_to_ports(space, options.objective, stages);
  return stages;
}

}  // namespace tilewright::mapper
