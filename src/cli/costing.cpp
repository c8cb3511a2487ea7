#include "cli/costing.h"

#include "commands/load.h"
#include "report/result_report.h"
#include "report/schedule_report.h"

namespace tilewright::cli {

void Costing::declare(Flags& flags) {
  job_.declare_workload(flags);
  job_.declare_chip(flags);
  job_.declare_mapping(flags, "A complete mapping of each layer, or a schedule", /*required=*/true);
  output_.declare(flags);
  output_.declare_html(flags);
  output_.declare_explain(flags);
}

bool Costing::cost_schedule(bool replay, bool details, Notices& notices) const {
  if (!gives_schedule(job_.sources, job_.layers, details || output_.explain)) return false;
  reserve_outputs(output_.files());
  JobArguments rest = job_;
  rest.sources.mappings.clear();
  output_.emit(evaluate_schedule(rest.load({}, notices), job_.sources.mappings.front(), replay));
  return true;
}

void Costing::emit(const Result& result) const {
  output_.emit(result, ReportOptions{.explain = output_.explain});
}

}  // namespace tilewright::cli
