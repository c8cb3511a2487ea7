#include "commands/compare.h"

#include "cli/command.h"
#include "cli/output.h"
#include "commands/load.h"
#include "report/compare_report.h"

namespace tilewright::cli {
namespace {

class Compare final : public Command {
  void declare(Flags& flags) override {
    flags.add_text({"BEFORE", "", "The --json output of map, eval, simulate or schedule", true},
                   before_);
    flags.add_text({"AFTER", "", "Another such result", true}, after_);
    output_.declare(flags);
    output_.declare_html(flags);
  }

  Status run(Notices& notices) override {
    reserve_outputs(output_.files());
    SavedResult before = read_saved_result(before_);
    const Comparison comparison =
        compare_results(std::move(before), read_saved_result(after_), notices);
    output_.emit(comparison);
    return Status::done;
  }

  std::string before_;
  std::string after_;
  Output output_;
};

}  // namespace

std::unique_ptr<Command> compare_command() { return std::make_unique<Compare>(); }

}  // namespace tilewright::cli
