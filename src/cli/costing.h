#pragma once

#include "cli/arguments.h"
#include "cli/command.h"
#include "cli/output.h"
#include "commands/result.h"

namespace tilewright::cli {

// What `eval` and `simulate` share: they cost given mappings, or a saved schedule.
class Costing : public Command {
 protected:
  void declare(Flags& flags) override;

  // If the one mapping file is a schedule, prints its cost and returns true. `details` of single
  // layers cannot be had then.
  bool cost_schedule(bool replay, bool details, Notices& notices) const;

  void emit(const Result& result) const;

  JobArguments job_;
  Output output_;
};

}  // namespace tilewright::cli
