#include "commands/as_asked.h"
#include "commands/calibrate.h"
#include "commands/convert.h"
#include "commands/evaluate.h"
#include "commands/load.h"
#include "commands/settings.h"
#include "commands/simulate.h"
#include "core/base/duration.h"
#include "io/native/write.h"
#include "io/text/file.h"
#include "python/call.h"
#include "python/explore.h"
#include "report/calibration_report.h"
#include "report/compare_report.h"
#include "report/csv/trace.h"
#include "report/dataflow_report.h"
#include "report/html/html.h"
#include "report/inspection_report.h"
#include "report/plan_report.h"
#include "report/result_report.h"
#include "report/schedule_report.h"
#include "report/text/builtins.h"

namespace tilewright::python {
namespace {

template <class Values>
auto choice(const Call& call, const std::string& keyword, const Values& values) {
  return call.get(keyword, [&](const std::string& text) { return parse_named(text, values); });
}

template <class Reported>
Output reports_of(const Reported& result) {
  return {{"json", to_json(result)}, {"text", to_text(result)}};
}

Output output_of(const Result& result, const Call& call) {
  const ReportOptions options{.explain = call.has("explain")};
  return {{"json", to_json(result, options)},
          {"text", to_text(result, options)},
          {"saved", write_mappings(result.mappings())}};
}

Output output_of(const ScheduleResult& result) {
  Output output = reports_of(result);
  output["saved"] = saved_text(result);
  output["schedule"] = "";  // Tells it from the other result of `eval` and `simulate`.
  return output;
}

MapOptions map_options(const Call& call, const Job& job, std::optional<double> deadline = {}) {
  MapOptions options;
  options.threads = call.threads();
  options.time_limit = call.time_limit();
  options.stop = &call.stop;
  choose_objective(job, choice(call, "objective", kMapObjectives),
                   call.get("utilization_exponent", parse_exponent), deadline, options);
  return options;
}

std::optional<double> deadline_of(const Call& call, const Job& job) {
  const double clock_mhz = job.chip ? job.chip->clock_mhz : 0;
  return call.get("deadline",
                  [&](const std::string& text) { return parse_cycles(text, clock_mhz, {}); });
}

Output run_inspect(Call& call) { return reports_of(inspect(call.load().network, call.layers)); }

Output run_map(Call& call) {
  const Job job = call.load();
  const std::optional<double> deadline = deadline_of(call, job);
  return output_of(map_as_asked(job, call.layers, map_options(call, job, deadline), deadline,
                                call.has("finding"), call.notices),
                   call);
}

Output run_dataflows(Call& call) {
  const auto per_axis = static_cast<int>(call.count("per_axis", kMaxDimensions).value_or(0));
  const Job job = call.load();
  return reports_of(
      study_dataflows(job, call.layers, per_axis, map_options(call, job), call.notices));
}

bool costs_schedule(const Call& call) {
  return gives_schedule(call.sources, call.layers,
                        call.has("explain") || call.has("stalls") || call.has("trace"));
}

Output run_saved_schedule(Call& call, bool replay) {
  const std::string path = call.sources.mappings.front();
  call.sources.mappings.clear();
  return output_of(evaluate_schedule(call.load(), path, replay));
}

Output run_eval(Call& call) {
  if (costs_schedule(call)) return run_saved_schedule(call, /*replay=*/false);
  return output_of(evaluate_job(call.load(), call.layers, call.notices), call);
}

Output run_simulate(Call& call) {
  if (costs_schedule(call)) return run_saved_schedule(call, /*replay=*/true);
  SimulateOptions options{.stalls = call.has("stalls")};
  options.poll = [&] {
    if (call.stop) throw std::runtime_error("interrupted");
  };
  const std::string trace = call.text("trace");
  return output_of(
      simulate_with_trace(call.load({trace}), call.layers, options, trace, call.notices), call);
}

Output run_plan(Call& call) {
  PlanRequest request;
  request.sources = call.sources;
  request.load = call.load_options();
  request.reuse = choice(call, "reuse", kReuseLevels);
  request.align = call.count("align", kMaxAlignment);
  request.output = call.text("output");
  PlanOptions& options = request.options;
  options.ranges.keep_inputs = call.has("keep_inputs");
  options.ranges.external_io = call.has("external_io");
  options.search = {call.get("capacity", parse_bytes), call.time_limit(), &call.stop};
  options.reorder = call.has("reorder");
  options.fast_bytes = call.get("fast", parse_bytes);
  reserve_outputs({request.output});
  const PlanResult result = plan_job(request, call.notices);
  if (!call.stop) write_plan(result, "", call.notices);
  return {{"json", to_json(result.plan)}, {"text", to_text(result.plan, result.capacity)}};
}

Output run_schedule(Call& call) {
  schedule::ScheduleOptions options;
  options.steady = call.has("steady");
  options.curve = call.has("curve");
  options.threads = call.threads();
  options.time_limit = call.time_limit();
  options.stop = &call.stop;
  const Job job = call.load();
  options.deadline = deadline_of(call, job);
  options.objective =
      schedule::objective_for(choice(call, "objective", kScheduleObjectives), options.deadline);
  return output_of(schedule_as_asked(job, options, call.has("finding"), call.notices));
}

// The two results stand where a job has its workloads.
Output run_compare(Call& call) {
  const auto read = [&](const std::string& name) {
    const auto& held = call.sources.held;
    return held.contains(name) ? parse_saved_result(held.at(name), name) : read_saved_result(name);
  };
  SavedResult before = read(call.sources.workloads.at(0));
  return reports_of(
      compare_results(std::move(before), read(call.sources.workloads.at(1)), call.notices));
}

// The unknowns stand where a job has its layers.
Output run_calibrate(Call& call) {
  CalibrateRequest request{call.text("measurements"), call.sources, call.load_options(),
                           call.layers};
  request.folds = static_cast<int>(call.count("folds", kMaxFolds).value_or(request.folds));
  request.goes_on = [&](int /*fits*/) { return !call.stop; };
  const calibration::Calibration result = calibrate_chip(request, call.notices);
  Output output = reports_of(result);
  output["saved"] = write_chip(result.chip);
  return output;
}

Output run_convert(Call& call) {
  const auto format = call.get("to", [](const std::string& text) {
    return parse_choice(text, {"native", "timeloop"});
  });
  const auto convert = format.value_or(0) == 0 ? convert_to_native : convert_to_timeloop;
  return {{"text", convert(call.sources, call.load_options(), call.layers, call.notices)}};
}

Output run_list(Call& /*call*/) { return {{"json", builtins_json()}, {"text", builtins_text()}}; }

// For Chip.load(), which must refuse a workload as every command does.
Output read_chip(Call& call) { return {{"text", write_chip(call.load().chip.value())}}; }

Output read_workload(Call& call) { return {{"text", write_workload(call.load().network)}}; }

Output draw(Call& call) { return {{"text", to_html(call.text("json"))}}; }

// The files that the saved result came from stand where a job has its workloads.
Output save(Call& call) {
  for (const std::string& input : call.sources.workloads) note_input(input);
  reserve_outputs({call.text("path")});
  write_file(call.text("path"), call.text("content"));
  return {};
}

}  // namespace

Output run_command(const std::string& name, Call& call) {
  static const std::map<std::string, Output (*)(Call&)> commands{
      {"inspect", run_inspect},
      {"map", run_map},
      {"dataflows", run_dataflows},
      {"eval", run_eval},
      {"simulate", run_simulate},
      {"plan", run_plan},
      {"schedule", run_schedule},
      {"explore", run_explore},
      {"assess", run_assess},
      {"compare", run_compare},
      {"calibrate", run_calibrate},
      {"convert", run_convert},
      {"list", run_list},
      {"read_chip", read_chip},
      {"read_workload", read_workload},
      {"draw", draw},
      {"save", save},
  };
  const RunFiles files;
  Output output = commands.at(name)(call);
  for (const std::string& input : files.inputs()) output["inputs"] += input + '\0';
  return output;
}

}  // namespace tilewright::python
