// What one design of a sweep takes from another changes no front and no measured figure.
#include <fmt/format.h>

#include <algorithm>

#include "commands/sweep/explore.h"
#include "core/chip/levels.h"
#include "core/chip/pricing.h"
#include "explore/precedents.h"
#include "io/costs/costs.h"
#include "io/files.h"
#include "io/one_layer.h"
#include "support/effort.h"
#include "support/random_problem.h"

namespace tilewright::explore {
namespace {

using Kind = Assessment::Kind;

// Values around the chip's own; none for a parameter that these sweeps leave alone.
std::vector<double> values_for(Random& random, const Parameter& target, const Architecture& chip) {
  if (target.key == kObjective) return {0, 1, 2};
  if (target.key == "bandwidth") return {random.one_of<double>({0, 1, 2}), 4, 64};
  if (target.key == "clock_mhz") return {50, 100};
  if (target.key == "read_pj" || target.key == "write_pj" || target.key == "pj") return {1, 8, 1.5};
  if (target.key == "leakage_pj") return {0, 0.5};
  if (target.key != "size") return {};
  const auto* memory = find_level<Memory>(chip, target.level);
  if (memory == nullptr) return {2, 3, 8};
  if (memory->size == kUnlimited) return {};
  return {32, 96, 512};
}

Axis axis_for(Random& random, Setting setting, const Architecture& chip) {
  std::vector<double> values = values_for(random, *setting.target, chip);
  random.shuffle(values);
  values.resize(std::min<std::size_t>(values.size(), 2));
  Axis axis;
  for (const double value : values) {
    setting.value = value;
    setting.text = fmt::to_string(value);
    axis.push_back({setting});
  }
  return axis;
}

Constraints random_constraints(Random& random, const Architecture& chip, const Layer& layer) {
  Constraints rules{
      .even = random.percent(15), .divisors = random.percent(15), .bypass = random.percent(60)};
  for_each_level<Array>(chip, [&](const Array& array) {
    if (!random.percent(35) || layer.dimensions.empty()) return;
    const Count least = random.percent(50) ? array.size : 1;
    rules.arrays.push_back({array.name,
                            std::vector<std::string>{},
                            {{random.one_of(layer.dimensions).name, least, array.size}}});
  });
  for_each_level<Memory>(chip, [&](const Memory& memory) {
    if (memory.size == kUnlimited || !random.percent(4)) return;
    rules.memories.push_back({.memory = memory.name, .least_utilization = 0.3});
  });
  return rules;
}

Study random_study(int seed) {
  const bool ports = seed % 10 == 2;  // Proofs of cycles are then slow.
  const LayerKnobs knobs{.most_size = 5, .most_points = ports ? 8 : 30, .most_dimensions = 3};
  Random random(seed);
  Study study;
  Architecture& chip = study.space.base;
  chip = random_chip(
      random,
      {.most_memories = 3, .most_arrays = 2, .most_tile_elements = 30, .leakage = seed % 3 == 0});
  chip.clock_mhz = 100;
  Layer layer = random_layer(random, knobs);
  if (seed % 5 == 1) add_random_effects(random, layer, chip);
  // A worker gets its chip as a file, which cannot name an axis twice.
  for_each_level<Memory>(chip, [](Memory& memory) {
    for (Layout& layout : memory.layouts.values) {
      layout.multiples.resize(std::min<std::size_t>(layout.multiples.size(), 1));
    }
  });
  if (ports) chip.assume.timing = TimingModel::ports;
  chip.constraints = random_constraints(random, chip, layer);
  if (seed % 10 == 4) {
    chip.constraints.even = true;
    for_each_level<Array>(chip, [](Array& array) { array.pipelined = true; });
  }
  study.setup.workloads = {{network_of(layer), 1}, {network_of(random_layer(random, knobs)), 2.5}};
  study.space.objective = random.one_of<Objective>(
      {Objective::energy, Objective::energy, Objective::cycles, Objective::edp});

  std::vector<Setting> settings = sweepable(chip);
  random.shuffle(settings);
  std::vector<std::string> wanted{"bandwidth", "size", "size"};
  wanted.push_back(random.one_of<std::string>(
      {"read_pj", "write_pj", "pj", "leakage_pj", "clock_mhz", kObjective}));
  for (const Setting& setting : settings) {
    const auto key = std::ranges::find(wanted, setting.target->key);
    Axis axis = key == wanted.end() ? Axis{} : axis_for(random, setting, chip);
    if (axis.empty()) continue;
    wanted.erase(key);
    study.space.axes.push_back(std::move(axis));
  }
  return study;
}

// From the mapper alone.
Cost mapped_alone(const Study& study, const Design& design) {
  const Candidate candidate = build(study.space, costs_of(study.space.base), design);
  Cost total;
  for (const auto& [network, weight] : study.setup.workloads) {
    const MapRequest request{make_problem(*layers_of(network).front(), candidate.chip),
                             candidate.chip.constraints};
    const LayerCost cost =
        map_layers({&request, 1}, {.objective = candidate.objective, .threads = 1}).front().cost;
    total += Cost{cost.energy.total_pj, cost.timing.cycles} * weight;
  }
  return total;
}

void expect_same(const Cost& a, const Cost& b) {
  EXPECT_NEAR(a.energy_pj, b.energy_pj, 1e-10 * b.energy_pj);
  EXPECT_NEAR(a.cycles, b.cycles, 1e-10 * b.cycles);
}

// Hands all tasks to one worker.
void one_worker(const RemoteSweep& sweep) {
  while (const auto task = sweep.next_task()) sweep.finish(answer_task(sweep.setup, *task));
}

class Reuse : public testing::WithFiles {
 protected:
  // Returns how many designs were skipped.
  int expect_as(const ExploreResult& all, const Study& study, const ExploreOptions& how) {
    const ExploreResult some = explore_study(study, how, notices);
    EXPECT_EQ(some.front, all.front);
    int skipped = 0;
    for (const DesignRow& row : some.designs) {
      const DesignRow& whole = all.designs[row.id - 1];
      SCOPED_TRACE(fmt::format("design {}", row.id));
      if (!whole.measured()) {
        EXPECT_FALSE(row.measured());
      } else if (row.bounded()) {
        ++skipped;
        EXPECT_LE(row.outcome->total.energy_pj, whole.outcome->total.energy_pj * (1 + 1e-10));
        EXPECT_LE(row.outcome->total.cycles, whole.outcome->total.cycles * (1 + 1e-10));
      } else {
        EXPECT_EQ(row.standing, whole.standing);
        expect_same(row.outcome->total, whole.outcome->total);
      }
    }
    return skipped;
  }

