#include "python/commands.h"

#include <fmt/format.h>

#include "io/native/write.h"
#include "io/text/file.h"
#include "io/text/run_files.h"
#include "report/plan_report.h"
#include "report/reports.h"
#include "report/schedule_report.h"

namespace tilewright::python {
namespace {

template <class Reported, class... More>
Output reports_of(const Reported& result, const More&... more) {
  return {{"json", to_json(result, more...)}, {"text", to_text(result, more...)}};
}

template <class Reported, class... More>
Output with_saved(std::string saved, const Reported& result, const More&... more) {
  Output output = reports_of(result, more...);
  output["saved"] = std::move(saved);
  return output;
}

Output output_of(const Result& result, bool explain) {
  return with_saved(write_mappings(result.mappings()), result, ReportOptions{.explain = explain});
}

Output output_of(const ScheduleResult& result) {
  Output output = with_saved(saved_text(result), result);
  output["schedule"] = "";  // Tells it from the other result of `eval` and `simulate`.
  return output;
}

template <class Request>
Output report(const Request& request, Session& session) {
  return reports_of(run(request, session));
}

Output map(const NetworkMapRequest& request, Session& session) {
  return output_of(run(request, session), request.explain);
}

template <class Request>
Output cost(const Request& request, Session& session) {
  const Costed costed = run(request, session);
  const auto* layers = std::get_if<Result>(&costed);
  return layers != nullptr ? output_of(*layers, request.explain)
                           : output_of(std::get<ScheduleResult>(costed));
}

Output plan(const PlanRequest& request, Session& session) {
  const PlanResult result = run(request, session);
  if (!*session.stop) {
    for (const PlanFile& file : plan_files(result, "", session.notices))
      write_file(file.path, file.bytes);
  }
  return {{"json", to_json(result.plan)}, {"text", to_text(result.plan, result.capacity)}};
}

Output schedule(const ScheduleRequest& request, Session& session) {
  return output_of(run(request, session));
}

// With each design of the front as a chip file, and each workload as the sweep mapped it.
Output explore(const ExploreRequest& request, Session& session) {
  const Study study = load_study(request, session);
  const ExploreResult result = run(request, study, session);
  Output output = reports_of(result);
  const std::vector<std::string> files = design_files(study, result.front);
  for (std::size_t i = 0; i < files.size(); ++i)
    output[fmt::format("chip {}", result.front[i])] = files[i];
  for (int number = 1; number <= std::ssize(study.setup.workloads); ++number)
    output[fmt::format("network {}", number)] = network_file(study, number);
  if (study.requantised) output["requantised"] = "true";
  return output;
}

Output calibrate(const CalibrateRequest& request, Session& session) {
  const calibration::Calibration result = run(request, session);
  return with_saved(write_chip(result.chip), result);
}

Output convert(const ConvertRequest& request, Session& session) {
  return {{"text", run(request, session)}};
}

// For Chip.load(), which must refuse a workload as every command does.
Output read_chip(const InspectRequest& request, Session& session) {
  return {{"text", write_chip(load_job(request.sources, {}, session.notices).chip.value())}};
}

Output read_workload(const InspectRequest& request, Session& session) {
  const Job job = load_job(request.sources, request.load, session.notices);
  return {{"text", write_workload(job.network)}};
}

template <class Request>
Work work_of(Output (*command)(const Request&, Session&), Options& keywords) {
  Request request;
  declare(keywords, request);
  return [command, request](Session& session) {
    const RunFiles files;
    Output output = command(request, session);
    for (const std::string& input : files.inputs()) output["inputs"] += input + '\0';
    return output;
  };
}

template <auto kCommand>
Work prepare_as(Options& keywords) {
  return work_of(kCommand, keywords);
}

Work prepare_list(Options& /*keywords*/) {
  return [](Session& /*session*/) {
    return Output{{"json", builtins_json()}, {"text", builtins_text()}};
  };
}

}  // namespace

Work prepare(const std::string& command, Options& keywords) {
  static const std::map<std::string, Work (*)(Options&)> commands{
      {"inspect", prepare_as<report<InspectRequest>>},
      {"map", prepare_as<map>},
      {"dataflows", prepare_as<report<DataflowsRequest>>},
      {"eval", prepare_as<cost<EvalRequest>>},
      {"simulate", prepare_as<cost<SimulateRequest>>},
      {"plan", prepare_as<plan>},
      {"schedule", prepare_as<schedule>},
      {"explore", prepare_as<explore>},
      {"compare", prepare_as<report<CompareRequest>>},
      {"calibrate", prepare_as<calibrate>},
      {"convert", prepare_as<convert>},
      {"list", prepare_list},
      {"read_chip", prepare_as<read_chip>},
      {"read_workload", prepare_as<read_workload>},
  };
  return commands.at(command)(keywords);
}

}  // namespace tilewright::python
