#include "commands/convert.h"

#include "cli/arguments.h"
#include "cli/command.h"
#include "cli/output.h"
#include "io/text/run_files.h"

namespace tilewright::cli {
namespace {

class Convert final : public Command {
  void declare(Flags& flags) override {
    job_.declare_workload(flags, "FILE", "A workload or a chip: built in, or in any format");
    flags.add_choice({.names = "--to", .help = "The format to write", .required = true},
                     {"native", "timeloop"}, [this](std::size_t format) {
                       convert_ = format == 0 ? convert_to_native : convert_to_timeloop;
                     });
    job_.declare_chip(flags, /*required=*/false);
    job_.declare_mapping(flags, "Write these mappings, of FILE on the chip", /*required=*/false);
    flags.add_text({"-o,--output", "FILE", "Write there, in place of standard output"}, output_);
  }

  Status run(Notices& notices) override {
    reserve_outputs({output_});
    std::string text = convert_(job_.sources, job_.options, job_.layers, notices);
    output_.empty() ? print_result(text) : save(output_, [&] { return std::move(text); });
    return Status::done;
  }

  JobArguments job_;
  std::string output_;
  decltype(&convert_to_native) convert_ = convert_to_native;
};

}  // namespace

std::unique_ptr<Command> convert_command() { return std::make_unique<Convert>(); }

}  // namespace tilewright::cli