  Study study_of(const std::string& space) {
    save("chip.yaml", R"(levels:
  - {memory: dram, read_pj: 100, write_pj: 100, bandwidth: 64}
  - {memory: sram, size: 2 KiB, read_pj: 4, write_pj: 4}
  - {array: rows, size: 2}
  - {array: cols, size: 2}
  - {memory: regs, size: 8 B, read_pj: 1, write_pj: 1}
  - {compute: mac, pj: 1})");
    const std::string network = save("net.yaml", R"(layers:
  - {name: a, einsum: "O[k,x] += W[k,c] * I[c,x]", sizes: {k: 12, c: 8, x: 30}})");
    return load_study({{network}}, save("space.yaml", "arch: chip.yaml\n" + space), {}, notices);
  }
};

Assessment assess_design(const Study& study, const Design& design, Precedents& precedents,
                         const Rivals& rivals = {}) {
  const CostTable& table = costs_of(study.space.base);
  Candidate candidate = build(study.space, table, design);
  candidate.twin = twin_of(study.space, table, design);
  return assess({candidate, study.setup.workloads, study.setup.method}, rivals, precedents).value();
}

TEST_F(Reuse, RandomSweepsGiveWhatMappingEachDesignAloneGives) {
  int measured = 0;
  int skipped = 0;
  for (int seed = 0; seed < at_effort(60); ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    Study study = random_study(seed);
    const std::vector<Design> designs = designs_of(study.space);
    ExploreResult all = explore_study(study, {.threads = 1, .skip = false}, notices);
    std::vector<double> times;
    for (const DesignRow& row : all.designs) {
      if (!row.measured()) continue;
      SCOPED_TRACE(fmt::format("design {}", row.id));
      expect_same(row.outcome->total, mapped_alone(study, designs[row.id - 1]));
      times.push_back(row.outcome->total.cycles);
    }
    if (times.empty()) continue;
    measured += static_cast<int>(times.size());
    if (seed % 4 == 3) {
      std::ranges::sort(times);
      study.space.limits.cycles = study.space.limits.own_cycles = times[times.size() / 2];
      all = explore_study(study, {.threads = 1, .skip = false}, notices);
    }
    const std::string record = folder / fmt::format("{}.jsonl", seed);
    skipped += expect_as(all, study, {.threads = 1, .record = record});
    const std::string text = read_file(record);
    write_file(record, text.substr(0, text.size() / 2));
    expect_as(all, study, {.threads = 2, .record = record});
    expect_as(all, study, {.cluster = one_worker});
  }
  if (cut_short()) return;
  EXPECT_GT(measured, 300);
  EXPECT_GT(skipped, 90);
}

TEST_F(Reuse, ARowThatIsCutOffOwesNothingToTheOrderOfWork) {
  int cut_off = 0;
  for (int seed = 0; seed < at_effort(10); ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    Study study = study_of("vary: {rows.size: [3, 8], cols.size: [8, 3], dram.bandwidth: [8, 64]}");
    Random random(seed);
    for (int more = 0; more < 2; ++more) {
      study.setup.workloads.push_back(
          {network_of(random_layer(random, {.most_size = 30, .most_points = 500'000}))});
    }
    study.setup.method.seconds = 0.002 * random.between(1, 8);
    study.space.objective = seed % 2 == 0 ? Objective::edp : Objective::energy;
    std::vector<Design> designs = designs_of(study.space);
    random.shuffle(designs);
    Precedents shared;
    for (const Design& design : designs) {
      Precedents none;
      const Assessment alone = assess_design(study, design, none);
      // This rival beats nothing, but is near enough for probes to be tried.
      Rivals rivals;
      rivals.front.add({alone.total.energy_pj * 1.001, 0, 0});
      const Assessment later = assess_design(study, design, shared, rivals);
      if (later.kind == Kind::bounded) continue;
      EXPECT_EQ(later.total.energy_pj, alone.total.energy_pj);
      EXPECT_EQ(later.total.cycles, alone.total.cycles);
      EXPECT_EQ(later.gap, alone.gap);
      cut_off += alone.cut_off ? 1 : 0;
    }
  }
  if (cut_short()) return;
  EXPECT_GT(cut_off, 0);
}

TEST_F(Reuse, OneSearchServesDesignsThatALayerCannotTellApart) {
  for (const std::string space :
       {"vary: {dram.bandwidth: [64, 128, 256]}", "vary: {sram.area_mm2: [1, 2]}",
        "vary: {shape: [{rows.size: 2, cols.size: 4}, {rows.size: 4, cols.size: 2}]}",
        "vary: {rows.size: [8, 16, 32]}\nconstraints: {levels: {rows: {allow: [c]}}}"}) {
    const Study study = study_of(space + "\nobjective: energy");
    Precedents precedents;
    for (const Design& design : designs_of(study.space)) {
      expect_same(assess_design(study, design, precedents).total, mapped_alone(study, design));
    }
    EXPECT_EQ(precedents.searches(), 1) << space;
  }
}

TEST_F(Reuse, AnOptimumRulesOutADearerOrSlowerDesignWithNoSearch) {
  for (const std::string vary :
       {"dram.bandwidth: [64, 1]", "dram.read_pj: [100, 101]", "mac.pj: [1, 2]"}) {
    const Study study = study_of("objective: energy\nvary: {" + vary + "}");
    Precedents precedents;
    const Cost best = assess_design(study, {0}, precedents).total;
    Rivals rivals;
    rivals.front.add({best.energy_pj, best.cycles, area_of(study.space.base)});
    EXPECT_EQ(assess_design(study, {1}, precedents, rivals).kind, Kind::bounded) << vary;
    EXPECT_EQ(precedents.searches(), 1) << vary;
  }
}

TEST_F(Reuse, AMemoryTooSmallToFillAnArrayInheritsNoBoundFromALargerOne) {
  save("chip.yaml", R"(levels:
  - {memory: dram, read_pj: 1, write_pj: 1}
  - {memory: sram, size: 64 B, read_pj: 0, write_pj: 0}
  - {array: rows, size: 4, least_utilization: 1}
  - {memory: regs, size: 64 B, read_pj: 0, write_pj: 10}
  - {compute: mac, pj: 1}
constraints: {even: true, divisors: true, bypass: false})");
  const std::string network =
      save("net.yaml", R"(layers: [{name: a, einsum: "O[k] += W[k] * I[]", sizes: {k: 4}}])");
  const std::string space = save("space.yaml", R"(arch: chip.yaml
objective: energy
vary: {sram: [{sram.size: 64 B, sram.area_mm2: 1}, {sram.size: 6 B, sram.area_mm2: 2}]})");
  const Study study = load_study({{network}}, space, {}, notices);
  const ExploreResult all = explore_study(study, {.threads = 1, .skip = false}, notices);
  ASSERT_EQ(all.front.size(), 2);
  EXPECT_EQ(expect_as(all, study, {.threads = 1}), 0);
}

}  // namespace
}  // namespace tilewright::explore
