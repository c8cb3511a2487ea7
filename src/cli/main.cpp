#include <csignal>
#include <exception>
#include <new>

#include "cli/command.h"
#include "cli/console.h"
#include "cli/interrupt.h"
#include "io/text/run_files.h"

namespace tilewright::cli {
namespace {

Status run(int argc, const char* const* argv) {
  const std::vector<CommandEntry> commands{
      {"inspect", "List a workload's layers and their MACs", inspect_command},
      {"map", "Find the best mapping of each layer on a chip", map_command},
      {"dataflows", "Rank each choice of dimensions for a chip's arrays", dataflows_command},
      {"eval", "Cost given mappings", eval_command},
      {"simulate", "Cost given mappings by walking their loops", simulate_command},
      {"plan", "Place tensors or buffers in the smallest arena", plan_command},
      {"schedule", "Keep tensors on chip, fuse layers and give addresses", schedule_command},
      {"compare", "Compare two saved results, layer by layer", compare_command},
      {"explore", "Sweep chips for the front of energy, latency and area", explore_command},
      {"calibrate", "Fit a chip's unknown parameters to measured cycles", calibrate_command},
      {"convert", "Write a workload, a chip or mappings in another format", convert_command},
      {"list", "List the built-in chips and networks", list_command},
  };
  Notices notices;
  const auto fail = [&](const char* message, Status status) {
    if (was_interrupted()) notices.emplace_back("interrupted: the search was cut short");
    print_notices(notices);
    print_message("error", message);
    return status;
  };
  try {
    const RunFiles files;
    const std::unique_ptr<Command> command = parse_command_line(commands, argc, argv);
    const Status status = command ? command->run(notices) : Status::done;
    if (was_interrupted() && status != Status::interrupted) {
      notices.emplace_back("interrupted: this is the best that was found by then");
    }
    print_notices(notices);
    return status;
  } catch (const Infeasible& error) {
    return fail(error.what(), Status::infeasible);
  } catch (const std::bad_alloc&) {
    return fail("out of memory", Status::bad_input);
  } catch (const std::exception& error) {
    return fail(error.what(), Status::bad_input);
  }
}

}  // namespace
}  // namespace tilewright::cli

int main(int argc, char** argv) {
  // A write past the limit on file size then fails as any other does, and its draft is removed.
  std::signal(SIGXFSZ, SIG_IGN);
  return static_cast<int>(tilewright::cli::run(argc, argv));
}
