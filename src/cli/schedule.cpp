#include "commands/schedule.h"

#include <fmt/format.h>

#include "cli/arguments.h"
#include "cli/command.h"
#include "cli/interrupt.h"
#include "cli/output.h"
#include "cli/search_arguments.h"
#include "commands/as_asked.h"
#include "report/schedule_report.h"

namespace tilewright::cli {
namespace {

class Schedule final : public Command {
  void declare(Flags& flags) override {
    flags.add_texts({"WORKLOAD", "", "A built-in network, or a file in any format", true},
                    job_.sources.workloads);
    declare_load_options(flags, job_.options);
    job_.declare_chip(flags);
    job_.declare_mapping(flags, "Constraints on every layer and tile", /*required=*/false);
    flags.add_named({"--objective", "", "What to make least; edp by default"}, kScheduleObjectives,
                    objective_);
    deadline_.declare(flags);
    flags.add_switch("--steady", "Price one run of many, so weights may stay on chip for good",
                     options_.steady);
    flags.add_switch("--curve", "Also give the off-chip traffic with smaller buffers",
                     options_.curve);
    declare_effort(flags, options_.threads, options_.time_limit);
    flags.add_text({"--save", "FILE", "Write the schedule, with its nests and addresses"}, save_);
    output_.declare(flags);
    output_.declare_html(flags);
    output_.declare_finding(flags);
  }

  Status run(Notices& notices) override {
    const ScheduleResult result = search(job_.load(output_.files(save_), notices), notices);
    save(save_, [&] { return saved_text(result); });
    output_.emit(result);
    return Status::done;
  }

  ScheduleResult search(const Job& job, Notices& notices) const {
    ProgressLine line;
    schedule::ScheduleOptions options = options_;
    options.deadline = deadline_.cycles_for(job);
    options.objective = schedule::objective_for(objective_, options.deadline);
    options.stop = &catch_interrupt();
    options.progress = [&line](int searches) {
      line.show(fmt::format("{} layers and tiles mapped; Ctrl-C gives the best so far", searches));
    };
    return schedule_as_asked(job, options, output_.wants_finding(), notices, show_doublings(line));
  }

  JobArguments job_;
  schedule::ScheduleOptions options_;
  std::optional<Objective> objective_;
  DeadlineArgument deadline_;
  std::string save_;
  Output output_;
};

}  // namespace

std::unique_ptr<Command> schedule_command() { return std::make_unique<Schedule>(); }

}  // namespace tilewright::cli
