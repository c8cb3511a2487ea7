#include "cli/command.h"
#include "cli/console.h"
#include "report/text/builtins.h"

namespace tilewright::cli {
namespace {

class List final : public Command {
  void declare(Flags& flags) override {
    flags.add_switch("--json", "Print JSON in place of the table", json_);
  }

  Status run(Notices& /*notices*/) override {
    print_result(json_ ? builtins_json() : builtins_text());
    return Status::done;
  }

  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> list_command() { return std::make_unique<List>(); }

}  // namespace tilewright::cli
