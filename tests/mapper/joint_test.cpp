// The joint bound, the probe of open windows, mirror images in a leaf, the annealer and the trail
// must change no answer.

#include <gtest/gtest.h>

#include "mapper/driver/unrolling_tree.h"
#include "square_convolution.h"
#include "support/effort.h"
#include "support/random_problem.h"

namespace tilewright::mapper {
namespace {

constexpr std::int64_t kMostWork = 100'000;

// With one to three windows, which are often twins.
Layer windowed_layer(Random& random) {
  const bool depthwise = random.percent(20);
  const bool twins = random.percent(60);
  const int windows = random.one_of<int>({1, 1, 2, 2, 2, 2, 3});
  Layer layer{
      .name = "convolution",
      .dimensions = {{"k", random.between(1, 12)}, {"c", depthwise ? 1 : random.between(1, 10)}},
      .operands = {{"O", Role::output, {{{{0}}}}},
                   {"W", Role::weight, {{{{0}}}, {{{1}}}}},
                   {"I", Role::input, {{{{depthwise ? 0 : 1}}}}}}};
  Count side = 0, filter = 0, stride = 0, dilation = 0, before = 0, after = 0;
  for (int w = 0; w < windows; ++w) {
    if (w == 0 || !twins) {
      side = random.between(2, windows == 1 ? 40 : windows == 2 ? 11 : 4);
      filter = random.between(1, windows == 1 ? 9 : windows == 2 ? 5 : 3);
      stride = random.one_of<Count>({1, 1, 1, 2, 2, 3});
      dilation = random.one_of<Count>({1, 1, 1, 2});
      const int reach = static_cast<int>((filter - 1) * dilation);
      before = random.percent(50) ? random.between(0, reach) : 0;
      after = random.percent(50) ? random.between(0, reach - static_cast<int>(before)) : 0;
    }
    const int along = static_cast<int>(layer.dimensions.size());
    layer.dimensions.push_back({std::string(1, "xyz"[w]), side});
    layer.dimensions.push_back({std::string(1, "rst"[w]), filter});
    layer.operands[0].indices.push_back({{{along}}});
    layer.operands[1].indices.push_back({{{along + 1}}});
    const Count extent = (side - 1) * stride + (filter - 1) * dilation + 1 - before - after;
    layer.operands[2].indices.push_back({{{along, stride}, {along + 1, dilation}}, before, extent});
  }
  if (random.percent(30)) layer.operands[0].bits = random.one_of<int>({4, 16, 32});
  return layer;
}

// Makes the lower memories smaller and cheaper, as on real chips, so that every mark matters.
void grade(Random& random, Architecture& chip) {
  double pj = 200;
  int bytes = random.between(200, 3000);
  for (Level& level : chip.levels) {
    auto* memory = std::get_if<Memory>(&level);
    if (memory == nullptr) continue;
    if (pj < 200) memory->size = (memory->size_in_elements ? 1 : 8) * Count{bytes};
    for (const Direction direction : kDirections)
      memory->pj[direction] = pj * random.between(4, 6) / 4;
    pj /= random.between(2, 8);
    bytes = std::max(8, bytes / random.between(2, 7));
  }
}

void constrain(Random& random, MapRequest& request) {
  const Problem& problem = request.problem;
  Constraints& constraints = request.constraints;
  const auto dimension = [&] { return random.one_of(problem.layer.dimensions).name; };
  constraints.bypass = random.percent(40);
  constraints.divisors = random.percent(15);
  for (int n = random.percent(10) ? random.between(1, 2) : 0; n > 0; --n)
    constraints.loops.push_back({dimension(), random.between(1, 2), random.between(2, 4)});
  if (!problem.arrays.empty() && random.percent(20)) {
    ArrayRule& rule =
        constraints.arrays.emplace_back(ArrayRule{random.one_of(problem.arrays).name});
    if (random.percent(50)) rule.allow = {dimension(), dimension()};
    if (random.percent(30)) rule.least_utilization = 0.5;
    if (random.percent(30)) rule.most_dimensions = 1;
  }
  const int index = random.between(0, static_cast<int>(problem.memories.size()) - 1);
  if (index == 0) return;
  const Memory& memory = problem.memories[index];
  const int operand = random.between(0, static_cast<int>(problem.layer.operands.size()) - 1);
  if (random.percent(6) && std::ranges::count(problem.holders(operand), index) > 0) {
    constraints.marks.push_back({memory.name, problem.layer.operands[operand].name,
                                 random.between(0, static_cast<int>(constraints.loops.size()))});
  }
  if (random.percent(5) && memory.size != kUnlimited)
    constraints.memories.push_back({.memory = memory.name, .least_utilization = 0.4});
}

MapRequest random_request(Random& random, bool graded) {
  Layer layer =
      random.percent(55)
          ? windowed_layer(random)
          : random_layer(random, {.most_size = 40, .most_points = 40'000, .most_dimensions = 5});
  Architecture chip = random_chip(random, {.most_memories = random.between(3, 5),
                                           .most_arrays = random.between(0, 3),
                                           .most_tile_elements = random.between(6, 150),
                                           .assumptions = random.percent(35)});
  if (graded) grade(random, chip);
  if (random.percent(15)) add_random_effects(random, layer, chip);
  MapRequest request{make_problem(layer, chip)};
  if (random.percent(10)) {
    Count bits = 0;
    for (const Operand& operand : request.problem.layer.operands) {
      Count elements = 1;
      for (const Index& index : operand.indices) {
        Count extent = 1;
        for (const Term& term : index.terms)
          extent += term.coefficient * (layer.dimensions[term.dimension].size - 1);
        elements *= extent;
      }
      bits += elements * operand.bits;
    }
    request.problem.memories.front().size = bits * random.between(100, 150) / 100;
  }
  constrain(random, request);
  return request;
}

MapOutcome map_with(const MapRequest& request, MapOptions options, BoundProbe& probe) {
  Budget budget(std::nullopt, 4 * kMostWork * kTuning.budget_per_node, nullptr);
  options.budget = &budget;
  options.probe = &probe;
  return map_each({&request, 1}, options).front();
}

// Just above the optimum, a cutoff gives every bound the most to prune.
TEST(JointBound, WithProbesAndMirrorsChangesNoAnswer) {
  for (int seed = 0, compared = 0; compared < at_effort(40) && !HasFailure(); ++seed) {
    Random random(4'000'000 + seed);
    const MapRequest request = random_request(random, seed % 3 != 0);
    if (goes_by_transfer(request.problem)) continue;
    SCOPED_TRACE("seed " + std::to_string(seed) + "\n" + describe(request.problem));
    MapOptions options{.objective = kMapObjectives[seed % 4], .threads = 1};
    BoundProbe plain;
    for (const Bound bound : {Bound::joint, Bound::open_windows, Bound::symmetry})
      plain.off[static_cast<int>(bound)] = true;
    const MapOutcome without = map_with(request, options, plain);
    if (without.status() != Status::proven) continue;
    const double least = without.answer->value;
    if (least > 0) options.cutoff = least * (1 + 1e-7);
    BoundProbe eager{.eager = true};
    const MapOutcome with = map_with(request, options, eager);
    ASSERT_NE(with.status(), Status::infeasible);
    if (!with.answer) continue;
    EXPECT_LE(with.answer->lower_bound, least * (1 + 1e-10));
    EXPECT_GE(with.answer->value, least * (1 - 1e-10));
    ++compared;
  }
}

// Its walk first meets a best nest under a mark that is too low for the sum in the compute unit,
// unless the annealer has found an equal by then.
TEST(Ties, DoNotDependOnWhenAnEqualIsKnown) {
  Random random(13'552);
  const MapRequest request = random_request(random, false);
  ASSERT_NE(held_in_compute(request.problem), RoleSet{});
  const auto map = [&](bool eager) {
    BoundProbe probe{.eager = eager};
    const MappedLayer found =
        map_layers({&request, 1}, {.objective = Objective::energy, .threads = 1, .probe = &probe})
            .front();
    EXPECT_TRUE(found.proven);
    return describe(request.problem, found.nest);
  };
  EXPECT_EQ(map(false), map(true));
}

// The budget pays for a few listings of all bypass choices, and the sample needs almost none of it.
TEST(DeepHierarchy, GoesOnToAllChoicesOnceTheSampleIsExhausted) {
  Random random(0);
  const Layer layer{.name = "product",
                    .dimensions = {{"k", 4}, {"c", 2}, {"t", 2}},
                    .operands = {{"O", Role::output, {{{{0}}}, {{{2}}}}},
                                 {"W", Role::weight, {{{{0}}}, {{{1}}}}},
                                 {"I", Role::input, {{{{1}}}, {{{2}}}}}}};
  Architecture chip =
      random_chip(random, {.most_memories = 1, .most_arrays = 0, .assumptions = false});
  for (int m = 1; m <= 8; ++m) {
    Memory memory = std::get<Memory>(chip.levels.front());
    memory.name = "buffer" + std::to_string(m);
    chip.levels.insert(chip.levels.begin() + m, memory);
  }
  grade(random, chip);
  const MapRequest request{make_problem(layer, chip)};
  const double listing = count_bypasses(request).apart * kTuning.budget_per_bypass;
  Budget budget(std::nullopt, static_cast<std::int64_t>(kTuning.listings_per_turn * listing),
                nullptr);
  const MapOptions options{.objective = Objective::energy, .threads = 1, .budget = &budget};
  EXPECT_TRUE(map_layers({&request, 1}, options).front().proven);
}

struct LeafResult {
  std::string nest;  // Empty if none fits.
  int pieces = 1;
};

// Of the leaf with the lowest bounds. Each piece is longer than the one before, so that it ends.
std::optional<LeafResult> search_a_leaf(const Space& space, std::int64_t first_piece) {
  const UnrollingBounder bounder(space, Objective::edp);
  UnrollingTree tree(space, bounder);
  Incumbent incumbent;
  Budget budget(std::nullopt, kUnlimited, nullptr);
  PassLimits limits{.turn = &budget,
                    .pass = &budget,
                    .needs_answer = false,
                    .most_work = kMostWork,
                    .heartbeat = [] {}};
  Pruner pruner(incumbent, limits, {}, {0});
  LeafResult result;
  try {
    tree.go_to({}, pruner);
    for (int depth = 0; depth < tree.height(); ++depth) {
      const UnrollingTree::Children& children = tree.list_children(depth);
      if (children.empty() || !tree.enter(depth, children.front().second)) return {};
    }
    LeafSearch& leaf = tree.leaf();
    leaf.open(tree.unrolling(), tree.unrolling_bound(tree.height()), pruner);
    leaf.choose(std::vector<int>(space.operands()));
    Bookmark from;
    while (leaf.assess() && !leaf.search(first_piece + result.pieces, from)) ++result.pieces;
  } catch (const Interrupted&) {
    return {};
  }
  if (!incumbent.empty()) result.nest = describe(space.problem, incumbent.nest());
  return result;
}

TEST(Trail, ASearchInPiecesGivesTheSameNest) {
  for (int seed = 0, compared = 0; compared < at_effort(40) && !HasFailure(); ++seed) {
    Random random(5'000'000 + seed);
    MapRequest request = random_request(random, true);
    request.constraints.arrays.clear();
    BoundProbe probe{.eager = seed % 2 == 0};
    const Space space(request, {.probe = &probe});
    if (space.strategy.driver != Driver::best_first) continue;
    const std::optional<LeafResult> whole = search_a_leaf(space, 2 * kMostWork);
    const std::optional<LeafResult> cut = whole ? search_a_leaf(space, 30) : std::nullopt;
    if (!cut || cut->pieces < 5) continue;
    EXPECT_EQ(cut->nest, whole->nest) << "seed " << seed;
    ++compared;
  }
}

}  // namespace
}  // namespace tilewright::mapper
