#include <fmt/format.h>

#include <algorithm>

#include "commands/job/totals.h"
#include "commands/map.h"
#include "commands/schedule.h"
#include "commands/sweep/cluster.h"
#include "commands/sweep/explore.h"
#include "core/chip/pricing.h"
#include "io/files.h"
#include "report/reports.h"

namespace tilewright::testing {
namespace {

using explore::DesignRow;
using explore::Standing;

const std::string kNetwork = R"(name: net
layers:
  - {name: a, einsum: "O[k,x] += W[k,c,r] * I[c,x+r]", sizes: {k: 12, c: 8, x: 30, r: 3}}
  - {name: b, einsum: "O[k,x] += W[k,c] * I[c,x]", sizes: {k: 12, c: 12, x: 30}, from: {I: a}}
  - {name: c, einsum: "O[k,x] += W[k,c] * I[c,x]", sizes: {k: 12, c: 12, x: 30}, from: {I: b}}
)";

const std::string kChip = R"(name: npu
clock_mhz: 100
constraints: {bypass: false}
levels:
  - {memory: dram, width: 64, read_pj: 500, write_pj: 500, bandwidth: 8}
  - {memory: sram, size: 1 KiB, width: 32, read_pj: 2, write_pj: 3, leakage_pj: 0.5}
  - {array: rows, size: 4, allow: [k]}
  - {array: cols, size: 4, allow: [c]}
  - {memory: regs, size: 4 B, holds: [weight], read_pj: 0.1, write_pj: 0.1, keep: [weight]}
  - {compute: mac, pj: 0.2}
)";

const std::string kVary = R"(vary:
  rows.size: [2, 4, 16]
  cols.size: [2, 8]
  sram.size: [2 B, {from: 256 B, to: 16 KiB, times: 4}]
  dram.bandwidth: [4, 32]
)";

class Sweeps : public WithFiles {
 protected:
  Study study(const std::string& space) {
    save("chip.yaml", kChip);
    return load_study({workloads}, save("space.yaml", "arch: chip.yaml\n" + space), {}, notices);
  }
  ExploreResult sweep(const std::string& space, const ExploreOptions& how = {.threads = 1}) {
    return explore_study(study(space), how, notices);
  }
  Job job_of(const std::string& space, int id) {
    return load(kNetwork, design_files(study(space), {id}).front());
  }
  Architecture chip_of(const std::string& space, int id) { return job_of(space, id).chip.value(); }
  std::string refused(const std::string& space) {
    return refusal([&] { study(space); });
  }

  std::vector<std::string> workloads{save("net.yaml", kNetwork)};
  const std::string record = folder / "record.jsonl";
};

auto count(const ExploreResult& result, Standing standing) {
  return std::ranges::count(result.designs, standing, &DesignRow::standing);
}

Cost cost_of(const DesignRow& row) { return row.outcome.value().total; }

TEST_F(Sweeps, GivesWhatMapGivesForEachDesignAndTheFrontOfThose) {
  const ExploreResult result = sweep(kVary, {.skip = false});
  ASSERT_EQ(result.designs.size(), 60);
  std::map<int, std::array<float, 3>> points;
  for (const DesignRow& row : result.designs) {
    const Job job = job_of(kVary, row.id);
    const auto mapped = [&] {
      return totals_of(map_job(job, {}, {.objective = Objective::edp}, notices));
    };
    if (row.standing == Standing::infeasible) {
      EXPECT_THROW(mapped(), Infeasible);
      EXPECT_THAT(row.reason, HasSubstr("'sram'"));
      continue;
    }
    const Totals totals = mapped();
    EXPECT_NEAR(cost_of(row).energy_pj / totals.energy_pj, 1, 1e-12);
    EXPECT_NEAR(cost_of(row).cycles / totals.cycles, 1, 1e-12);
    points[row.id] = {float(totals.energy_pj), float(totals.cycles), float(area_of(*job.chip))};
  }
  EXPECT_EQ(count(result, Standing::infeasible), 12);
  std::vector<int> front;
  for (const auto& entry : points) {
    const auto beats = [&, b = entry.second](const auto& other) {
      const auto& a = other.second;
      return a != b && a[0] <= b[0] && a[1] <= b[1] && a[2] <= b[2];
    };
    if (std::ranges::none_of(points, beats)) front.push_back(entry.first);
  }
  EXPECT_THAT(result.front, ::testing::UnorderedElementsAreArray(front));
}

