#include "cli/search_arguments.h"

#include "cli/arguments.h"
#include "cli/interrupt.h"
#include "commands/map.h"
#include "core/base/duration.h"

namespace tilewright::cli {

void SearchArguments::declare(Flags& flags) {
  flags.add_named({"--objective", "", "What to optimise; edp, unless the files name another"},
                  kMapObjectives, objective_);
  flags.add({"--utilization-exponent", "X", "The power of the utilisation in wart; 1 by default"},
            [this](const std::string& text) { exponent_ = parse_exponent(text); });
  declare_effort(flags, options_.threads, options_.time_limit);
}

MapOptions SearchArguments::options_for(const Job& job, std::optional<double> deadline) const {
  MapOptions options = options_;
  choose_objective(job, objective_, exponent_, deadline, options);
  options.stop = &catch_interrupt();
  return options;
}

void DeadlineArgument::declare(Flags& flags) {
  flags.add({"--deadline", "TIME", "Least energy within so many cycles, or a time such as '4 ms'"},
            [this](const std::string& text) {
              parse_cycles(text, 1, {});  // A typing error shows before any file is read.
              text_ = text;
            });
}

std::optional<double> DeadlineArgument::cycles_for(const Job& job) const {
  if (!text_ || !job.chip) return std::nullopt;
  return parse_cycles(*text_, job.chip->clock_mhz, {});
}

}  // namespace tilewright::cli
