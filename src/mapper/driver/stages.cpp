#include "mapper/driver/stages.h"

#include <algorithm>

#include "mapper/driver/best_first.h"

namespace tilewright::mapper {
namespace {

// Very many mappings share the fewest cycles. Those come first, then the least energy.
std::vector<Stage> lowest_first(Objective objective) {
  if (objective != Objective::cycles) return {{.best_first = true}};
  return {{.pass = {.tie_tolerance = kInfinity}, .best_first = true},
          {.pass = {.settled = true}, .best_first = true}};
}

// A good first answer makes every later pass short. Then the exact pass gets one try. If that is
// not enough, ever finer tolerances make sure of a small gap wherever the time runs out.
std::vector<Stage> in_depth(const Space& space, Objective objective, double floor) {
  std::vector<Stage> stages;
  const bool ties_abound = objective == Objective::cycles;
  for (const double margin : {0.004, 0.02, 0.05, 0.12, 0.25, 0.5, 1.0, 2.0, 4.0, 10.0, kInfinity}) {
    stages.push_back(
        {{true, 0.003, 0, margin == kInfinity ? margin : floor * (1 + margin)}, 300'000, true});
  }
  if (ties_abound) {
    stages.push_back({{false, 0, kInfinity}, 200'000});
    stages.push_back({{true, 0, 0.1}, 20'000});
    stages.push_back({{true, 0, 0.005}, 100'000});
  }
  stages.push_back({.attempt = true});
  for (const double tolerance : {1.0, 0.4, 0.15, 0.045, 0.009})
    stages.push_back({{false, tolerance}});
  if (ties_abound) {
    for (const double tolerance : {kInfinity, 0.1, 0.01}) stages.push_back({{false, 0, tolerance}});
  }
  stages.emplace_back();
  if (space.by_transfer) {
    // Floors lie far below the optimum here, so a ceiling near them would only delay an answer.
    std::erase_if(stages, [](const Stage& stage) { return stage.opening; });
    stages.insert(stages.begin(), {{{true, 0.003}, 150'000, true}, {{false, 0.003}, 300'000}});
  }
  return stages;
}

// Cycles are no sum over links here, so a proof that involves them can take very long.
void adapt_to_ports(const Space& space, Objective objective, bool patient,
                    std::vector<Stage>& stages) {
  const auto lone = [](const auto& choices) { return choices.size() == 1; };
  const bool one_leaf =
      std::ranges::all_of(space.unrollings, lone) && std::ranges::all_of(space.paths.of, lone);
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
  // Pinned loops keep the search off the lattice, where a fixed amount of work achieves little.
  if (!patient && space.rules.loops.empty()) stages.clear();
  stages.insert(stages.begin(), first.begin(), first.end());
}

}  // namespace

std::vector<Stage> plan_stages(const Space& space, const MapOptions& options, double floor) {
  if (BestFirst::applies(space)) return lowest_first(options.objective);
  std::vector<Stage> stages = in_depth(space, options.objective, floor);
  if (space.problem.assume.timing == TimingModel::ports && !space.rules.even)
    adapt_to_ports(space, options.objective, options.time_limit.has_value(), stages);
  return stages;
}

}  // namespace tilewright::mapper
