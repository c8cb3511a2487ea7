#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/flags.h"
#include "commands/layers.h"
#include "io/job.h"

// The arguments that several commands share.

namespace tilewright::cli {

// --dim, --shape, --bits and --density.
void declare_load_options(Flags& flags, LoadOptions& options);

// --threads and --time-limit.
void declare_effort(Flags& flags, int& threads, std::optional<double>& time_limit);

struct JobArguments {
  JobSources sources;
  LoadOptions options;
  Selection layers;

  // The positional argument, --layer and the load options.
  void declare_workload(Flags& flags, const std::string& name = "WORKLOAD",
                        const std::string& help = "A built-in network, or a file in any format");
  void declare_chip(Flags& flags, bool required = true);
  void declare_mapping(Flags& flags, const std::string& help, bool required);

  // As start_job(), and prints the notices.
  Job load(const std::vector<std::string>& outputs, Notices& notices) const;
};

}  // namespace tilewright::cli