TEST_F(Sweeps, ComparesClocksByTimeAndHoldsEachToTheLatencyLimit) {
  const std::string clocks = "vary: {clock_mhz: [50, 0.2 GHz]}\n";
  const ExploreResult result = sweep(clocks, {.skip = false});
  ASSERT_EQ(result.designs.size(), 2);
  EXPECT_EQ(chip_of(clocks, 1).clock_mhz, 50);
  EXPECT_EQ(chip_of(clocks, 2).clock_mhz, 200);
  // The faster clock takes as many cycles in less time, and leaks less.
  const double cycles = cost_of(result.designs[0]).cycles;
  EXPECT_EQ(cost_of(result.designs[1]).cycles, cycles);
  EXPECT_LT(cost_of(result.designs[1]).energy_pj, cost_of(result.designs[0]).energy_pj);
  EXPECT_THAT(result.front, ElementsAre(2));

  const double ms_at_100_mhz = cycles / 100e3;
  const ExploreResult limited = sweep(
      clocks + fmt::format("limits: {{latency_ms: {}}}", 0.6 * ms_at_100_mhz), {.skip = false});
  EXPECT_EQ(limited.designs[0].standing, Standing::over_limit);
  EXPECT_EQ(limited.designs[1].standing, Standing::front);

  EXPECT_THAT(refused("vary: {clock_mhz: [50, 200], dram.bandwidth: [1 GB/s]}"),
              HasSubstr("depends on the clock"));
}

TEST_F(Sweeps, SkippingKeepsTheFrontUnderEveryObjectiveAndLimit) {
  for (const std::string more :
       {"", "objective: energy", "objective: cycles", "  objective: [energy, cycles]",
        "limits: {latency_ms: 0.03}", "limits: {power_mw: 8, area_mm2: 0.1}"}) {
    SCOPED_TRACE(more);
    const ExploreResult all = sweep(kVary + more, {.skip = false});
    const ExploreResult some = sweep(kVary + more);
    EXPECT_FALSE(all.front.empty());
    EXPECT_EQ(some.front, all.front);
    EXPECT_EQ(sweep(kVary + more, {.threads = 2}).front, all.front);
    EXPECT_EQ(count(all, Standing::skipped), 0);
    EXPECT_GT(count(some, Standing::skipped), 0);
    EXPECT_EQ(count(all, Standing::over_limit) > 0, more.starts_with("limits"));
  }
}

TEST_F(Sweeps, AHurriedSearchRaisesNoBound) {
  workloads = {"resnet18"};
  const std::string space = "vary: {rows.size: 16, cols.size: 16, sram.size: 8 KiB}\n";
  const Cost best = cost_of(sweep(space).designs[0]);
  const std::string hurried =
      fmt::format("search_seconds: 1e-9\nlimits: {{cycles: {}}}", best.cycles);
  const DesignRow row = sweep(space + hurried).designs[0];
  EXPECT_FALSE(row.bounded()) << row.reason;
  EXPECT_NE(row.standing, Standing::infeasible);
}

TEST_F(Sweeps, ScalesStatedPricesAndLeavesThoseOfTheChipItself) {
  const std::string space = "vary: {sram.size: [1 KiB, 16 KiB], precision: [8, 4]}";
  const Architecture same = chip_of(space, 1);
  const auto& sram = std::get<Memory>(same.levels[1]);
  EXPECT_EQ(sram.pj[Direction::read], 2);
  EXPECT_EQ(sram.leakage_pj, 0.5);
  const Architecture other = chip_of(space, 4);
  const auto& larger = std::get<Memory>(other.levels[1]);
  EXPECT_GT(larger.pj[Direction::read], 2 * 3);
  EXPECT_GT(larger.leakage_pj, 0.5 * 10);
  EXPECT_GT(larger.area_mm2, sram.area_mm2 * 10);
  EXPECT_LT(std::get<Compute>(other.levels.back()).pj, 0.2 / 2);
  const ExploreResult result = sweep(space, {.skip = false});
  EXPECT_LT(cost_of(result.designs[1]).cycles, 0.6 * cost_of(result.designs[0]).cycles);
}

TEST_F(Sweeps, CountsOnceWhatDiffersOnlyInAnAbsentLevel) {
  const std::string space = R"(vary:
  regs.size: [4 B, 8 B]
  regs.present: [true, false]
  shape: [{rows.size: 2, cols.size: 8}, {rows.size: 8, cols.size: 2}])";
  const ExploreResult result = sweep(space);
  ASSERT_EQ(result.designs.size(), 6);
  EXPECT_THAT(result.designs[3].values, ElementsAre("", "false", "8", "2"));
  EXPECT_EQ(count(result, Standing::infeasible), 0);
  EXPECT_EQ(chip_of(space, 4).levels.size(), 5);
}

