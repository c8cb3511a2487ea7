#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "commands/request/requests.h"

namespace tilewright::cli {

enum class Status : std::uint8_t { done = 0, infeasible = 1, bad_input = 2, interrupted = 130 };

// A subcommand. It fills a request, runs it and prints.
class Command {
 public:
  virtual ~Command() = default;
  virtual void declare(Options& flags) = 0;
  virtual Status run(Session& session) = 0;
  // The address of the Dask scheduler that it is to run on; empty for none.
  virtual std::string scheduler() const { return ""; }
};

struct CommandEntry {
  const char* name;
  const char* summary;
  std::unique_ptr<Command> (*make)();
};

std::vector<CommandEntry> list_commands();

// Returns the command to run, with its arguments taken; or null, having printed the help or the
// version. Throws BadInput.
std::unique_ptr<Command> parse_command_line(const std::vector<CommandEntry>& entries, int argc,
                                            const char* const* argv);

}  // namespace tilewright::cli
