#include "commands/dataflows.h"

#include <fmt/format.h>

#include "cli/arguments.h"
#include "cli/command.h"
#include "cli/output.h"
#include "cli/search_arguments.h"
#include "report/dataflow_report.h"

namespace tilewright::cli {
namespace {

class Dataflows final : public Command {
  void declare(Flags& flags) override {
    job_.declare_workload(flags);
    job_.declare_chip(flags);
    job_.declare_mapping(flags, "Constraints on every dataflow", /*required=*/false);
    flags.add_count({"--per-axis", "N", "The most dimensions on one axis; the chip's limit, or 1"},
                    1, kMaxDimensions, [this](Count most) { per_axis_ = static_cast<int>(most); });
    search_.declare(flags);
    output_.declare(flags);
  }

  Status run(Notices& notices) override {
    output_.emit(study(job_.load(output_.files(), notices), notices));
    return Status::done;
  }

  DataflowStudy study(const Job& job, Notices& notices) const {
    ProgressLine line;
    MapOptions options = search_.options_for(job);
    options.progress = [&line](const MapProgress& progress) {
      line.show(fmt::format("{} of {} dataflows mapped; Ctrl-C gives the best so far",
                            progress.finished, progress.distinct));
    };
    return study_dataflows(job, job_.layers, per_axis_, options, notices);
  }

  JobArguments job_;
  SearchArguments search_;
  int per_axis_ = 0;
  Output output_;
};

}  // namespace

std::unique_ptr<Command> dataflows_command() { return std::make_unique<Dataflows>(); }

}  // namespace tilewright::cli
