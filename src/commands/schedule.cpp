#include "commands/schedule.h"

#include <set>
#include <stdexcept>

#include "commands/load.h"
#include "io/schedule/schedule_file.h"
#include "schedule/search/placement.h"
#include "sim/schedule_simulator.h"

namespace tilewright {
namespace {

// A schedule models the operators that only move data, which `map` leaves out.
ScheduleResult result_for(const Job& job, sched::Scheduled found) {
  std::set<std::string> opaque;
  for (const sched::Step& step : found.flow.steps) {
    if (step.opaque()) opaque.insert(step.layer.name);
  }
  ScheduleResult result{job.network.name, chip_of(job), std::move(found)};
  result.not_modelled = list_not_modelled(job.network);
  std::erase_if(result.not_modelled,
                [&](const NotModelled& op) { return !opaque.contains(op.name); });
  return result;
}

}  // namespace

ScheduleResult schedule_job(const Job& job, const sched::ScheduleOptions& options,
                            Notices& notices) {
  if (options.aim == sched::Aim::memory && (options.steady || options.curve)) {
    throw BadInput({}, "--steady and --curve do not go with --objective memory",
                   "it keeps no tensor on chip; choose another objective");
  }
  const sched::Dataflow flow = sched::lower(job.network, chip_of(job), [&](const Problem& problem) {
    return job.directive_for ? job.directive_for(problem, notices).constraints : Constraints{};
  });
  ScheduleResult result = result_for(job, find_schedule(flow, options));
  result.aim = options.aim;
  if (const auto fault = find_misplacement(result.found.flow, result.found.schedule)) {
    throw std::logic_error("the schedule failed its own check: " + *fault);
  }
  if (options.curve && result.found.curve.empty()) {
    notices.emplace_back("there is no curve: no memory of limited size can keep an activation");
  }
  return result;
}

ScheduleResult evaluate_schedule(const Job& job, const YamlFile& file, bool replay) {
  auto [flow, schedule] = read_schedule(file, job.network, chip_of(job));
  const sched::Figures figures = figures_of(flow, schedule);
  if (replay && sched::replay(flow, schedule) != figures.bill.movement) {
    throw std::logic_error("the replay's traffic differs from the model's");
  }
  if (const auto fault = find_misplacement(flow, schedule)) {
    throw Infeasible({file.root.where().file}, *fault,
                     "correct the offsets, or schedule the workload again");
  }
  ScheduleResult result = result_for(job, {std::move(flow), std::move(schedule), figures});
  result.replayed = replay;
  return result;
}

std::string saved_text(const ScheduleResult& result) {
  return write_schedule(result.network, result.chip.name, result.found.flow, result.found.schedule);
}

}  // namespace tilewright
