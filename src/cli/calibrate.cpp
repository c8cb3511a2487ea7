#include "commands/calibrate.h"

#include <fmt/format.h>

#include "cli/arguments.h"
#include "cli/command.h"
#include "cli/interrupt.h"
#include "cli/output.h"
#include "io/native/write.h"
#include "io/text/run_files.h"
#include "report/calibration_report.h"

namespace tilewright::cli {
namespace {

class Calibrate final : public Command {
  void declare(Flags& flags) override {
    flags.add_text({"MEASUREMENTS", "", "A CSV file of layers, mappings and cycles", true},
                   request_.measurements);
    job_.declare_chip(flags);
    flags.add_texts({"--unknown", "LEVEL.KEY", "Fit this too, as in dram.bandwidth; may repeat"},
                    request_.unknown);
    flags.add_texts({"--workload", "WORKLOAD", "Has the layers that rows only name"},
                    job_.sources.workloads);
    job_.declare_mapping(flags, "Has their mappings, for rows without one", /*required=*/false);
    declare_load_options(flags, job_.options);
    flags.add_count({"--folds", "N", "Parts to keep out of the fit in turn; 5 by default"}, 2,
                    kMaxFolds, [this](Count folds) { request_.folds = static_cast<int>(folds); });
    flags.add_text({"-o,--output", "FILE", "Write the fitted chip"}, fitted_);
    output_.declare(flags);
  }

  Status run(Notices& notices) override {
    reserve_outputs(output_.files(fitted_));
    const calibration::Calibration result = fit(notices);
    print_notices(notices);
    save(fitted_, [&] { return write_chip(result.chip); });
    save(output_.csv, [&] { return to_csv(result); });
    output_.show([&] { return to_json(result); }, [&] { return to_text(result); });
    return Status::done;
  }

  calibration::Calibration fit(Notices& notices) const {
    ProgressLine line;
    CalibrateRequest request = request_;
    request.sources = job_.sources;
    request.options = job_.options;
    request.goes_on = [&line, stop = &catch_interrupt()](int fits) {
      line.show((fits == 0 ? "fitting all rows" : fmt::format("fitting without fold {}", fits)) +
                "; Ctrl-C gives the best so far");
      return !*stop;
    };
    return calibrate_chip(request, notices);
  }

  CalibrateRequest request_;
  JobArguments job_;
  std::string fitted_;
  Output output_;
};

}  // namespace

std::unique_ptr<Command> calibrate_command() { return std::make_unique<Calibrate>(); }

}  // namespace tilewright::cli
