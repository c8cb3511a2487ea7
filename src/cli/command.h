#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "cli/flags.h"
#include "core/base/error.h"

namespace tilewright::cli {

enum class Status : std::uint8_t { done = 0, infeasible = 1, bad_input = 2, interrupted = 130 };

// A subcommand. It holds its arguments, calls the library and prints.
class Command {
 public:
  virtual ~Command() = default;
  virtual void declare(Flags& flags) = 0;

  // Notices that it leaves unprinted are printed after it, also when it throws.
  virtual Status run(Notices& notices) = 0;
};

struct CommandEntry {
  const char* name;
  const char* summary;
  std::unique_ptr<Command> (*make)();
};

// Returns the command to run, with its arguments taken; or null, having printed the help or the
// version. Throws BadInput.
std::unique_ptr<Command> parse_command_line(const std::vector<CommandEntry>& entries, int argc,
                                            const char* const* argv);

// Each is defined in the source file of its name, and listed in main.cpp.
std::unique_ptr<Command> inspect_command();
std::unique_ptr<Command> map_command();
std::unique_ptr<Command> dataflows_command();
std::unique_ptr<Command> eval_command();
std::unique_ptr<Command> simulate_command();
std::unique_ptr<Command> plan_command();
std::unique_ptr<Command> schedule_command();
std::unique_ptr<Command> compare_command();
std::unique_ptr<Command> explore_command();
std::unique_ptr<Command> calibrate_command();
std::unique_ptr<Command> convert_command();
std::unique_ptr<Command> list_command();

}  // namespace tilewright::cli
