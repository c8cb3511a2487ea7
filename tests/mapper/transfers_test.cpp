#include <gtest/gtest.h>

#include "mapper/bounds/switches.h"
#include "mapper/mapper.h"
#include "mapper/tables/group_counter.h"
#include "square_convolution.h"
#include "support/effort.h"
#include "support/random_problem.h"

namespace tilewright {
namespace {

// Too large for brute force, under the conventions that make the lattice exact.
MapRequest timed_by_ports(std::uint64_t seed) {
  Random random(seed);
  const Layer layer = random_layer(
      random, {.most_size = 24, .most_points = 20'000, .most_dimensions = 4, .sequential = false});
  const Architecture chip = random_chip(random, {.most_memories = 3,
                                                 .most_arrays = 1,
                                                 .most_tile_elements = 200,
                                                 .assumptions = false,
                                                 .leakage = false});
  MapRequest request{make_problem(layer, chip), {.bypass = seed % 2 == 0}};
  for (Memory& memory : request.problem.memories) {
    memory.assume = {.keeps_overlap = false, .rounding = Rounding::transfer};
  }
  request.problem.assume = {.first_accumulation_reads = true, .timing = TimingModel::ports};
  return request;
}

std::optional<MappedLayer> map(const MapRequest& request, const MapOptions& options) {
  try {
    return map_layers({&request, 1}, options).front();
  } catch (const Infeasible&) {
    return std::nullopt;
  }
}

TEST(Transfers, TheMappingIsTheSameOnAnyNumberOfThreads) {
  int compared = 0;
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    const MapRequest request = timed_by_ports(seed);
    for (const Objective objective : {Objective::energy, Objective::cycles, Objective::edp}) {
      const auto one = map(request, {.objective = objective, .threads = 1});
      if (!one) continue;
      EXPECT_EQ(one->nest, map(request, {.objective = objective, .threads = 4}).value().nest)
          << describe(request.problem) << name_of(objective);
      ++compared;
    }
  }
  EXPECT_GT(compared, 30);
}

// A pinned loop of 1 leaves the space as it is, but keeps the search off the lattice.
TEST(Transfers, TheLatticeAgreesWithTheSearchOverChains) {
  int compared = 0;
  const int cases = at_effort(30);
  for (int seed = 100; seed < 100 + cases; ++seed) {
    MapRequest request = timed_by_ports(seed);
    const MapOptions options{.objective = Objective::energy, .time_limit = 600};
    const auto on_lattice = map(request, options);
    if (!on_lattice) continue;
    request.constraints.loops = {{request.problem.layer.dimensions.front().name, 1, 1}};
    const MappedLayer over_chains = map(request, options).value();
    EXPECT_TRUE(on_lattice->proven && over_chains.proven);
    EXPECT_NEAR(on_lattice->value, over_chains.value, 1e-11 * over_chains.value)
        << describe(request.problem, on_lattice->nest);
    ++compared;
  }
  EXPECT_GT(compared, cases / 2);
}

// Many unrollings above memories of a few elements.
MapRequest with_small_memories(std::uint64_t seed) {
  Random random(seed);
  const Layer layer = random_layer(
      random, {.most_size = 9, .most_points = 400, .most_dimensions = 4, .sequential = false});
  const Architecture chip =
      random_chip(random, {.most_memories = 3,
                           .most_arrays = 2,
                           .most_tile_elements = random.one_of<int>({6, 10, 40}),
                           .assumptions = random.percent(30)});
  MapRequest request{make_problem(layer, chip), {.bypass = random.percent(15)}};
  for (Memory& memory : request.problem.memories) {
    memory.assume.keeps_overlap = random.percent(10);
    memory.assume.rounding = Rounding::transfer;
    memory.assume.whole_accesses = random.percent(80);
    memory.assume.multicast = random.one_of<Multicast>(
        {Multicast::identical, Multicast::diagonal, Multicast::overlapping});
  }
  ChipAssumptions& assume = request.problem.assume;
  assume.timing = TimingModel::bandwidth;
  assume.first_accumulation_reads = random.percent(90);
  for (bool* assumed :
       {&assume.writes_final_sums, &assume.moves_padding, &assume.partial_sums_to_all,
        &assume.compute_holds[Role::weight], &assume.compute_holds[Role::input]}) {
    *assumed = random.percent(60);
  }
  return request;
}

// The pinned loop also does without the bound on reuse.
TEST(Transfers, TheBoundOnReuseCutsOffNoOptimum) {
  int compared = 0;
  const int cases = at_effort(120);
  for (int seed = 0; seed < cases; ++seed) {
    MapRequest request = with_small_memories(seed);
    const MapOptions options{.objective = seed % 4 == 0 ? Objective::edp : Objective::energy,
                             .threads = 1,
                             .time_limit = 600};
    const auto bounded = map(request, options);
    if (!bounded) continue;
    request.constraints.loops = {{request.problem.layer.dimensions.front().name, 1, 1}};
    EXPECT_LE(bounded->lower_bound, map(request, options).value().value * (1 + 1e-11))
        << "seed " << seed << describe(request.problem, bounded->nest);
    ++compared;
  }
  EXPECT_GT(compared, cases / 2);
}

// A square convolution, which has mirror images, on wide words that few lanes leave half empty.
MapRequest with_wide_words(std::uint64_t seed) {
  Random random(seed);
  const Layer layer = square_convolution(random, 8);
  const Architecture chip =
      random_chip(random, {.most_memories = 3,
                           .most_arrays = 2,
                           .most_tile_elements = random.one_of<int>({8, 60, 2000}),
                           .assumptions = false,
                           .leakage = false});
  MapRequest request{make_problem(layer, chip), {.bypass = false}};
  for (Memory& memory : request.problem.memories) {
    memory.width = random.one_of<int>({8, 24, 64, 256});
    memory.assume = {
        .keeps_overlap = false,
        .multicast = random.one_of<Multicast>({Multicast::identical, Multicast::diagonal}),
        .rounding = Rounding::transfer,
        .whole_accesses = random.percent(50)};
  }
  ChipAssumptions& assume = request.problem.assume;
  assume.first_accumulation_reads = true;
  assume.timing = random.percent(50) ? TimingModel::ports : TimingModel::bandwidth;
  for (bool* assumed :
       {&assume.writes_final_sums, &assume.moves_padding, &assume.partial_sums_to_all,
        &assume.compute_holds[Role::weight], &assume.compute_holds[Role::input]}) {
    *assumed = random.percent(60);
  }
  return request;
}

TEST(Transfers, NeitherWordsNorTheSweepNorMirrorsCutOffAnOptimum) {
  using mapper::Bound;
  constexpr std::array kScreens{Bound::reuse, Bound::near_marks, Bound::symmetry};
  mapper::BoundProbe with;
  mapper::BoundProbe without;
  for (const Bound bound : kScreens) without.off[static_cast<int>(bound)] = true;
  for (int seed = 0, compared = 0; compared < at_effort(80); ++seed) {
    const MapRequest request = with_wide_words(seed);
    const auto probed = [&](mapper::BoundProbe& probe, std::int64_t nodes) {
      Budget budget(std::nullopt, nodes * mapper::kTuning.budget_per_node, nullptr);
      return map(
          request,
          {.objective = Objective::energy, .threads = 1, .budget = &budget, .probe = &probe});
    };
    const auto plain = probed(without, 300'000);
    if (!plain || !plain->proven) continue;
    const MappedLayer screened = probed(with, 30'000'000).value();
    EXPECT_TRUE(screened.proven);
    ++compared;
    EXPECT_NEAR(screened.value, plain->value, 1e-11 * plain->value)
        << "seed " << seed << describe(request.problem, plain->nest);
  }
  for (const Bound bound : kScreens) EXPECT_GT(with.prunes[static_cast<int>(bound)], 0);
}

TEST(Transfers, ClosedFormsOfRunsAreWhatTheModelCounts) {
  int compared = 0;
  for (int seed = 0; seed < at_effort(200); ++seed) {
    MapRequest request = with_small_memories(seed);
    if (seed % 2 == 0) request.problem.assume.timing = TimingModel::ports;
    const mapper::Space space(request);
    for (std::size_t s = 0; s < space.groups.size(); ++s) {
      for (const mapper::GroupUnrolling& unrolling : space.unrollings[s]) {
        mapper::GroupCounter counter(space, space.groups[s], unrolling.dimensions);
        Random random(seed + compared);
        mapper::Extents extents;
        for (const mapper::DimensionUnrolling* own : unrolling.dimensions)
          extents.push_back(random.between(1, static_cast<int>(own->trips)));
        for (const mapper::LinkShape& shape : space.bypasses.shapes) {
          if (!counter.runs_are_best(shape.link, extents)) continue;
          ASSERT_EQ(counter.least(shape.link, extents),
                    counts_of(counter.runs(shape.link, extents)))
              << "seed " << seed << describe(request.problem);
          ++compared;
        }
      }
    }
  }
  EXPECT_GT(compared, 100);
}

}  // namespace
}  // namespace tilewright
