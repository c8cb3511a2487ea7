#pragma once

#include <optional>
#include <string>

#include "cli/flags.h"
#include "io/job.h"
#include "mapper/mapper.h"

namespace tilewright::cli {

// --objective, --utilization-exponent, --threads and --time-limit.
class SearchArguments {
 public:
  void declare(Flags& flags);

  // Without --objective, the job's files choose it. From here on, Ctrl-C ends the search.
  MapOptions options_for(const Job& job, std::optional<double> deadline = {}) const;

 private:
  MapOptions options_;
  std::optional<Objective> objective_;
  std::optional<double> exponent_;
};

// --deadline, which may need the chip's clock.
class DeadlineArgument {
 public:
  void declare(Flags& flags);
  std::optional<double> cycles_for(const Job& job) const;

 private:
  std::optional<std::string> text_;
};

}  // namespace tilewright::cli
