#include "commands/map.h"

#include <fmt/format.h>

#include "cli/arguments.h"
#include "cli/command.h"
#include "cli/output.h"
#include "cli/search_arguments.h"
#include "commands/as_asked.h"
#include "io/native/write.h"
#include "report/result_report.h"

namespace tilewright::cli {
namespace {

class Map final : public Command {
  void declare(Flags& flags) override {
    job_.declare_workload(flags);
    job_.declare_chip(flags);
    job_.declare_mapping(flags, "Constraints; what they leave open is searched",
                         /*required=*/false);
    search_.declare(flags);
    deadline_.declare(flags);
    flags.add_text({"--save", "FILE", "Write the mappings, for 'eval' to read"}, save_);
    output_.declare(flags);
    output_.declare_html(flags);
    output_.declare_explain(flags);
    output_.declare_finding(flags);
  }

  Status run(Notices& notices) override {
    const Result result = search(job_.load(output_.files(save_), notices), notices);
    save(save_, [&] { return write_mappings(result.mappings()); });
    output_.emit(result, ReportOptions{.explain = output_.explain});
    return Status::done;
  }

  Result search(const Job& job, Notices& notices) const {
    ProgressLine line;
    const std::optional<double> deadline = deadline_.cycles_for(job);
    MapOptions options = search_.options_for(job, deadline);
    options.progress = [&line](const MapProgress& progress) {
      line.show(fmt::format("{} of {} distinct layers mapped; Ctrl-C gives the best so far",
                            progress.finished, progress.distinct));
    };
    return map_as_asked(job, job_.layers, options, deadline, output_.wants_finding(), notices,
                        show_doublings(line));
  }

  JobArguments job_;
  SearchArguments search_;
  DeadlineArgument deadline_;
  std::string save_;
  Output output_;
};

}  // namespace

std::unique_ptr<Command> map_command() { return std::make_unique<Map>(); }

}  // namespace tilewright::cli
