#include "commands/explore.h"

#include <fmt/format.h>

#include <limits>

#include "cli/arguments.h"
#include "cli/command.h"
#include "cli/interrupt.h"
#include "cli/output.h"
#include "cli/relay.h"
#include "commands/load.h"
#include "report/explore_report.h"

namespace tilewright::cli {
namespace {

class Explore final : public Command {
  void declare(Flags& flags) override {
    flags.add_texts({"WORKLOAD", "", "Built-in networks, or files in any format", true},
                    job_.sources.workloads);
    flags.add_text({"--space", "FILE", "What to vary, and the limits", true}, space_);
    job_.declare_chip(flags, /*required=*/false);
    declare_load_options(flags, job_.options);
    flags.add_text({"--record", "FILE", "Add each result as it comes, and resume from it"},
                   options_.record);
    flags.add_switch("--no-skip", "Map also the designs that their bounds rule out", no_skip_);
    flags.add_text({"--scheduler", "ADDRESS", "Run on this Dask scheduler's workers"}, scheduler_);
    flags.add_count({"--design", "N", "Print this design as a chip file, in place of sweeping"}, 1,
                    explore::kMaxDesigns, [this](Count id) { design_ = static_cast<int>(id); });
    flags.add_count({"--network", "N", "Print the Nth workload as the sweep would map it"}, 1,
                    std::numeric_limits<int>::max(),
                    [this](Count number) { network_ = static_cast<int>(number); });
    declare_effort(flags, options_.threads, options_.time_limit);
    output_.declare(flags);
    output_.declare_html(flags);
  }

  Status run(Notices& notices) override {
    if (design_ > 0 && network_ > 0) {
      throw BadInput({}, "--design and --network each print a file", "run it once for each");
    }
    if ((design_ > 0 || network_ > 0) &&
        (output_.json || !output_.csv.empty() || !output_.html.empty())) {
      throw BadInput({},
                     design_ > 0 ? "--design prints a chip file, and no table"
                                 : "--network prints a workload file, and no table",
                     "leave out --json, --csv and --html");
    }
    const Study study = load_study(job_.sources, space_, job_.options, notices);
    reserve_outputs(output_.files(options_.record));
    print_notices(notices);
    if (design_ > 0) {
      print_result(design_files(study, {design_}).front());
      note_design(study, design_, notices);
      return Status::done;
    }
    if (network_ > 0) {
      print_result(network_file(study, network_));
      return Status::done;
    }
    const ExploreResult result = sweep(study, notices);
    output_.emit(result);
    return result.front.empty() ? Status::infeasible : Status::done;
  }

  ExploreResult sweep(const Study& study, Notices& notices) const {
    ExploreOptions options = options_;
    options.skip = !no_skip_;
    options.stop = &catch_interrupt();
    std::optional<Relay> relay;
    if (!scheduler_.empty()) options.cluster = relay.emplace(scheduler_).socket();
    ProgressLine line;
    options.progress = [&line](const ExploreProgress& progress) {
      line.show(fmt::format("{} of {} designs, {} on the front; Ctrl-C gives the front so far",
                            progress.finished, progress.designs, progress.on_front));
    };
    return explore_study(study, options, notices);
  }

  JobArguments job_;
  std::string space_;
  ExploreOptions options_;
  bool no_skip_ = false;
  std::string scheduler_;
  int design_ = 0;
  int network_ = 0;
  Output output_;
};

}  // namespace

std::unique_ptr<Command> explore_command() { return std::make_unique<Explore>(); }

}  // namespace tilewright::cli