TEST_F(Sweeps, WeighsNetworksAndSchedulesThem) {
  workloads.push_back(save("dot.yaml",
                           "layers: [{name: d, einsum: 'O[k] += W[k,c] * I[c]', "
                           "sizes: {k: 9, c: 50}}]"));
  const std::string space = "vary: {sram.size: 4 KiB}\nobjective: energy\nweights: {dot: 2.5}\n";
  const explore::Assessment layers = sweep(space).designs[0].outcome.value();
  EXPECT_DOUBLE_EQ(layers.total.cycles,
                   layers.networks[0].cycles + 2.5 * layers.networks[1].cycles);
  const explore::Assessment whole = sweep(space + "schedule: true").designs[0].outcome.value();
  EXPECT_LT(whole.networks[0].energy_pj, 0.7 * layers.networks[0].energy_pj);
  EXPECT_DOUBLE_EQ(whole.networks[0].energy_pj,
                   schedule_job(job_of(space, 1), {.objective = Objective::energy}, notices)
                       .found.total.sums.cost.energy_pj);
}

TEST_F(Sweeps, ResumesFromARecordThatIsCutAnywhere) {
  const ExploreOptions how{.threads = 1, .record = record};
  const ExploreResult first = sweep(kVary, how);
  const std::string text = read_file(record);
  EXPECT_EQ(sweep(kVary, how).resumed, 60);
  for (const std::size_t cut : {std::size_t{0}, std::size_t{9}, text.size() / 2, text.size() - 1}) {
    const std::string kept = text.substr(0, cut);
    write_file(record, kept);
    const ExploreResult again = sweep(kVary, how);
    EXPECT_EQ(again.resumed, std::max(0L, std::ranges::count(kept, '\n') - 1));
    EXPECT_EQ(again.front, first.front);
    for (const int id : first.front) {
      EXPECT_EQ(cost_of(again.designs[id - 1]).energy_pj, cost_of(first.designs[id - 1]).energy_pj);
    }
    const std::string resumed = read_file(record);
    EXPECT_TRUE(resumed.starts_with(kept.substr(0, kept.rfind('\n') + 1)));
    EXPECT_EQ(std::ranges::count(resumed, '\n'), std::ranges::count(text, '\n'));
    EXPECT_EQ(to_csv(sweep(kVary, how)), to_csv(again));
  }
}

TEST_F(Sweeps, TakesFromARecordOnlyWhatStillHolds) {
  const ExploreOptions how{.threads = 1, .record = record};
  sweep(kVary, how);
  // What dominated the large memories is gone, and one size is new.
  const std::string changed =
      "vary: {sram.size: [16 KiB, 8 KiB], dram.bandwidth: 4, rows.size: 16,"
      " cols.size: [8, 2]}";
  EXPECT_EQ(sweep(changed, how).front, sweep(changed).front);
  EXPECT_EQ(sweep(kVary + "limits: {cycles: 3000}", how).front,
            sweep(kVary + "limits: {cycles: 3000}").front);
  EXPECT_EQ(sweep(kVary + "objective: energy", how).resumed, 0);
  notices.clear();
  save("net.yaml", kNetwork + "  - {name: d, einsum: 'O[k] += W[k] * I[k]', sizes: {k: 4}}");
  EXPECT_EQ(sweep(kVary, how).resumed, 0);
  EXPECT_THAT(notices, ::testing::Contains(HasSubstr("not used")));
}

TEST_F(Sweeps, LeavesAFileThatIsNoRecord) {
  write_file(record, "my notes");
  EXPECT_THAT(refusal([&] { sweep(kVary, {.record = record}); }), HasSubstr("no record"));
  EXPECT_EQ(read_file(record), "my notes");
}

TEST_F(Sweeps, LeavesDesignsPendingWhenItIsStopped) {
  const ExploreResult result = sweep(kVary, {.time_limit = 0});
  EXPECT_EQ(count(result, Standing::pending), 60);
  EXPECT_THAT(notices, ::testing::Contains(HasSubstr("stopped after 0 of 60")));
}

TEST_F(Sweeps, AWorkerNeedsNoFileToGiveTheSameOutcome) {
  const std::string space = "vary: {sram.size: 3 KiB, precision.weight: 4}";
  const Study loaded = study(space);
  const explore::Task task{7, {chip_of(space, 1)}};
  const explore::Reply reply =
      explore::read_reply(answer_task(write_setup(loaded.setup), write_task(task)));
  EXPECT_EQ(reply.id, 7);
  EXPECT_EQ(reply.outcome.total.energy_pj, cost_of(sweep(space).designs[0]).energy_pj);
}

TEST_F(Sweeps, ADesignOfAnotherPrecisionHasItsFiguresWithTheSweepsNetwork) {
  const std::string space = "vary: {precision.weight: 4, precision.accumulator: 16}";
  const double energy_pj = cost_of(sweep(space).designs[0]).energy_pj;
  const Study loaded = study(space);
  const Job job = load(network_file(loaded, 1), design_files(loaded, {1}).front());
  EXPECT_NEAR(totals_of(map_job(job, {}, {.objective = Objective::edp}, notices)).energy_pj,
              energy_pj, 1e-12 * energy_pj);
  note_design(loaded, 1, notices);
  EXPECT_THAT(notices.back(), HasSubstr("--network 1"));
  EXPECT_FALSE(study("vary: {rows.size: 2}").requantised);
  EXPECT_THAT(refusal([&] { network_file(loaded, 2); }), HasSubstr("no network 2"));
}

TEST_F(Sweeps, TheSpacesSwitchesReplaceTheChips) {
  const std::string space = "vary: {sram.size: 2 B}\nconstraints: ";
  EXPECT_TRUE(sweep(space + "{even: false}").front.empty());
  EXPECT_THAT(sweep(space + "{bypass: true}").front, ElementsAre(1));
  EXPECT_TRUE(chip_of(space + "{bypass: true}", 1).constraints.bypass);
  EXPECT_THAT(refused(space + "{levels: {sram: {bypass: true}}}"), HasSubstr("forbidden already"));
  EXPECT_THAT(refused(space + "{bypass: true, levels: {regs: {bypass: true}}}"),
              HasSubstr("rule in the chip"));
}

TEST_F(Sweeps, RefusesANumberThatACommaSplits) {
  EXPECT_THAT(refused("vary: {rows.size: [8, 1,024]}"), HasSubstr("the comma in '1,024'"));
  EXPECT_THAT(refused("vary: {sram.size: [1,024 KiB]}"), HasSubstr("the comma in '1,024 KiB'"));
  EXPECT_THAT(refused("vary: {rows.size: [8, 1,500]}"), HasSubstr("'1,500' is ambiguous"));
  EXPECT_THAT(refused("vary: {dram.bandwidth: [1,500 MB/s]}"), HasSubstr("is ambiguous"));
  EXPECT_EQ(study("vary: {rows.size: [64,128,256]}").space.axes[0].size(), 3);
  EXPECT_EQ(study("vary: {rows.size: [1,500]}").space.axes[0].size(), 2);
  EXPECT_THAT(notices, ::testing::Contains(HasSubstr("'1,500' is read as two values")));
  EXPECT_EQ(study("vary: {dram.bandwidth: [1,0.5,10]}").space.axes[0].size(), 3);
}

TEST_F(Sweeps, NotesPricesThatTheTableDoesNotBearOut) {
  sweep("vary: {sram.size: [1 KiB, 4 KiB]}");
  EXPECT_TRUE(notices.empty());
  sweep("vary: {sram.size: [1 KiB, 64 MiB, 128 MiB]}");
  EXPECT_THAT(notices, ElementsAre(HasSubstr("design 2 and 1 more, the size of 'sram' is beyond")));
  notices.clear();
  save("costs.csv", "component,size,width,read_pj,area_mm2\nsram,1 KiB,32,2,\nsram,4 KiB,32,4,\n");
  sweep("costs: costs.csv\nvary: {sram.size: [1 KiB, 4 KiB]}");
  EXPECT_THAT(notices, ElementsAre(HasSubstr("lacks areas for 'sram'")));
}

TEST_F(Sweeps, KeepsAUsersTextAsTextInCsv) {
  workloads = {save("a.yaml", "name: '=1+1'" + kNetwork.substr(9)), workloads[0]};
  EXPECT_THAT(to_csv(sweep("vary: {rows.size: 2}")), HasSubstr(",'=1+1.energy_pj,"));
}

TEST_F(Sweeps, NamesTheLineAndTheRemedyOfAFaultInTheSpace) {
  EXPECT_THAT(refused("vary: {sram.sise: 1 KiB}"),
              AllOf(HasSubstr("space.yaml:2"), HasSubstr("'sram.size'")));
  EXPECT_THAT(refused("vary: {sram.size: 64}"), HasSubstr("unit"));
  EXPECT_THAT(refused("vary: {rows.size: []}"), HasSubstr("no values"));
  EXPECT_THAT(refused("vary: {rows.size: {from: 8, to: 2}}"), HasSubstr("no range"));
  EXPECT_THAT(refused("vary: {rows.size: 2, shape: [{rows.size: 4}]}"), HasSubstr("already"));
  EXPECT_THAT(refused("vary: {rows.size: {from: 1, to: 2000000000, step: 1}}"),
              HasSubstr("more than 100,000"));
  EXPECT_THAT(refused(kVary + "weights: {vgg: 2}"), HasSubstr("none of the workloads"));
  EXPECT_THAT(refused(kVary + "limits: {area: 2}"), HasSubstr("area_mm2"));
}

}  // namespace
}  // namespace tilewright::testing
